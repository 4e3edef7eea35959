#pragma once

// Checks that shape rules and kernels make of their operands.

#include <algorithm>
#include <string_view>

#include "ops/definition.h"
#include "ops/resolved/activation.h"

namespace tflpipe::network {

using Inputs = std::span<const Array>;
using Outputs = std::span<Array>;
using Shapes = std::optional<std::vector<Shape>>;

/// The rule sees only inputs of known rank, and the kernel only calls whose first output has elements.
Implementation layer(Shapes (*rule)(const ShapeQuery&), Kernel (*prepare)(Op));
/// The same, for a layer that updates its state.
Implementation stateful(Shapes (*rule)(const ShapeQuery&), Kernel (*prepare)(Op));

/// Each of these throws ModelError for an operand that is absent or does not fit.
Tensor required_input(Op op, int index);
Tensor required_output(Op op);
const Shape& input_shape(const ShapeQuery& query, int index, int min_rank, int max_rank);
const Shape& input_shape(const ShapeQuery& query, int index, int rank);
/// A dynamic size may yet become the other.
void require_same(Dim a, Dim b, std::string_view what);
/// Passes an absent input.
void require_elements(const ShapeQuery& query, int index, Dim count);
/// Gives nothing if the values are not known yet.
std::optional<std::vector<std::int64_t>> sizes_in(const ShapeQuery& query, int index, int count);

/// Unless `supported`, throws an error that lists the operator's types: NoKernelError for half floats, which some
/// runtimes compute in, and otherwise ModelError, so that verification stops a pass that makes such an operator.
void require_types(Op op, bool supported);
/// Requires that input 0 and the output have the same one of these types.
DType common_type(Op op, std::initializer_list<DType> dtypes);
/// Throws ModelError unless the tensor has one positive scale, and a zero point within its type.
void require_quantized(Tensor tensor);
/// Throws ModelError unless the output has the scale and zero point that the runtimes fix for the operator.
void require_fixed_output(Op op);

/// False for an absent input, and past the last.
const Array& optional_input(Inputs inputs, std::size_t index);

/// Calls `visit` with a zero of the C++ type for int8, uint8 or int16.
template <class Visit>
decltype(auto) visit_quantized(DType dtype, const Visit& visit) {
  if (dtype == DType::Int8) return visit(std::int8_t{});
  if (dtype == DType::UInt8) return visit(std::uint8_t{});
  return visit(std::int16_t{});
}

}  // namespace tflpipe::network
