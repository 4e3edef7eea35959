#pragma once

#include <vector>

#include "ops/recurrence.h"

namespace tflpipe::onnx {

enum Gate : std::uint8_t { InputGate, ForgetGate, CellGate, OutputGate };

/// The indices of the inputs of one direction of an LSTM. `absent` is past the last of any.
struct LstmOperands {
  static constexpr int absent = 64;

  /// Those of one gate.
  struct OfGate {
    int weights;
    int recurrent_weights;
    int peephole;
    int bias;
    int gains;
  };

  explicit LstmOperands(const Recurrence& recurrence) {
    const bool both_ways = recurrence.op.is(OpCode::BidirectionalSequenceLstm);
    const int first = recurrence.backwards ? 18 : 1;
    for (const int gate : {InputGate, ForgetGate, CellGate, OutputGate}) {
      const int peephole = gate == CellGate ? absent : first + 8 + std::min(gate, 2);
      gates.push_back({first + gate, first + 4 + gate, peephole, first + 11 + gate, both_ways ? absent : 20 + gate});
    }
    projection = first + 15;
    projection_bias = first + 16;
    if (both_ways) state = recurrence.backwards ? 37 : 35;
    cell = state + 1;
    first_gate = recurrence.op.input(first) ? InputGate : ForgetGate;
    const Shape& recurrent = recurrence.op.input(gates[ForgetGate].recurrent_weights).shape();
    cells = recurrent[0];
    units = recurrent[1];
  }

  std::vector<OfGate> gates;
  /// An LSTM with no input gate admits as much as it forgets.
  int first_gate = InputGate;
  int projection = absent;
  int projection_bias = absent;
  int state = 18;
  int cell = absent;
  /// The widths of the cell and of the state.
  std::int64_t cells = 0;
  std::int64_t units = 0;
};

}  // namespace tflpipe::onnx
