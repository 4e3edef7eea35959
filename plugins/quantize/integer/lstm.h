#pragma once

#include <optional>
#include <string>

#include "integer/weighted.h"

namespace tflpipe::quantizer {

/// Why a UNIDIRECTIONAL_SEQUENCE_LSTM has no int8 form that both LiteRT and TFLite Micro run; nothing if it has.
std::optional<std::string> lstm_obstacle(Op lstm);

/// Gives it int8 weights, int32 biases, an int8 output state and an int16 cell state.
void quantize_lstm_operands(Op lstm, Encoding input, Encoding output, WeightCache& cache);

}  // namespace tflpipe::quantizer
