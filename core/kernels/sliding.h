#pragma once

// Where a window lies on an image. A 2-D image is a volume one cell deep, so that one loop serves both.

#include <algorithm>
#include <cstdint>

namespace tflpipe {

/// The taps of a window that fall inside the image.
struct Taps {
  std::int64_t first;
  std::int64_t end;

  std::int64_t count() const { return end - first; }
  bool operator==(const Taps&) const = default;
};

/// A window on one axis of an image.
struct AxisSliding {
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  /// The length of the image.
  std::int64_t cells = 1;
  /// The number of places that the window takes.
  std::int64_t places = 1;
  /// Before the first cell.
  std::int64_t pad = 0;

  std::int64_t cell(std::int64_t place, std::int64_t tap) const { return (place * stride) - pad + (tap * dilation); }
  Taps taps(std::int64_t place) const {
    const std::int64_t start = cell(place, 0);
    const std::int64_t first = start >= 0 ? 0 : std::min((dilation - 1 - start) / dilation, size);
    const std::int64_t end = cell(place, size - 1) < cells ? size : (cells - start + dilation - 1) / dilation;
    return {first, std::max(first, end)};
  }
};

struct Sliding {
  std::int64_t taps() const { return depth.size * height.size * width.size; }
  std::int64_t cells() const { return depth.cells * height.cells * width.cells; }
  std::int64_t places() const { return depth.places * height.places * width.places; }

  AxisSliding depth;
  AxisSliding height;
  AxisSliding width;
};

/// Walks the places of a window in row-major order, through one image after another.
class WindowCursor {
 public:
  explicit WindowCursor(const Sliding& sliding) : sliding_(sliding) { enter_row(); }

  void advance() {
    if (++x_ < sliding_.width.places) return;
    x_ = 0;
    if (++y_ == sliding_.height.places) {
      y_ = 0;
      if (++z_ == sliding_.depth.places) {
        z_ = 0;
        ++image_;
      }
    }
    enter_row();
  }

  /// Whether all taps fall inside the image.
  bool is_inside() const { return deep_.count() * high_.count() * sliding_.width.taps(x_).count() == sliding_.taps(); }

  /// Calls `visit(tap, cell, count)` for each row of the window: `count` taps from `tap` on fall inside the image,
  /// the first of them on `cell`, counted from the start of the first image.
  template <class Visit>
  void for_each_row(const Visit& visit) const {
    const auto& [depth, height, width] = sliding_;
    const Taps wide = width.taps(x_);
    if (wide.count() == 0) return;
    for (std::int64_t d = deep_.first; d < deep_.end; ++d) {
      const std::int64_t plane = (image_ * depth.cells) + depth.cell(z_, d);
      for (std::int64_t h = high_.first; h < high_.end; ++h) {
        const std::int64_t row = (plane * height.cells) + height.cell(y_, h);
        visit((((d * height.size) + h) * width.size) + wide.first, (row * width.cells) + width.cell(x_, wide.first),
              wide.count());
      }
    }
  }

  /// Calls `visit(tap, cell)` for each tap inside the image.
  template <class Visit>
  void for_each_tap(const Visit& visit) const {
    for_each_row([&](std::int64_t tap, std::int64_t cell, std::int64_t count) {
      for (std::int64_t i = 0; i < count; ++i) visit(tap + i, cell + (i * sliding_.width.dilation));
    });
  }

 private:
  void enter_row() {
    deep_ = sliding_.depth.taps(z_);
    high_ = sliding_.height.taps(y_);
  }

  Sliding sliding_;
  std::int64_t image_ = 0;
  std::int64_t z_ = 0;
  std::int64_t y_ = 0;
  std::int64_t x_ = 0;
  Taps deep_{};
  Taps high_{};
};

}  // namespace tflpipe
