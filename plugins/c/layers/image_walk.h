#pragma once

// How a convolution, dense layer or pool goes over its image: `tp_window` of kernels/window.h, and the node's rows.

#include "kernels/sliding.h"
#include "places.h"

namespace tflpipe::c {

struct ImageWalk {
  /// For a convolution or pool. With `absorbs_pad`, a PAD of zeros before it becomes its own padding.
  static ImageWalk of_window(Op op, bool absorbs_pad);
  /// For a dense layer, as a convolution of 1x1 on pixels of `depth` channels.
  static ImageWalk of_dense(Op op, std::int64_t depth);

  std::int64_t element_bytes() const { return bit_width(data.dtype()) / 8; }
  std::int64_t taps() const { return y.size * x.size; }
  bool is_padded() const;
  /// With no `print`.
  Node node(Op op) const;
  /// The initialiser of its `tp_window`, where the layer reads `tap_channels` of each pixel.
  std::string window(Places& places, std::int64_t tap_channels) const;
  /// `routine(leading..., in, out, scratch, first, count);` for each image. The two offsets are bytes into a pixel.
  std::string call(Places& places, Tensor output, const std::string& routine_and_leading,
                   const std::string& in_offset = "", const std::string& out_offset = "") const;

  Tensor data;
  std::int64_t images = 1;
  AxisSliding y{};
  AxisSliding x{};
  std::int64_t channels = 1;
};

}  // namespace tflpipe::c
