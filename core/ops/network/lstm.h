#pragma once

#include "ops/network/recurrent.h"
#include "ops/resolved/recurrent.h"

namespace tflpipe::network {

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
