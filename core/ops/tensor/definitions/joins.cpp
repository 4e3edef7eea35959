// Operators that join tensors along an axis, or cut one apart.

#include <algorithm>
#include <cmath>

#include "ops/conditions.h"
#include "ops/tensor/view.h"

namespace tflpipe::tensor_ops {
namespace {

/// Sees the parts and the whole as rows of all that is from `axis` on.
Copies join(Inputs parts, std::int64_t axis, const Array& whole) {
  const std::int64_t rows = volume(whole.shape(), 0, whole.shape().normalize(axis));
  Copies copies;
  std::int64_t column = 0;
  for (int index = 0; whole.size() > 0 && index < std::ssize(parts); ++index) {
    const std::int64_t width = std::ssize(parts[index]) / rows;
    copies.push_back({index, StridedView::of({rows, width}),
                      StridedView::of({rows, std::ssize(whole) / rows}).sliced(1, {column, width})});
    column += width;
  }
  return copies;
}

Copies cut(Inputs in, int whole, std::int64_t axis, Inputs parts) {
  Copies copies = join(parts, axis, in[whole]);
  for (Copy& part : copies) part = {whole, part.to, part.from, part.input};
  return copies;
}

Shape concatenation_shape(const ShapeQuery& query) {
  const int axis = query.shapes[0].normalize(query.op.get(attr::axis));
  Shape shape = query.shapes[0];
  for (const Shape& part : query.shapes.subspan(1)) {
    shape = unified(shape.with(axis, part.dim(axis)), part).with(axis, shape.dim(axis) + part.dim(axis));
  }
  return shape;
}

Array rescaled_uint8(const Array& part, const Quantization& from, const Quantization& to) {
  const float scale = from.scale() * (1 / to.scale());
  const float bias = static_cast<float>(-from.zero_point()) * scale;
  std::vector<float> values = part.to_floats();
  for (float& value : values) value = std::round((value * scale) + bias) + static_cast<float>(to.zero_point());
  return Array::from_floats(DType::UInt8, part.shape(), values);
}

/// Whether a part is uint8 with another scale than the result's.
bool is_rescaled(Op op, Tensor part) {
  const TensorType& type = part.type();
  const TensorType& result = op.output().type();
  if (op.get(attr::activation) != Activation::None) reject("no runtime applies an activation here");
  if (!is_quantized_activation(type) || !is_quantized_activation(result) || type.same_encoding(result)) return false;
  if (type.dtype == DType::Int8) reject("no runtime rescales the int8 parts of a concatenation");
  return type.dtype == DType::UInt8;
}

void rescale_and_join(Op op, Inputs in, Outputs out) {
  std::vector<Array> parts(in.begin(), in.end());
  for (int index = 0; index < op.input_count(); ++index) {
    const Tensor part = op.input(index);
    if (is_rescaled(op, part))
      parts[index] = rescaled_uint8(in[index], part.quantization(), op.output().quantization());
  }
  run_copies(join(parts, op.get(attr::axis), out[0]), op, parts, out);
}

Copies join_unscaled(Op op, Inputs in, Inputs out) {
  if (std::ranges::any_of(op.inputs(), std::bind_front(is_rescaled, op))) no_kernel_for_types(op);
  return join(in, op.get(attr::axis), out[0]);
}

constexpr Movement concatenate{rescale_and_join, join_unscaled};

Shape pack_shape(const ShapeQuery& query) {
  Shape shape = query.shapes[0];
  for (const Shape& part : query.shapes.subspan(1)) shape = unified(shape, part);
  return shape.inserted(shape.inserted(0, 1).normalize(query.op.get(attr::axis)), std::ssize(query.shapes));
}

Copies pack(Op op, Inputs in, Inputs out) { return join(in, op.get(attr::axis), out[0]); }

Shapes unpack_shapes(const ShapeQuery& query) {
  const Shape& whole = query.shapes[0];
  const int axis = query.op.get(attr::axis);
  const int count = query.op.output_count();
  if (whole[axis] != count) reject("axis {} of {} does not have {} entries", axis, to_string(whole), count);
  return std::vector(count, whole.without(axis));
}

Copies unpack(Op op, Inputs in, Inputs out) { return cut(in, 0, op.get(attr::axis), out); }

Shapes split_shapes(const ShapeQuery& query) {
  const Shape& whole = query.shapes[1];
  const int axis = whole.normalize(integer(query.values[0], "the axis"));
  const int count = query.op.output_count();
  if (count == 0 || whole[axis] % count != 0)
    reject("axis {} of {} does not split into {}", axis, to_string(whole), count);
  return std::vector(count, whole.with(axis, whole.dim(axis) / count));
}

Copies split(Op /*op*/, Inputs in, Inputs out) { return cut(in, 1, integer(in[0], "the axis"), out); }

Shapes split_v_shapes(const ShapeQuery& query) {
  const Shape& whole = query.shapes[0];
  const int axis = whole.normalize(integer(query.values[2], "the axis"));
  const Ints sizes = integers(query.values[1]);
  Dim rest = whole.dim(axis);
  for (const std::int64_t size : sizes) rest.size -= std::clamp<std::int64_t>(size, 0, whole[axis] + 1);
  const auto open_count = std::ranges::count(sizes, -1);
  if (open_count > 1 || rest.size < 0 || (open_count == 0 && rest.size != 0)) {
    reject("its sizes do not add up to axis {} of {}", axis, to_string(whole));
  }
  std::vector<Shape> shapes;
  for (const std::int64_t size : sizes) shapes.push_back(whole.with(axis, size == -1 ? rest : Dim(size)));
  return shapes;
}

Copies split_v(Op /*op*/, Inputs in, Inputs out) { return cut(in, 0, integer(in[2], "the axis"), out); }

}  // namespace

void define_joins(const DefineOp& define) {
  define(OpCode::Concatenation, moving({all_inputs}, concatenation_shape, concatenate), MovesData, Axes{Axes::InOption},
         Quantized{Shared, i8 | u8 | i16}, NoOp::WithOnePart, Version{1, "1.5.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "2.3.0", takes(i16)}, Version{4, "2.14.0", takes(u32)}, Version{5, "2.21.0", takes(i4)},
         Version{6, "2.23.0", takes(f16)}, Version{7, "2.23.0", takes(f8)});
  define(OpCode::Pack, moving({all_inputs}, pack_shape, pack), MovesData, Axes{Axes::InOption},
         Quantized{Shared, i8 | u8 | i16}, Version{1, "1.11.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "2.3.0", takes(i16)}, Version{4, "2.13.0", takes(u32)}, Version{5, "2.23.0", takes(f8)});
  define(OpCode::Unpack, moving({1}, unpack_shapes, unpack), MovesData, Data{{0}}, Axes{Axes::InOption},
         Quantized{Shared, i8 | u8 | i16}, Version{1, "1.11.0"}, Version{2, "1.14.0", takes(i8 | u8)},
         Version{3, "2.2.0", takes(booleans)}, Version{4, "2.3.0", takes(i16)}, Version{5, "2.22.0", takes(f16 | bf16)},
         Version{6, "2.23.0", takes(f8)});
  define(OpCode::Split, moving({2, {0}}, split_shapes, split), MovesData, Data{{1}}, Axes{Axes::InInput, 0},
         Quantized{Shared, i8 | u8 | i16}, NoOp::WithOnePart, Version{1, "1.5.0"}, Version{2, "1.14.0", takes(i8, 1)},
         Version{3, "1.14.0", takes(i32, 1)}, Version{4, "2.3.0", takes(i16, 1)}, Version{5, "2.23.0", takes(f8, 1)});
  define(OpCode::SplitV, moving({3, {1, 2}}, split_v_shapes, split_v), MovesData, Data{{0}}, Axes{Axes::InInput, 2},
         Quantized{Shared, i8 | u8 | i16}, NoOp::WithOnePart, Version{1, "1.13.1"}, Version{2, "2.3.0", takes(i8)},
         Version{3, "2.23.0", takes(f8)});
}

}  // namespace tflpipe::tensor_ops
