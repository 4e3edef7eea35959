// RESIZE_BILINEAR and RESIZE_NEAREST_NEIGHBOR.

#include <algorithm>

#include "kernels/bilinear.h"
#include "ops/conditions.h"
#include "ops/network/operands.h"
#include "ops/operand_error.h"
#include "ops/resolved/sampling.h"

namespace tflpipe::network {
namespace {

Shapes resize_shapes(const ShapeQuery& query) {
  const Shape& image = input_shape(query, 0, 4);
  const auto size = sizes_in(query, 1, 2);
  if (!size) return std::nullopt;
  if ((*size)[0] <= 0 || (*size)[1] <= 0) throw ModelError("the new height and width must be positive");
  if (image.dim(1) == Dim(0) || image.dim(2) == Dim(0)) throw ModelError("an empty image cannot be resized");
  return {{Shape{image.dim(0), (*size)[0], (*size)[1], image.dim(3)}}};
}

template <class T, class Weight>
Kernel bilinear_kernel(Op op) {
  return [sampling = Sampling::of(op)](Inputs inputs, Outputs outputs) {
    const Sampling height = sampling.along(1, inputs[0].shape(), outputs[0].shape());
    const Sampling width = sampling.along(2, inputs[0].shape(), outputs[0].shape());
    const std::int64_t channels = inputs[0].shape()[3];
    std::vector<BetweenCells<Weight>> columns(width.to);
    for (std::int64_t x = 0; x < width.to; ++x) columns[x] = width.between<Weight>(x);

    const std::int64_t row_size = width.from * channels;
    T* target = outputs[0].mutable_view<T>().data();
    for (std::int64_t batch = 0; batch < inputs[0].shape()[0]; ++batch) {
      const T* const image = inputs[0].view<T>().data() + (batch * height.from * row_size);
      for (std::int64_t y = 0; y < height.to; ++y, target += width.to * channels) {
        const BetweenCells<Weight> rows = height.between<Weight>(y);
        blend_row<T, Weight>(image + (rows.low * row_size), image + (rows.high * row_size), rows.offset, columns,
                             channels, target);
      }
    }
  };
}

Kernel prepare_bilinear(Op op) {
  if (op.get(attr::align_corners) && op.get(attr::half_pixel_centers)) {
    throw OperandError("align_corners and half_pixel_centers exclude each other");
  }
  switch (common_type(op, {DType::Float32, DType::UInt8, DType::Int8, DType::Int16})) {
    case DType::Float32: return bilinear_kernel<float, float>(op);
    case DType::UInt8: return bilinear_kernel<std::uint8_t, float>(op);
    case DType::Int8: return bilinear_kernel<std::int8_t, std::int32_t>(op);
    default: return bilinear_kernel<std::int16_t, std::int64_t>(op);
  }
}

Kernel prepare_nearest(Op op) {
  common_type(op, {DType::Float32, DType::UInt8, DType::Int8, DType::Int16});
  return [sampling = Sampling::of(op)](Inputs inputs, Outputs outputs) {
    const std::vector<std::int64_t> rows = sampling.along(1, inputs[0].shape(), outputs[0].shape()).nearest();
    const std::vector<std::int64_t> columns = sampling.along(2, inputs[0].shape(), outputs[0].shape()).nearest();
    const Shape& shape = inputs[0].shape();
    const std::int64_t cell_size = shape[3] * bit_width(inputs[0].dtype()) / 8;
    std::byte* target = outputs[0].mutable_bytes().data();
    for (std::int64_t batch = 0; batch < shape[0]; ++batch) {
      for (const std::int64_t y : rows) {
        const std::byte* const row = inputs[0].bytes().data() + (((batch * shape[1]) + y) * shape[2] * cell_size);
        for (const std::int64_t x : columns) target = std::copy_n(row + (x * cell_size), cell_size, target);
      }
    }
  };
}

}  // namespace

void define_resize(const DefineOp& define) {
  define(OpCode::ResizeBilinear, layer(resize_shapes, prepare_bilinear), LayoutSensitive, Homogeneous, TakesPictures,
         Data{{0}}, Quantized{Shared, i8 | u8 | i16}, Averages, Resizes, Version{1, "1.7.0"},
         Version{2, "1.14.0", takes(i8)}, Version{3, "2.2.0", option(attr::half_pixel_centers)},
         Version{4, "2.5.0", takes(i16)});
  define(OpCode::ResizeNearestNeighbor, layer(resize_shapes, prepare_nearest), MovesData, LayoutSensitive, Homogeneous,
         TakesPictures, Data{{0}}, Quantized{Shared, i8 | u8 | i16}, Resizes, Version{1, "1.13.1"},
         Version{2, "1.14.0", takes(i8)},
         Version{3, "2.3.0", option(attr::half_pixel_centers) || option(attr::align_corners)},
         Version{4, "2.4.0", takes(i16)});
}

}  // namespace tflpipe::network
