// The LSTM with int8 weights, and int16 gates and cells.
//
// The runtimes differ here. TFLite Micro has only the plain sequence form, and reads its sigmoid and tanh from a table;
// that form follows it. Every other form follows LiteRT, which computes them with gemmlowp.

#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <cmath>

#include "ops/fixed_functions.h"
#include "ops/network/lstm.h"
#include "tflpipe/error.h"

namespace tflpipe::network {
namespace {

/// A gate is in steps of 2^-12 before its activation, and of 2^-15 after it.
constexpr int gate_power = -12;
constexpr int activated_power = -15;

template <int integer_bits>
std::int16_t fixed_tanh(std::int16_t x) {
  return gemmlowp::tanh(gemmlowp::FixedPoint<std::int16_t, integer_bits>::FromRaw(x)).raw();
}

/// `x` is in steps of 2^power.
std::int16_t litert_tanh(std::int16_t x, int power) {
  constexpr std::array by_integer_bits{fixed_tanh<0>, fixed_tanh<1>, fixed_tanh<2>, fixed_tanh<3>,
                                       fixed_tanh<4>, fixed_tanh<5>, fixed_tanh<6>};
  return by_integer_bits[15 + power](x);
}

std::int16_t micro_tanh(std::int16_t x, int power) {
  return tanh_int16(x, {3 << std::max(power - gate_power, 0), std::max(gate_power - power, 0)});
}

bool is_plain_sequence(Op op, const LstmInputs& at) {
  return op.is(OpCode::UnidirectionalSequenceLstm) && op.input(at.weights(InputGate)) && !op.input(at.projection()) &&
         !op.input(at.peephole(ForgetGate)) && !op.input(at.normalization(ForgetGate));
}

float scale_of(Tensor tensor) {
  require_quantized(tensor);
  return tensor.quantization().scale();
}

/// Layer normalisation, with ten more fractional bits for the mean.
void normalize(std::span<std::int16_t> values, std::span<const std::int16_t> gains, std::span<const std::int32_t> bias,
               float gain_scale) {
  std::int64_t sum = 0;
  std::int64_t squares = 0;
  for (const std::int16_t x : values) {
    sum += x;
    squares += x * x;
  }
  const std::int64_t mean = sum * 1024 / std::ssize(values);
  auto variance = static_cast<std::int32_t>(((squares * ((1 << 20) / std::ssize(values))) - (mean * mean)) / (1 << 20));
  if (variance < 1) variance = static_cast<std::int32_t>(std::clamp(10000 * gain_scale, 1.0F, 1e9F));
  const Multiplier inverse_deviation = inverse_square_root(variance);
  const Multiplier to_gate = Multiplier::of(std::ldexp(double{gain_scale}, -gate_power));
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::int32_t standard = inverse_deviation.apply(static_cast<std::int32_t>((1024 * values[i]) - mean));
    values[i] = saturated<std::int16_t>(to_gate.apply(rounding_shift_right((standard * gains[i]) + bias[i], 10)));
  }
}

/// `T` is the type of the input and of the output.
template <class T>
class IntegerLstm {
 public:
  explicit IntegerLstm(Op op)
      : at_(op, {}), follows_micro_(is_plain_sequence(op, at_)), time_major_(op.get(attr::time_major)) {
    const Tensor state = required_input(op, at_.output_state());
    const Tensor cell = required_input(op, at_.cell_state());
    const std::vector<Tensor> intermediates = op.intermediates();
    require_types(op, state.dtype() == dtype_of<T>() && cell.dtype() == DType::Int16);
    const bool is_known =
        follows_micro_ ? op.get(attr::activation) == Activation::Tanh : sizeof(T) == 1 && intermediates.size() == 5;
    if (!is_known) throw NoKernelError("the evaluator has no kernel for this form of integer LSTM");
    cell_power_ = static_cast<int>(std::lround(std::log2(scale_of(cell))));
    if (cell_power_ < (follows_micro_ ? -30 : -15) || cell_power_ > (follows_micro_ ? 0 : -9)) {
      throw ModelError("the scale of its cell state is out of range");
    }
    input_zero_ = op.input(0).quantization().zero_point();
    state_zero_ = state.quantization().zero_point();
    cell_limit_ = limit_in_steps<std::int16_t>(op.get(attr::cell_clip), scale_of(cell));
    for (const Gate gate : all_gates) {
      if (gate == InputGate && !op.input(at_.weights(gate))) continue;
      const bool is_normalized = static_cast<bool>(op.input(at_.normalization(gate)));
      require_types(op, is_normalized == static_cast<bool>(op.input(at_.normalization(ForgetGate))));
      gates_[gate] = prepare_gate(op, gate, is_normalized ? scale_of(intermediates[gate]) : 0x1p-12F);
    }

    const Tensor hidden = follows_micro_ ? state : intermediates[4];
    const double to_hidden = 0x1p-30 / scale_of(hidden);
    to_hidden_ = Multiplier::of(follows_micro_ ? to_hidden : static_cast<float>(to_hidden));
    hidden_zero_ = hidden.quantization().zero_point();
    admitted_to_cell_ = Multiplier::of(0x1p-30 / scale_of(cell));
    if (const Tensor weights = op.input(at_.projection())) {
      projection_.emplace(op, at_.projection());
      // LiteRT negates the zero point here, which changes where the hidden values saturate.
      hidden_zero_ = -hidden_zero_;
      projected_to_state_ = Multiplier::of(scale_of(weights) * scale_of(hidden) / scale_of(state));
      state_limit_ = limit_in_steps<T>(op.get(attr::proj_clip), scale_of(op.output()));
    }
  }

  void operator()(Inputs inputs, Outputs outputs) const {
    run_lstm<T, std::int16_t>(at_, time_major_, {}, inputs, outputs, [&](auto input, auto state, auto cell) {
      step({inputs, centered_row(input, input_zero_), centered_row(state, state_zero_), cell}, state);
    });
  }

 private:
  using Sum = std::conditional_t<sizeof(T) == 1, std::int32_t, std::int64_t>;

  struct GateWeights {
    IntegerProjection from_input;
    IntegerProjection from_state;
    Multiplier input_to_gate;
    Multiplier state_to_gate;
    Multiplier peephole_to_gate{};
    float gain_scale = 0;
  };

  struct Moment {
    Inputs inputs;
    Scratch<std::int16_t> input;
    Scratch<std::int16_t> state;
    std::span<std::int16_t> cell;
  };

  template <class Steps>
  static Clamp<std::int64_t> limit_in_steps(float limit, float scale) {
    using Range = std::numeric_limits<Steps>;
    if (!(limit > 0)) return {Range::min(), Range::max()};
    const auto steps = static_cast<std::int64_t>(std::min<float>(limit / scale, Range::max()));
    return {-steps, steps};
  }

  static std::int64_t rescale(Multiplier multiplier, Sum sum) {
    if constexpr (sizeof(Sum) == 4) return multiplier.apply(sum);
    else return multiplier.apply_wide(sum);
  }

  GateWeights prepare_gate(Op op, Gate gate, float gate_scale) const {
    const auto scale = [&](int index) { return scale_of(required_input(op, index)); };
    GateWeights weights{{op, at_.weights(gate)},
                        {op, at_.recurrent_weights(gate)},
                        Multiplier::of(scale(at_.weights(gate)) * scale(0) / gate_scale),
                        Multiplier::of(scale(at_.recurrent_weights(gate)) * scale(at_.output_state()) / gate_scale)};
    if (op.input(at_.peephole(gate))) {
      weights.peephole_to_gate = Multiplier::of(std::ldexp(scale(at_.peephole(gate)), cell_power_) / gate_scale);
    }
    if (op.input(at_.normalization(gate))) weights.gain_scale = scale(at_.normalization(gate));
    return weights;
  }

  std::int16_t tanh(std::int16_t x, int power) const {
    return follows_micro_ ? micro_tanh(x, power) : litert_tanh(x, power);
  }

  std::int16_t sigmoid(std::int16_t x) const {
    if (follows_micro_) return logistic_int16(x, {});
    return gemmlowp::logistic(gemmlowp::FixedPoint<std::int16_t, 3>::FromRaw(x)).raw();
  }

  /// LiteRT gives peepholes to only as many cells as there are outputs. With a projection these are fewer, and it
  /// then also takes the wrong weights for each further sequence that it runs at the same time.
  std::size_t peephole_count(Inputs inputs) const {
    const Shape& recurrent = inputs[at_.recurrent_weights(ForgetGate)].shape();
    const Shape& shape = inputs[0].shape();
    const bool runs_together = (shape.rank() == 2 || time_major_) && shape[-2] > 1;
    if (recurrent[1] > recurrent[0] || (recurrent[1] < recurrent[0] && runs_together)) {
      throw NoKernelError("the evaluator has no kernel for integer peepholes with this projection and batch");
    }
    return recurrent[1];
  }

  std::vector<std::int16_t> gate_values(Gate gate, const Moment& now) const {
    const GateWeights& weights = *gates_[gate];
    const Scratch<Sum> from_input = weights.from_input.template product<Sum>(now.inputs, now.input.get());
    const Scratch<Sum> from_state = weights.from_state.template product<Sum>(now.inputs, now.state.get());
    const Array& bias = now.inputs[at_.bias(gate)];
    const std::span<const Sum> biases = bias.view<Sum>();
    const Array& gains = optional_input(now.inputs, at_.normalization(gate));

    std::vector<std::int16_t> values(now.cell.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::int64_t first = rescale(weights.input_to_gate, from_input[i] + (gains ? 0 : biases[i]));
      const std::int64_t second = rescale(weights.state_to_gate, from_state[i]);
      values[i] = saturated<std::int16_t>(saturated<std::int16_t>(first) +
                                          (follows_micro_ ? saturated<std::int16_t>(second) : second));
    }
    if (const Array& peephole = optional_input(now.inputs, at_.peephole(gate))) {
      for (std::size_t i = 0, count = peephole_count(now.inputs); i < count; ++i) {
        const std::int64_t seen = weights.peephole_to_gate.apply(peephole.view<std::int16_t>()[i] * now.cell[i]);
        values[i] = saturated<std::int16_t>(values[i] + seen);
      }
    }
    if (gains) normalize(values, gains.view<std::int16_t>(), bias.view<std::int32_t>(), weights.gain_scale);
    for (std::int16_t& x : values) x = gate == CellGate ? tanh(x, gate_power) : sigmoid(x);
    return values;
  }

  std::int64_t next_cell(std::int32_t kept, std::int32_t admitted) const {
    if (follows_micro_) {
      constexpr Multiplier kept_to_cell{1 << 30, activated_power + 1};
      return saturated<std::int16_t>(kept_to_cell.apply(kept)) +
             saturated<std::int16_t>(admitted_to_cell_.apply(admitted));
    }
    return static_cast<std::int16_t>(rounding_shift_right(kept, -activated_power)) +
           static_cast<std::int16_t>(rounding_shift_right(admitted, cell_power_ - (2 * activated_power)));
  }

  void step(const Moment& now, std::span<T> state) const {
    const std::vector<std::int16_t> forget = gate_values(ForgetGate, now);
    const std::vector<std::int16_t> candidate = gate_values(CellGate, now);
    const auto admit = gates_[InputGate] ? gate_values(InputGate, now) : std::vector<std::int16_t>();
    for (std::size_t i = 0; i < now.cell.size(); ++i) {
      const std::int32_t admitted = (admit.empty() ? 32767 - forget[i] : admit[i]) * candidate[i];
      now.cell[i] = static_cast<std::int16_t>(cell_limit_(next_cell(forget[i] * now.cell[i], admitted)));
    }

    const std::vector<std::int16_t> emit = gate_values(OutputGate, now);
    std::vector<T> hidden(now.cell.size());
    for (std::size_t i = 0; i < hidden.size(); ++i) {
      hidden[i] = saturated<T>(to_hidden_.apply(emit[i] * tanh(now.cell[i], cell_power_)) + hidden_zero_);
    }
    if (!projection_) {
      std::ranges::copy(hidden, state.begin());
      return;
    }
    const auto sums = projection_->product<Sum>(now.inputs, centered_row(std::span(hidden), hidden_zero_).get());
    const Array& bias = now.inputs[at_.projection_bias()];
    for (std::size_t i = 0; i < state.size(); ++i) {
      const Sum sum = sums[i] + (bias ? bias.view<Sum>()[i] : 0);
      state[i] = static_cast<T>(state_limit_(rescale(projected_to_state_, sum) + state_zero_));
    }
  }

  LstmInputs at_;
  bool follows_micro_;
  bool time_major_;
  int cell_power_ = 0;
  std::int64_t input_zero_ = 0;
  std::int64_t state_zero_ = 0;
  std::int64_t hidden_zero_ = 0;
  std::array<std::optional<GateWeights>, 4> gates_;
  Multiplier admitted_to_cell_;
  Multiplier to_hidden_;
  Clamp<std::int64_t> cell_limit_{};
  std::optional<IntegerProjection> projection_;
  Multiplier projected_to_state_;
  Clamp<std::int64_t> state_limit_{};
};

}  // namespace

Kernel integer_lstm(Op op) {
  require_types(op, !op.is(OpCode::BidirectionalSequenceLstm));
  if (op.input(0).dtype() == DType::Int8) return IntegerLstm<std::int8_t>(op);
  return IntegerLstm<std::int16_t>(op);
}

}  // namespace tflpipe::network
