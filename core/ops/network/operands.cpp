#include "ops/network/operands.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ops/operand_error.h"
#include "tflpipe/facts.h"

namespace tflpipe::network {

Implementation layer(Shapes (*rule)(const ShapeQuery&), Kernel (*prepare)(Op)) {
  const auto shapes = [rule](const ShapeQuery& query) {
    return std::ranges::all_of(query.shapes, &Shape::has_rank) ? rule(query) : std::nullopt;
  };
  return {shapes, [prepare](Op op) -> Kernel {
            return [kernel = prepare(op)](Inputs inputs, Outputs outputs) {
              if (outputs[0].size() > 0) kernel(inputs, outputs);
            };
          }};
}

Implementation stateful(Shapes (*rule)(const ShapeQuery&), Kernel (*prepare)(Op)) {
  Implementation implementation = layer(rule, prepare);
  implementation.updates_state = true;
  return implementation;
}

Tensor required_input(Op op, int index) {
  if (!op.input(index)) throw OperandError(fmt::format("input {} is absent", index));
  return op.input(index);
}

Tensor required_output(Op op) {
  if (!op.output()) throw OperandError("it has no output");
  return op.output();
}

const Shape& input_shape(const ShapeQuery& query, int index, int min_rank, int max_rank) {
  required_input(query.op, index);
  const Shape& shape = query.shapes[index];
  if (shape.rank() >= min_rank && shape.rank() <= max_rank) return shape;
  const char* const bound = min_rank == max_rank ? "" : shape.rank() < min_rank ? "at least " : "at most ";
  throw ModelError(fmt::format("input {} has the shape {}, but needs {}{} dimensions", index, to_string(shape), bound,
                               std::clamp(shape.rank(), min_rank, max_rank)));
}

const Shape& input_shape(const ShapeQuery& query, int index, int rank) { return input_shape(query, index, rank, rank); }

void require_same(Dim a, Dim b, std::string_view what) {
  if (a.size == b.size || a.dynamic || b.dynamic) return;
  throw ModelError(fmt::format("its operands differ in their {}: {} and {}", what, a.size, b.size));
}

void require_elements(const ShapeQuery& query, int index, Dim count) {
  if (!query.op.input(index)) return;
  const Shape& shape = query.shapes[index];
  if (shape.element_count() == count.size || count.dynamic || !shape.is_static()) return;
  throw ModelError(
      fmt::format("input {} has the shape {}, but needs {} elements", index, to_string(shape), count.size));
}

std::optional<std::vector<std::int64_t>> sizes_in(const ShapeQuery& query, int index, int count) {
  if (!is_integer(required_input(query.op, index).dtype())) {
    throw ModelError(fmt::format("input {} does not hold integers", index));
  }
  require_elements(query, index, count);
  if (query.values[index].size() != static_cast<std::size_t>(count)) return std::nullopt;
  return query.values[index].to_ints();
}

void require_types(Op op, bool supported) {
  if (supported) return;
  std::string types;
  for (const Tensor input : op.inputs()) {
    if (input) types += fmt::format("{}{}", types.empty() ? "" : ", ", to_string(input.dtype()));
  }
  const DType output = required_output(op).dtype();
  const std::string kernel = fmt::format("kernel for it from {} to {}", types, to_string(output));
  if (is_float(output) && bit_width(output) == 16) throw NoKernelError("the evaluator has no " + kernel);
  // A kernel for one more type may come with any release or delegate; one that mixes types does not.
  const auto is_other = [&](int index) { return op.input(index).dtype() != output; };
  if (std::ranges::any_of(data_inputs(op), is_other)) throw OperandError("no runtime has a " + kernel);
  throw ModelError("no runtime has a " + kernel);
}

DType common_type(Op op, std::initializer_list<DType> dtypes) {
  const DType dtype = required_input(op, 0).dtype();
  require_types(op, dtype == required_output(op).dtype() && std::ranges::count(dtypes, dtype) > 0);
  return dtype;
}

void require_quantized(Tensor tensor) {
  const Quantization& quantization = tensor.quantization();
  const IntegerRange range = range_of(tensor.dtype());
  if (quantization.scales.size() != 1) throw OperandError(fmt::format("{} needs one positive scale", describe(tensor)));
  if (!(quantization.scale() > 0) || std::isinf(quantization.scale())) {
    throw ModelError(fmt::format("{} needs one positive scale", describe(tensor)));
  }
  if (quantization.zero_point() < range.min || quantization.zero_point() > range.max) {
    throw ModelError(fmt::format("the zero point of {} is outside its type", describe(tensor)));
  }
}

void require_fixed_output(Op op) {
  const Quantization& actual = op.output().quantization();
  const std::optional<Quantization> fixed = fixed_output_quantization(op.code(), op.output().dtype());
  if (!fixed) return;
  // The tolerance is that of the runtimes' SOFTMAX.
  if (actual.zero_point() == fixed->zero_point() && std::abs((actual.scale() / fixed->scale()) - 1) <= 1e-3F) return;
  throw ModelError(
      fmt::format("its output needs the scale {} and the zero point {}", fixed->scale(), fixed->zero_point()));
}

const Array& optional_input(Inputs inputs, std::size_t index) {
  static const Array absent;
  return index < inputs.size() ? inputs[index] : absent;
}

}  // namespace tflpipe::network
