#pragma once

// How an app brings a picture of any size to the size of an input.

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace tflpipe::pictures {

struct Fit {
  enum class Mode : std::uint8_t { Stretch, Crop, Letterbox, LetterboxAtTopLeft };
  /// `Bilinear` reads four pixels whatever the scale; `Antialias` and `Bicubic` widen as the picture shrinks.
  enum class Filter : std::uint8_t { Antialias, Bilinear, Bicubic, Nearest };

  Mode mode = Mode::Stretch;
  Filter filter = Filter::Antialias;
  /// For a crop: what the short side is resized to first; or else, if 0, the share of the largest crop that is kept.
  int short_side = 0;
  double share = 1;
  /// For what the picture does not cover.
  unsigned char fill = 0;
};

struct Size {
  std::int64_t height = 0;
  std::int64_t width = 0;
};

/// The resized picture, with its corner in the input's pixels. A crop's corner lies outside the input.
struct Placement {
  Size size;
  std::int64_t top = 0;
  std::int64_t left = 0;
};

/// Rounds as each way's best-known users do: torchvision for a crop, Ultralytics and YOLOX for the two letterboxes.
inline Placement place(Size picture, Size input, const Fit& fit) {
  const auto scaled = [&](std::int64_t to, std::int64_t from, bool to_nearest = false) {
    const auto side = [&](std::int64_t length) {
      return std::max<std::int64_t>(1, ((length * to) + (to_nearest ? from / 2 : 0)) / from);
    };
    return Size{side(picture.height), side(picture.width)};
  };
  const bool is_wider = picture.width * input.height > input.width * picture.height;
  if (fit.mode == Fit::Mode::Stretch) return {input};
  if (fit.mode == Fit::Mode::Crop) {
    const auto widened = [&](std::int64_t side) { return std::llround(static_cast<double>(side) / fit.share); };
    Size size = is_wider ? scaled(widened(input.height), picture.height) : scaled(widened(input.width), picture.width);
    if (fit.short_side > 0) size = scaled(fit.short_side, std::min(picture.height, picture.width));
    const auto half = [](std::int64_t length) { return std::llrint(static_cast<double>(length) / 2); };
    return {size, half(input.height - size.height), half(input.width - size.width)};
  }
  const bool is_centred = fit.mode == Fit::Mode::Letterbox;
  const Size size =
      is_wider ? scaled(input.width, picture.width, is_centred) : scaled(input.height, picture.height, is_centred);
  if (!is_centred) return {size};
  return {size, (input.height - size.height) / 2, (input.width - size.width) / 2};
}

}  // namespace tflpipe::pictures
