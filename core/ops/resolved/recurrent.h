#pragma once

// The integer LSTM and SVDF. Their weights are symmetric.

#include <array>
#include <optional>

#include "kernels/fixed_functions.h"
#include "tflpipe/graph.h"

namespace tflpipe {

enum Gate : std::uint8_t { InputGate, ForgetGate, CellGate, OutputGate };
inline constexpr std::array all_gates{InputGate, ForgetGate, CellGate, OutputGate};

/// Where one direction of an LSTM has its inputs. Without weights for the input gate, that gate is one minus the
/// forget gate. Peepholes, the projection and layer normalisation are optional too.
class LstmInputs {
 public:
  explicit LstmInputs(Op op, bool backward = false)
      : first_(backward ? 18 : 1), is_bidirectional_(op.is(OpCode::BidirectionalSequenceLstm)) {}

  int weights(Gate gate) const { return first_ + gate; }
  int recurrent_weights(Gate gate) const { return first_ + 4 + gate; }
  int peephole(Gate gate) const { return gate == CellGate ? none : first_ + 8 + std::min<int>(gate, 2); }
  int bias(Gate gate) const { return first_ + 11 + gate; }
  int projection() const { return first_ + 15; }
  int projection_bias() const { return first_ + 16; }
  int output_state() const { return !is_bidirectional_ ? 18 : first_ == 1 ? 35 : 37; }
  int cell_state() const { return output_state() + 1; }
  int normalization(Gate gate) const { return is_bidirectional_ ? none : 20 + gate; }

 private:
  /// Past the last input of any LSTM.
  static constexpr int none = 64;

  int first_;
  bool is_bidirectional_;
};

/// The LSTM with int8 weights, and int16 gates and cells. In the plain form one step is as follows, where each
/// multiplier stands for its `apply`, `sat` saturates to int16, and `x` and `h` are the steps of the input and the
/// state:
///
///   z = sat(sat(input_to_gate(W x + bias)) + sat(state_to_gate(R h)))    with `apply_wide` for an int16 input
///   i, f, o = logistic_int16(z, {})    g = tanh_int16(z, {})
///   c = cell_limit(sat(kept_to_cell(f * c)) + sat(admitted_to_cell(i * g)))
///   state = to_hidden(o * tanh_int16(c, cell_to_tanh)) + hidden_zero_point, saturated
struct ResolvedLstm {
  struct GateScales {
    Multiplier input_to_gate;
    Multiplier state_to_gate;
    Multiplier peephole_to_gate{};
    /// That of the gains of layer normalisation.
    float gain_scale = 0;
  };

  /// A sequence LSTM with four gates and no peepholes, projection or normalisation: all that TFLite Micro has.
  bool is_plain = false;
  std::int32_t input_zero_point = 0;
  std::int32_t state_zero_point = 0;
  std::int32_t hidden_zero_point = 0;
  /// By `Gate`.
  std::array<std::optional<GateScales>, 4> gates;
  /// The cell state's scale is 2^cell_power.
  int cell_power = 0;
  /// 2^-15.
  Multiplier kept_to_cell{1 << 30, -14};
  Multiplier admitted_to_cell;
  Clamp<std::int64_t> cell_limit{};
  SigmoidInput cell_to_tanh;
  Multiplier to_hidden;
  /// For a projection.
  Multiplier projected_to_state;
  Clamp<std::int64_t> state_limit{};
};
ResolvedLstm resolve_lstm(Op op);
/// The stored values within `cell_clip` or `proj_clip`. To LiteRT, a clip of less than one step means none.
Clamp<std::int64_t> clip_in_steps(float clip, float scale, DType dtype);

/// The int8 SVDF, whose state and time weights are both int8 or both int16. The runtimes ignore its activation.
/// The whole state moves down one place, and then, with `x` the input's steps and `sat` saturating to the type:
///
///   each filter's last entry = sat(to_state(features x)) + state_zero_point, wrapping around
///   output = sat(to_output(bias + sum of time * (state - state_zero_point)) + output_zero_point)
struct ResolvedSvdf {
  enum Input : std::uint8_t { FeatureWeights = 1, TimeWeights, Bias, State };

  std::int32_t input_zero_point = 0;
  std::int32_t state_zero_point = 0;
  std::int32_t output_zero_point = 0;
  Multiplier to_state;
  Multiplier to_output;
};
ResolvedSvdf resolve_svdf(Op op);

}  // namespace tflpipe
