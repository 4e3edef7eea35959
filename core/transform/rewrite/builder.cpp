#include "tflpipe/builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "ir/storage.h"
#include "ops/result_types.h"
#include "ops/shapes.h"
#include "targets/operands.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe {
namespace {

// Leaves the shapes as they are if they depend on values computed at run time.
void infer_result_shapes(Op op) {
  const auto shapes = output_shapes(op);
  if (!shapes) return;
  for (int i = 0; i < op.output_count(); ++i) op.output(i).set_shape(shapes->at(i));
}

// Block scales, which are tensors of their own, and a custom quantisation cannot follow a change of layout.
bool is_plain_constant(Tensor x) {
  if (!x.is_constant() || x.block_quantization()) return false;
  const auto& extras = detail::Access::data(x).extras;
  return !extras || !extras->custom_quantization;
}

// The axis of `to` that runs over the same elements as `axis` of `from`.
std::optional<int> surviving_axis(const Shape& from, int axis, const Shape& to) {
  const std::int64_t outer = volume(from, 0, axis);
  std::int64_t product = 1;
  for (int i = 0; i < to.rank(); product *= to[i++]) {
    if (product == outer && to[i] == from[axis]) return i;
  }
  return std::nullopt;
}

bool has_equal_elements(const Array& array) {
  const std::size_t width = bit_width(array.dtype()) / 8;
  const std::byte* data = array.bytes().data();
  return std::memcmp(data, data + width, (array.size() - 1) * width) == 0;
}

}  // namespace

Tensor Builder::constant(const Array& value, Quantization quantization) const {
  return graph_.add_constant(value, std::move(quantization));
}

Tensor Builder::floats(const Shape& shape, std::span<const float> values) const {
  return constant(Array::from_floats(DType::Float32, shape, values));
}

Tensor Builder::scalar(float value) const { return floats({}, {&value, 1}); }

Tensor Builder::ints(const std::vector<std::int64_t>& values) const {
  return constant(Array::from_ints(DType::Int32, {std::ssize(values)}, values));
}

Tensor Builder::index(std::int64_t value) const { return constant(Array::from_ints(DType::Int32, {}, {&value, 1})); }

Tensor Builder::op(OpCode code, const std::vector<Tensor>& inputs, Attributes attributes) const {
  return op_with_results(code, inputs, std::move(attributes), 1).front();
}

Tensor Builder::op(OpCode code, const std::vector<Tensor>& inputs, Attributes attributes, TensorType result) const {
  const Tensor output = graph_.add_tensor(std::move(result));
  complete_type_option(graph_.add_op(code, inputs, {&output, 1}, std::move(attributes), before_));
  return output;
}

std::vector<Tensor> Builder::op_with_results(OpCode code, const std::vector<Tensor>& inputs, Attributes attributes,
                                             int count) const {
  std::vector<Tensor> results(count);
  for (Tensor& result : results) result = graph_.add_tensor({});
  const Op added = graph_.add_op(code, inputs, results, std::move(attributes), before_);

  for (int index = 0; index < count; ++index) {
    const std::optional<TensorType> encoding = result_encoding(added, index);
    if (!encoding)
      throw Error(fmt::format("the result type of {} does not follow from its operands; give it", to_string(code)));
    results[index].set_type(*encoding);
  }
  complete_type_option(added);
  infer_result_shapes(added);
  return results;
}

Tensor Builder::custom(std::string name, const std::vector<Tensor>& inputs, TensorType result, Bytes options) const {
  const Tensor output = op(OpCode::Custom, inputs, {}, std::move(result));
  output.producer().set_custom(std::move(name), std::move(options));
  return output;
}

Op Builder::copy(Op source, const std::vector<Tensor>& inputs) const {
  return copy(source, inputs, source.attributes());
}

Op Builder::copy(Op source, const std::vector<Tensor>& inputs, Attributes attributes) const {
  std::vector<Tensor> results = source.outputs();
  for (Tensor& result : results) result = graph_.add_tensor(result.type());
  const Op added = graph_.add_copy(source, inputs, results, before_);
  if (attributes != source.attributes()) added.set_attributes(std::move(attributes));
  infer_result_shapes(added);
  return added;
}

Tensor Builder::transpose(Tensor x, const Permutation& permutation) const {
  if (permutation.is_identity()) return x;
  TensorType type = x.type();
  if (type.shape.has_rank()) type.shape = permutation.apply(type.shape);
  if (type.quantization.is_per_axis()) type.quantization.axis = permutation.inverse()[type.quantization.axis];
  if (is_plain_constant(x)) return constant(x.value().transposed(permutation), type.quantization);
  const std::vector<int>& axes = permutation.axes();
  return op(OpCode::Transpose, {x, ints({axes.begin(), axes.end()})}, {}, std::move(type));
}

Tensor Builder::reshape(Tensor x, const Shape& shape) const {
  if (!shape.has_rank() || std::ranges::count(shape.dims(), true, &Dim::dynamic) > 1) {
    throw Error(fmt::format("cannot reshape {} to {}: more than one size is unknown", describe(x), to_string(shape)));
  }
  if (x.shape() == shape) return x;

  Quantization quantization = x.quantization();
  const std::optional<int> axis = quantization.is_per_axis() ? surviving_axis(x.shape(), quantization.axis, shape) : 0;
  if (axis) quantization.axis = *axis;
  if (axis && is_plain_constant(x)) return constant(x.value().reshaped(shape.fixed()), std::move(quantization));

  return op(OpCode::Reshape, {x, ints(open_sizes(shape))}, {}, {x.dtype(), shape, std::move(quantization)});
}

Tensor Builder::slice(Tensor x, int axis, std::int64_t begin, std::int64_t count) const {
  const Shape shape = x.shape().with(axis, count);
  if (begin == 0 && shape == x.shape()) return x;
  std::vector<std::int64_t> begins(shape.rank(), 0);
  begins[shape.normalize(axis)] = begin;
  return op(OpCode::Slice, {x, ints(begins), ints(open_sizes(shape))}, {}, x.type().with_shape(shape));
}

Tensor Builder::concatenate(const std::vector<Tensor>& parts, int axis) const {
  if (parts.size() == 1) return parts.front();
  return op(OpCode::Concatenation, parts, Attributes().set(attr::axis, axis));
}

Tensor renew(Tensor result) {
  const Op producer = result.producer();
  if (!producer || result.is_graph_output()) {
    throw Error(fmt::format("{} cannot be renewed: it is a graph output, or no operator's result", describe(result)));
  }
  const Tensor fresh = result.graph().add_tensor(result.type());
  producer.set_output(targets::output_index(result), fresh);
  result.replace_reads_with(fresh);
  return fresh;
}

Tensor stored_constant(Tensor tensor) {
  if (const Op producer = tensor.producer(); producer.is(OpCode::Dequantize)) tensor = producer.input(0);
  return is_plain_constant(tensor) && !tensor.is_sparse() ? tensor : Tensor();
}

std::optional<std::vector<std::int64_t>> constant_ints(Tensor tensor) {
  if (!tensor.is_constant() || !is_integer(tensor.dtype())) return std::nullopt;
  return tensor.value().to_ints();
}

std::optional<float> uniform_value(Tensor tensor) {
  if (!tensor.is_constant() || tensor.shape().element_count() == 0) return std::nullopt;
  const DType dtype = tensor.dtype();
  if (!is_float(dtype) && !is_integer(dtype) && dtype != DType::Bool) return std::nullopt;
  // Weights are told apart by their first bytes, without being converted. Zeros may differ in sign, so floats are not.
  if (is_integer(dtype) && bit_width(dtype) >= 8 && !tensor.quantization().is_per_axis() &&
      !tensor.block_quantization() && !has_equal_elements(tensor.value())) {
    return std::nullopt;
  }
  const Array real = dtype == DType::Float32 ? tensor.value() : tensor.real_value();
  const auto values = real.view<float>();
  if (std::ranges::any_of(values, [&](float value) { return value != values.front(); })) return std::nullopt;
  return values.front();
}

std::optional<Permutation> constant_permutation(Op transpose) {
  if (!transpose.is(OpCode::Transpose)) return std::nullopt;
  const auto axes = constant_ints(transpose.input(1));
  return axes ? Permutation::of(*axes) : std::nullopt;
}

bool broadcasts_into(const Shape& operand, const Shape& shape) {
  if (!operand.has_rank() || operand.rank() > shape.rank()) return false;
  for (int axis = -operand.rank(); axis < 0; ++axis) {
    const Dim dim = operand.dim(axis);
    if (dim != Dim(1) && (dim.dynamic || dim != shape.dim(axis))) return false;
  }
  return true;
}

std::optional<ScalarOperation> scalar_operation(Op op) {
  if (!op || op.input_count() != 2 || op.output_count() != 1 || op.output().dtype() != DType::Float32)
    return std::nullopt;
  for (const int side : {1, 0}) {
    const Tensor x = op.input(1 - side);
    if (!x || x.dtype() != DType::Float32) continue;
    const auto scalar = uniform_value(stored_constant(op.input(side)));
    if (scalar && broadcasts_into(op.input(side).shape(), x.shape())) return ScalarOperation{x, *scalar, side == 0};
  }
  return std::nullopt;
}

}  // namespace tflpipe
