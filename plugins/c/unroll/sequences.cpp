#include "unroll/sequences.h"

#include <algorithm>

#include "tflpipe/facts.h"

namespace tflpipe::c {
namespace {

/// A longer first axis is that of a table, of which a loop reads little.
constexpr std::int64_t most_unpacked_steps = 4096;

/// Whether its data and its result differ in nothing but the number of their steps.
bool keeps_steps(Op op) {
  const TensorType& result = op.output().type();
  return std::ranges::all_of(data_inputs(op), [&](int index) {
    const TensorType& data = op.input(index).type();
    return data.same_encoding(result) && !data.quantization.is_per_axis() && data.shape.is_static() &&
           data.shape.rank() > 0 && result.shape.rank() > 0 && data.shape.without(0) == result.shape.without(0);
  });
}

bool joins_steps(Op op) {
  return op.is(OpCode::Concatenation) && op.get(attr::activation) == Activation::None && keeps_steps(op) &&
         op.output().shape().normalize(op.get(attr::axis)) == 0;
}

std::optional<std::int64_t> gathered_step(Op op) {
  const auto index = op.is(OpCode::Gather) ? constant_ints(op.input(1)) : std::nullopt;
  if (!index || op.input(1).shape().rank() != 0 || op.get(attr::axis) != 0 || op.get(attr::batch_dims) != 0)
    return std::nullopt;
  const TensorType& data = op.input(0).type();
  const bool is_plain = data.shape.is_static() && data.same_encoding(op.output().type()) && !op.input(0).is_constant();
  if (!is_plain || data.shape[0] > most_unpacked_steps) return std::nullopt;
  return index->front() >= 0 && index->front() < data.shape[0] ? std::optional(index->front()) : std::nullopt;
}

}  // namespace

Tensor Sequences::shortcut(Op op) {
  if (const auto step = gathered_step(op)) return step_of(op.input(0), *step);
  std::vector<Tensor> parts;
  if (joins_steps(op)) {
    for (const Tensor input : op.inputs()) take(input, 0, input.shape()[0], parts);
  } else if (const auto ranges = op.is(OpCode::Slice) ? slice_ranges(op) : std::nullopt; ranges && keeps_steps(op)) {
    take(op.input(0), ranges->front().begin, ranges->front().begin + ranges->front().count, parts);
  } else if (op.is(OpCode::DynamicUpdateSlice) && op.input(2).is_constant() && keeps_steps(op)) {
    const std::int64_t length = op.input(0).shape()[0];
    const std::int64_t count = op.input(1).shape()[0];
    // A box that would stick out is pushed back in.
    const std::int64_t begin = std::max<std::int64_t>(std::min(op.input(2).value().to_ints().at(0), length - count), 0);
    take(op.input(0), 0, begin, parts);
    take(op.input(1), 0, count, parts);
    take(op.input(0), begin + count, length, parts);
  }
  return parts.empty() ? Tensor() : builder_.concatenate(parts, 0);
}

// The optimiser knows an UNPACK, and does what all steps do to their input once, before it.
Tensor Sequences::step_of(Tensor sequence, std::int64_t step) {
  std::vector<Tensor>& steps = unpacked_[sequence];
  const auto count = static_cast<int>(sequence.shape()[0]);
  if (steps.empty())
    steps = builder_.op_with_results(OpCode::Unpack, {sequence}, Attributes().set(attr::num, count), count);
  return steps[step];
}

void Sequences::take(Tensor sequence, std::int64_t begin, std::int64_t end, std::vector<Tensor>& parts) const {
  const Op join = sequence.producer();
  for (const Tensor part : joins_steps(join) ? join.inputs() : std::vector{sequence}) {
    const std::int64_t first = std::max<std::int64_t>(begin, 0);
    const std::int64_t count = std::min(end, part.shape()[0]) - first;
    if (count > 0) parts.push_back(builder_.slice(part, 0, first, count));
    begin -= part.shape()[0];
    end -= part.shape()[0];
  }
}

}  // namespace tflpipe::c
