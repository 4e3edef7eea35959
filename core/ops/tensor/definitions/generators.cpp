// Operators that make values from shapes and scalars. The random ones have shapes but no kernels.

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/conditions.h"
#include "ops/tensor/view.h"

namespace tflpipe::tensor_ops {
namespace {

void set_integers(Array& result, const Ints& values) {
  result = Array::from_ints(result.dtype(), result.shape(), values);
}

Shape of_sizes(Op op, const Shape& shape) {
  if (op.output() && !is_integer(op.output().dtype())) reject("its result must hold integers");
  return shape;
}

Shape shape_shape(const ShapeQuery& query) { return of_sizes(query.op, {query.shapes[0].rank()}); }
void shape(Op /*op*/, Inputs in, Outputs out) { set_integers(out[0], in[0].shape().sizes()); }

Shape rank_shape(const ShapeQuery& query) { return of_sizes(query.op, {}); }
void rank(Op /*op*/, Inputs in, Outputs out) { set_integers(out[0], {in[0].shape().rank()}); }

Shape broadcast_args_shape(const ShapeQuery& query) { return {std::max(query.shapes[0][0], query.shapes[1][0])}; }
void broadcast_args(Op /*op*/, Inputs in, Outputs out) {
  set_integers(out[0], broadcast_together(Shape::of(integers(in[0])), Shape::of(integers(in[1]))).sizes());
}

void fill_shape_with(Op /*op*/, Inputs in, Outputs out) { fill(out[0], in[1]); }

void zeros_like(Op /*op*/, Inputs in, Outputs out) { out[0] = Array::zeros(out[0].dtype(), in[0].shape()); }

template <class T>
std::int64_t range_length(T start, T limit, T delta) {
  if (delta == 0 || (delta > 0 ? start > limit : start < limit))
    reject("steps of {} do not lead from {} to {}", delta, start, limit);
  if constexpr (std::is_integral_v<T>) {
    return (std::abs(limit - start) + std::abs(delta) - 1) / std::abs(delta);
  } else {
    const T length = std::ceil(std::abs((limit - start) / delta));
    if (!(length < 0x1p31F)) reject("the range is too long");
    return static_cast<std::int64_t>(length);
  }
}

Shape range_shape(const ShapeQuery& query) {
  const Inputs in = query.values;
  if (in[0].size() != 1 || in[1].size() != 1 || in[2].size() != 1) reject("its bounds and step must be scalars");
  if (in[0].dtype() == DType::Float32)
    return {range_length(in[0].view<float>()[0], in[1].view<float>()[0], in[2].view<float>()[0])};
  return {range_length(integers(in[0])[0], integers(in[1])[0], integers(in[2])[0])};
}

/// The steps are added up one by one, with the rounding that this brings.
template <class T>
std::vector<T> progression(T value, T delta, std::size_t count) {
  std::vector<T> values(count);
  for (T& element : values) element = std::exchange(value, value + delta);
  return values;
}

void range(Op op, Inputs in, Outputs out) {
  if (common_dtype(op) != DType::Float32)
    return set_integers(out[0], progression(integers(in[0])[0], integers(in[2])[0], out[0].size()));
  out[0] = Array::from_floats(DType::Float32, out[0].shape(),
                              progression(in[0].view<float>()[0], in[2].view<float>()[0], out[0].size()));
}

Shape multinomial_shape(const ShapeQuery& query) {
  return {query.shapes[0].dim(0), integer(query.values[1], "the number of samples")};
}

}  // namespace

void define_generators(const DefineOp& define) {
  define(OpCode::Shape, computed({1}, shape_shape, shape), Data{{0}}, Quantized{Free, i8 | u8 | i16}, ReadsOnlyShape,
         Version{1, "1.10.0"});
  define(OpCode::Rank, computed({1}, rank_shape, rank), Data{{0}}, Quantized{Free, i8 | u8 | i16}, ReadsOnlyShape,
         Version{1, "1.14.0"});
  define(OpCode::BroadcastArgs, computed({2}, broadcast_args_shape, broadcast_args), Data{}, Version{1, "2.6.0"});
  define(OpCode::Fill, moving({2, {0}}, listed_shape<0>, fill_shape_with), Data{{1}}, Quantized{Shared, i8 | i16},
         Version{1, "1.13.0"}, Version{2, "2.3.0", takes(booleans | strings, 1)},
         Version{3, "2.5.0", takes(i8 | i16, 1)}, Version{4, "2.12.0", takes(f16, 1)},
         Version{5, "2.23.0", takes(f8, 1)});
  define(OpCode::ZerosLike, moving({1}, same_shape, zeros_like), Elementwise, Idempotent, ReadsOnlyShape,
         Version{1, "1.12.0"});
  define(OpCode::Range, computed({3, {0, 1, 2}}, range_shape, range), Version{1, "1.13.0"},
         Version{2, "2.14.0", takes(i64)});
  define(OpCode::RandomUniform, shapes_only({1, {0}}, listed_shape<0>), Data{}, Version{1, "2.8.0"});
  define(OpCode::RandomStandardNormal, shapes_only({1, {0}}, listed_shape<0>), Data{}, Version{1, "2.8.0"});
  define(OpCode::Multinomial, shapes_only({2, {1}}, multinomial_shape), LayoutSensitive, Data{{0}},
         Version{1, "2.8.0"});
}

}  // namespace tflpipe::tensor_ops
