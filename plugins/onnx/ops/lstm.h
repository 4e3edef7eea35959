#pragma once

#include <vector>

#include "ops/recurrence.h"
#include "ops/resolved/recurrent.h"

namespace tflpipe::onnx {

/// The inputs of one direction of an LSTM, and what they show of it.
struct LstmOperands : LstmInputs {
  explicit LstmOperands(const Recurrence& recurrence)
      : LstmInputs(recurrence.op, recurrence.backwards),
        gates(std::span(all_gates).subspan(recurrence.op.input(weights(InputGate)) ? 0 : 1)),
        cells(recurrence.op.input(recurrent_weights(ForgetGate)).shape()[0]),
        units(recurrence.op.input(recurrent_weights(ForgetGate)).shape()[1]) {}

  /// Those that it has. An LSTM with no input gate admits as much as it forgets.
  std::span<const Gate> gates;
  /// The widths of the cell and of the state.
  std::int64_t cells;
  std::int64_t units;
};

}  // namespace tflpipe::onnx
