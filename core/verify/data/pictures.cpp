#include "verify/data/pictures.h"

#include <fmt/core.h>

#include "support/files/read.h"
#include "tflpipe/error.h"
#include "verify/data/decoder_module.h"

namespace tflpipe::data {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{2} << 30;

PictureLayout layout_of(Tensor input) {
  const Shape& shape = input.shape();
  const auto layout = picture_layout(shape.rank() == 2 ? shape.inserted(2, 1) : shape);
  if (!layout || (shape.rank() == 4 && shape[0] != 1) || layout->height < 2 || layout->width < 2 ||
      !(is_float(input.dtype()) || is_integer(input.dtype()))) {
    throw UsageError(fmt::format("{} is {}, which is not one picture of a known size; give a .npy or .npz file",
                                 describe(input), to_string(input.type())));
  }
  return *layout;
}

std::string channels_for(Tensor input, int count, Preparation::Colours colours) {
  using enum Preparation::Colours;
  if (count == 1 && (colours == Rgb || colours == Bgr)) {
    throw UsageError(fmt::format("prepare: '{}' needs three channels, but {} has one", colours == Rgb ? "rgb" : "bgr",
                                 describe(input)));
  }
  const char* coloured = colours == Bgr ? "BGRA" : "RGBA";
  return {count == 1 || colours == Grey ? "IIIA" : coloured, static_cast<std::size_t>(count)};
}

}  // namespace

Pictures::Pictures(const DataFiles& data, Tensor input, const PictureScaling& given, const Preparation& preparation)
    : files_(data.files),
      type_(input.type()),
      layout_(layout_of(input)),
      channels_(channels_for(input, layout_.channels, preparation.colours)),
      fit_(preparation.fit),
      scaling_(scaling_for(input, DType::UInt8, given, "the pictures in " + printable(data.path))),
      decode_(load_decoder<decltype(pictures::tflpipe_decode_picture)>("pictures", "tflpipe_decode_picture")) {
  if (fit_.short_side != 0 && fit_.short_side < std::min(layout_.height, layout_.width)) {
    throw UsageError(fmt::format("prepare: 'crop' resizes the short side to {}, which leaves no {} by {} pixels for {}",
                                 fit_.short_side, layout_.height, layout_.width, describe(input)));
  }
}

Array Pictures::pixels_of(const std::string& path) const try {
  const Bytes file = files::read_file(path, max_file_bytes);
  Array pixels = Array::uninitialized(DType::UInt8, {layout_.height, layout_.width, layout_.channels});
  const pictures::Request request{
      file.text(), picture_format(file.text()),        layout_.height, layout_.width, channels_,
      fit_,        pixels.mutable_view<std::uint8_t>()};
  std::string reason = "it is cut short, or is not what its name says";
  if (!request.format.empty() && decode_(request, reason)) return pixels;
  throw UsageError(fmt::format("cannot read the picture {}: {}", printable(path), printable(reason)));
} catch (const files::FileError& error) {
  throw UsageError(error.what());
}

Array Pictures::operator[](std::size_t index) const {
  Array pixels = pixels_of(files_.at(index));
  if (layout_.channels_first) pixels = pixels.transposed({2, 0, 1});
  pixels = pixels.reshaped(type_.shape.fixed());
  if (scaling_) return encoded(scaling_->to_real(pixels), type_);
  return Array::from_floats(type_.dtype, pixels.shape(), pixels.to_floats());
}

}  // namespace tflpipe::data
