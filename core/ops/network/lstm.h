#pragma once

#include <array>

#include "ops/network/recurrent.h"

namespace tflpipe::network {

enum Gate : std::uint8_t { InputGate, ForgetGate, CellGate, OutputGate };
inline constexpr std::array all_gates{InputGate, ForgetGate, CellGate, OutputGate};

/// Where one direction of an LSTM has its inputs. Without weights for the input gate, that gate is one minus the
/// forget gate. Peepholes, the projection and layer normalisation are optional too.
class LstmInputs {
 public:
  LstmInputs(Op op, Direction direction)
      : first_(direction.backward ? 18 : 1), is_bidirectional_(op.is(OpCode::BidirectionalSequenceLstm)) {}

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

Kernel integer_lstm(Op op);

/// Runs `step(input, output_state, cell_state)` along each sequence; the output state after a step is its result.
template <class T, class Cell, class Step>
void run_lstm(const LstmInputs& at, bool time_major, Direction direction, Inputs inputs, Outputs outputs,
              const Step& step) {
  const Shape& recurrent = inputs[at.recurrent_weights(ForgetGate)].shape();
  const std::span<T> states = next_state<T>(inputs, outputs, at.output_state());
  const std::span<Cell> cells = next_state<Cell>(inputs, outputs, at.cell_state());
  for_each_step<T>(inputs[0], time_major, direction, recurrent[1], outputs,
                   [&](std::int64_t sequence, std::span<const T> input, std::span<T> output) {
                     const std::span<T> state = states.subspan(sequence * output.size(), output.size());
                     step(input, state, cells.subspan(sequence * recurrent[0], recurrent[0]));
                     std::ranges::copy(state, output.begin());
                   });
}

}  // namespace tflpipe::network
