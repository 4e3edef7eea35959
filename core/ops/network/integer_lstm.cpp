// The LSTM with int8 weights, and int16 gates and cells.
//
// The runtimes differ here. TFLite Micro has only the plain sequence form, and reads its sigmoid and tanh from a table;
// that form follows it. Every other form follows LiteRT, which computes them with gemmlowp.

#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <cmath>

#include "kernels/fixed_functions.h"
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
  // LiteRT's variance guard.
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
  explicit IntegerLstm(Op op) : at_(op), by_(resolve_lstm(op)), time_major_(op.get(attr::time_major)) {
    for (const Gate gate : all_gates) {
      if (by_.gates[gate]) weights_[gate] = {{op, at_.weights(gate)}, {op, at_.recurrent_weights(gate)}};
    }
    if (op.input(at_.projection())) projection_.emplace(op, at_.projection());
  }

  void operator()(Inputs inputs, Outputs outputs) const {
    run_lstm<T, std::int16_t>(at_, time_major_, {}, inputs, outputs, [&](auto input, auto state, auto cell) {
      step({inputs, centered_row(input, by_.input_zero_point), centered_row(state, by_.state_zero_point), cell}, state);
    });
  }

 private:
  using Sum = std::conditional_t<sizeof(T) == 1, std::int32_t, std::int64_t>;

  struct GateWeights {
    IntegerProjection from_input;
    IntegerProjection from_state;
  };

  struct TimeStep {
    Inputs inputs;
    Scratch<std::int16_t> input;
    Scratch<std::int16_t> state;
    std::span<std::int16_t> cell;
  };

  static std::int64_t rescale(Multiplier multiplier, Sum sum) {
    if constexpr (sizeof(Sum) == 4) return multiplier.apply(sum);
    else return multiplier.apply_wide(sum);
  }

  std::int16_t tanh(std::int16_t x, int power, SigmoidInput to_table) const {
    return by_.is_plain ? tanh_int16(x, to_table) : litert_tanh(x, power);
  }

  std::int16_t sigmoid(std::int16_t x) const {
    if (by_.is_plain) return logistic_int16(x, {});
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

  std::vector<std::int16_t> gate_values(Gate gate, const TimeStep& now) const {
    const GateWeights& weights = *weights_[gate];
    const ResolvedLstm::GateScales& scales = *by_.gates[gate];
    const Scratch<Sum> from_input = weights.from_input.template product<Sum>(now.inputs, now.input.get());
    const Scratch<Sum> from_state = weights.from_state.template product<Sum>(now.inputs, now.state.get());
    const Array& bias = now.inputs[at_.bias(gate)];
    const std::span<const Sum> biases = bias.view<Sum>();
    const Array& gains = optional_input(now.inputs, at_.normalization(gate));

    std::vector<std::int16_t> values(now.cell.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::int64_t first = rescale(scales.input_to_gate, from_input[i] + (gains ? 0 : biases[i]));
      const std::int64_t second = rescale(scales.state_to_gate, from_state[i]);
      values[i] = saturated<std::int16_t>(saturated<std::int16_t>(first) +
                                          (by_.is_plain ? saturated<std::int16_t>(second) : second));
    }
    if (const Array& peephole = optional_input(now.inputs, at_.peephole(gate))) {
      for (std::size_t i = 0, count = peephole_count(now.inputs); i < count; ++i) {
        const std::int64_t seen = scales.peephole_to_gate.apply(peephole.view<std::int16_t>()[i] * now.cell[i]);
        values[i] = saturated<std::int16_t>(values[i] + seen);
      }
    }
    if (gains) normalize(values, gains.view<std::int16_t>(), bias.view<std::int32_t>(), scales.gain_scale);
    for (std::int16_t& x : values) x = gate == CellGate ? tanh(x, gate_power, {}) : sigmoid(x);
    return values;
  }

  std::int64_t next_cell(std::int32_t kept, std::int32_t admitted) const {
    if (by_.is_plain) {
      return saturated<std::int16_t>(by_.kept_to_cell.apply(kept)) +
             saturated<std::int16_t>(by_.admitted_to_cell.apply(admitted));
    }
    return static_cast<std::int16_t>(rounding_shift_right(kept, -activated_power)) +
           static_cast<std::int16_t>(rounding_shift_right(admitted, by_.cell_power - (2 * activated_power)));
  }

  void step(const TimeStep& now, std::span<T> state) const {
    const std::vector<std::int16_t> forget_gate = gate_values(ForgetGate, now);
    const std::vector<std::int16_t> cell_gate = gate_values(CellGate, now);
    const auto input_gate = weights_[InputGate] ? gate_values(InputGate, now) : std::vector<std::int16_t>();
    for (std::size_t i = 0; i < now.cell.size(); ++i) {
      const std::int32_t admitted = (input_gate.empty() ? 32767 - forget_gate[i] : input_gate[i]) * cell_gate[i];
      now.cell[i] = static_cast<std::int16_t>(by_.cell_limit(next_cell(forget_gate[i] * now.cell[i], admitted)));
    }

    const std::vector<std::int16_t> output_gate = gate_values(OutputGate, now);
    std::vector<T> hidden(now.cell.size());
    for (std::size_t i = 0; i < hidden.size(); ++i) {
      hidden[i] = saturated<T>(
          std::int64_t{by_.to_hidden.apply(output_gate[i] * tanh(now.cell[i], by_.cell_power, by_.cell_to_tanh))} +
          by_.hidden_zero_point);
    }
    if (!projection_) {
      std::ranges::copy(hidden, state.begin());
      return;
    }
    const auto sums =
        projection_->product<Sum>(now.inputs, centered_row(std::span(hidden), by_.hidden_zero_point).get());
    const Array& bias = now.inputs[at_.projection_bias()];
    for (std::size_t i = 0; i < state.size(); ++i) {
      const Sum sum = sums[i] + (bias ? bias.view<Sum>()[i] : 0);
      state[i] = static_cast<T>(by_.state_limit(rescale(by_.projected_to_state, sum) + by_.state_zero_point));
    }
  }

  LstmInputs at_;
  ResolvedLstm by_;
  bool time_major_;
  std::array<std::optional<GateWeights>, 4> weights_;
  std::optional<IntegerProjection> projection_;
};

}  // namespace

Kernel integer_lstm(Op op) {
  if (op.input(0).dtype() == DType::Int8) return IntegerLstm<std::int8_t>(op);
  return IntegerLstm<std::int16_t>(op);
}

}  // namespace tflpipe::network
