#include "integer/saturation.h"

#include <algorithm>

#include "ops/definition.h"

namespace tflpipe::quantizer {

namespace {

Range unsaturated_range(OpCode code, DType dtype) {
  const Saturation limits = definition_of(code).saturation;
  return dtype == DType::Int16 ? Range{limits.low_int16, limits.high_int16} : Range{limits.low, limits.high};
}

/// For x * sigmoid(y): x and y.
std::vector<std::pair<Tensor, Tensor>> gatings(Op op) {
  std::vector<std::pair<Tensor, Tensor>> found;
  for (int index = 0; index < 2 && op.is(OpCode::Mul); ++index) {
    const Op gate = op.input(1 - index).producer();
    if (gate.is(OpCode::Logistic)) found.emplace_back(op.input(index), gate.input(0));
  }
  return found;
}

/// The constant c of a MUL that gives x * c for a LOGISTIC alone, as equalisation leaves it; else null.
Tensor gate_factors(Op mul) {
  const bool restores =
      mul.is(OpCode::Mul) && mul.input(1).is_constant() && mul.output().only_reader().is(OpCode::Logistic);
  return restores ? mul.input(1) : Tensor();
}

/// How far below zero x must reach for x * sigmoid(x * c), or for its gate alone; `knee` is that of x * c.
std::optional<float> gated_depth(Op mul, const ChannelSums& channels, float knee) {
  if (swish_input(mul)) return knee;
  Tensor factors = gate_factors(mul);
  for (const auto& [x, y] : gatings(mul)) {
    if (gate_factors(y.producer()) && y.producer().input(0) == x) factors = gate_factors(y.producer());
  }
  const std::vector<float> values = factors ? factors.value().to_floats() : std::vector<float>();
  if (values.empty() || values.size() != channels.size() || std::ranges::min(values) <= 0) return std::nullopt;
  float depth = 0;
  for (std::size_t channel = 0; channel < values.size(); ++channel)
    depth = std::max(depth, std::min(channels.peaks[channel], knee / values[channel]));
  return depth;
}

}  // namespace

Tensor swish_input(Op op) {
  for (const auto& [x, y] : gatings(op)) {
    if (x == y) return x;
  }
  return {};
}

bool commutes_with_clamping(Op op) {
  return has_trait(op.code(), Trait::MovesData) || has_property(op, Property::CommutesWithClamping);
}

Range distinguished_range(Op reader, Range range, const TensorStatistics& input, DType dtype) {
  // e^-x is below half a step of the result from here on.
  const float vanishing = unsaturated_range(OpCode::Logistic, dtype).high;
  if (reader.is(OpCode::Mul)) {
    // x * sigmoid(x) falls a little more slowly than the sigmoid.
    const auto depth = gated_depth(reader, input.channels, vanishing + 1);
    return depth ? range.within({-*depth, range.high}) : range;
  }
  if (reader.is(OpCode::Softmax) && is_ordinary(input.least_row_maximum) && reader.get(attr::beta) > 0) {
    // A row may hold many such values, so each must vanish by a wider margin.
    const float negligible = std::min(input.least_row_maximum - ((vanishing + 5) / reader.get(attr::beta)), 0.0F);
    return {input.unbounded ? negligible : std::max(range.low, negligible), range.high};
  }
  return range.within(unsaturated_range(reader.code(), dtype));
}

bool absorbs_low_infinities(Tensor tensor) { return has_property(tensor.only_reader(), Property::IgnoresLowValues); }

}  // namespace tflpipe::quantizer
