#include "match/symbolic.h"

#include "match/operands.h"

namespace tflpipe::optimize {
namespace {

constexpr int longest_trace = 16;

// Takes one step back from an unknown element; false if there is none to take.
bool step_back(SymbolicInt& value) {
  const Op op = source_of(value.unknown);
  if (!op || !value.unknown.shape().is_static() || value.unknown.type().is_quantized()) return false;
  if (op.is(OpCode::Pack) && axis_of(op) == 0) {
    const std::int64_t part = op.input(0).shape().element_count();
    value = {value.number, op.input(static_cast<int>(value.index / part)), value.index % part};
    return true;
  }
  if (const auto ranges = slice_ranges(op); ranges && ranges->size() == 1 && op.input(0).shape().is_static()) {
    value = {value.number, op.input(0), ranges->front().begin + (value.index * ranges->front().stride)};
    return true;
  }
  for (int side = 0; side < 2 && is_plain(op, OpCode::Add); ++side) {
    const auto addends = constant_ints(op.input(side));
    const Shape& shape = value.unknown.shape();
    if (!addends || op.input(1 - side).shape() != shape || (addends->size() > 1 && op.input(side).shape() != shape))
      continue;
    value = {value.number + addends->at(addends->size() > 1 ? value.index : 0), op.input(1 - side), value.index};
    return true;
  }
  return false;
}

}  // namespace

std::optional<std::int64_t> SymbolicInt::minus(const SymbolicInt& other) const {
  return unknown == other.unknown && index == other.index ? std::optional(number - other.number) : std::nullopt;
}

SymbolicInt trace_element(Tensor tensor, std::int64_t index) {
  SymbolicInt value{0, tensor, index};
  for (int step = 0; step < longest_trace && step_back(value);) ++step;
  const auto numbers = constant_ints(value.unknown);
  return numbers ? SymbolicInt{value.number + numbers->at(value.index)} : value;
}

}  // namespace tflpipe::optimize
