#include <cmath>

#include "ops/network/operands.h"
#include "ops/resolved/recurrent.h"
#include "tflpipe/error.h"

namespace tflpipe {
namespace {

bool is_plain_sequence(Op op, const LstmInputs& at) {
  return op.is(OpCode::UnidirectionalSequenceLstm) && op.input(at.weights(InputGate)) && !op.input(at.projection()) &&
         !op.input(at.peephole(ForgetGate)) && !op.input(at.normalization(ForgetGate));
}

float checked_scale(Tensor tensor) {
  network::require_quantized(tensor);
  return tensor.quantization().scale();
}

ResolvedLstm::GateScales resolve_gate(Op op, Gate gate, float gate_scale, int cell_power) {
  const LstmInputs at(op);
  const auto scale = [&](int index) { return checked_scale(network::required_input(op, index)); };
  ResolvedLstm::GateScales scales{
      Multiplier::of(scale(at.weights(gate)) * scale(0) / gate_scale),
      Multiplier::of(scale(at.recurrent_weights(gate)) * scale(at.output_state()) / gate_scale)};
  if (op.input(at.peephole(gate))) {
    scales.peephole_to_gate = Multiplier::of(std::ldexp(scale(at.peephole(gate)), cell_power) / gate_scale);
  }
  if (op.input(at.normalization(gate))) scales.gain_scale = scale(at.normalization(gate));
  return scales;
}

}  // namespace

Clamp<std::int64_t> clip_in_steps(float clip, float scale, DType dtype) {
  const IntegerRange range = range_of(dtype);
  if (!(clip / scale >= 1)) return {range.min, range.max};
  const auto steps = static_cast<std::int64_t>(std::min<float>(clip / scale, range.max));
  return {-steps, steps};
}

ResolvedLstm resolve_lstm(Op op) {
  network::require_types(op, !op.is(OpCode::BidirectionalSequenceLstm));
  const LstmInputs at(op);
  const DType dtype = op.input(0).dtype();
  const Tensor state = network::required_input(op, at.output_state());
  const Tensor cell = network::required_input(op, at.cell_state());
  const std::vector<Tensor> intermediates = op.intermediates();
  network::require_types(op, state.dtype() == dtype && cell.dtype() == DType::Int16);

  ResolvedLstm lstm;
  lstm.is_plain = is_plain_sequence(op, at);
  const bool is_known =
      lstm.is_plain ? op.get(attr::activation) == Activation::Tanh : dtype == DType::Int8 && intermediates.size() == 5;
  if (!is_known) throw NoKernelError("the evaluator has no kernel for this form of integer LSTM");
  lstm.cell_power = static_cast<int>(std::lround(std::log2(checked_scale(cell))));
  if (lstm.cell_power < (lstm.is_plain ? -30 : -15) || lstm.cell_power > (lstm.is_plain ? 0 : -9)) {
    throw ModelError("the scale of its cell state is out of range");
  }
  const auto zero_point = [](Tensor tensor) { return static_cast<std::int32_t>(tensor.quantization().zero_point()); };
  lstm.input_zero_point = zero_point(op.input(0));
  lstm.state_zero_point = zero_point(state);
  const float cell_clip = op.get(attr::cell_clip);
  lstm.cell_limit = clip_in_steps(cell_clip, checked_scale(cell), DType::Int16);
  // TFLite Micro also clips at less than a step.
  if (lstm.is_plain && cell_clip > 0 && cell_clip / checked_scale(cell) < 1) lstm.cell_limit = {0, 0};
  // A gate is in steps of 2^-12 before its activation, and of 2^-15 after it.
  lstm.cell_to_tanh = {3 << std::max(lstm.cell_power + 12, 0), std::max(-12 - lstm.cell_power, 0)};
  lstm.admitted_to_cell = Multiplier::of(0x1p-30 / checked_scale(cell));
  for (const Gate gate : all_gates) {
    if (gate == InputGate && !op.input(at.weights(gate))) continue;
    const bool is_normalized = static_cast<bool>(op.input(at.normalization(gate)));
    network::require_types(op, is_normalized == static_cast<bool>(op.input(at.normalization(ForgetGate))));
    lstm.gates[gate] =
        resolve_gate(op, gate, is_normalized ? checked_scale(intermediates[gate]) : 0x1p-12F, lstm.cell_power);
  }

  const Tensor hidden = lstm.is_plain ? state : intermediates[4];
  const double to_hidden = 0x1p-30 / checked_scale(hidden);
  lstm.to_hidden = Multiplier::of(lstm.is_plain ? to_hidden : static_cast<float>(to_hidden));
  lstm.hidden_zero_point = zero_point(hidden);
  if (const Tensor weights = op.input(at.projection())) {
    // LiteRT negates the zero point here, which changes where the hidden values saturate.
    lstm.hidden_zero_point = -lstm.hidden_zero_point;
    lstm.projected_to_state = Multiplier::of(checked_scale(weights) * checked_scale(hidden) / checked_scale(state));
    lstm.state_limit = clip_in_steps(op.get(attr::proj_clip), checked_scale(op.output()), dtype);
  }
  return lstm;
}

}  // namespace tflpipe
