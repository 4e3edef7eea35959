#include "integer/lstm.h"

#include <cmath>
#include "ops/resolved/recurrent.h"

namespace tflpipe::quantizer {
namespace {

/// The kernel takes a power of two. The cell is read through a tanh, so only its sums need more than a few units.
Encoding cell_encoding(Op lstm) {
  const float clip = lstm.get(attr::cell_clip);
  return {DType::Int16, std::ldexp(1.0F, clip > 0 && clip <= 16 ? -11 : -10), 0};
}

void replace_state(Op lstm, int index, Encoding encoding) {
  const Tensor state = lstm.input(index);
  lstm.set_input(
      index, lstm.graph().add_variable(encoding.type(state.shape()), derived_name(state, to_string(encoding.dtype))));
}

}  // namespace

std::optional<std::string> lstm_obstacle(Op lstm) {
  const LstmInputs at(lstm);
  for (const Gate gate : all_gates) {
    for (const int index : {at.weights(gate), at.recurrent_weights(gate), at.bias(gate)}) {
      const Tensor operand = lstm.input(index);
      if (!operand.is_constant() || !is_float32(operand)) return "it needs constant weights for all four gates";
    }
  }
  if (lstm.input(at.peephole(ForgetGate)) || lstm.input(at.projection()) || lstm.input(at.normalization(ForgetGate))) {
    return "peepholes, projection and layer normalisation stay in float";
  }
  if (lstm.get(attr::activation) != Activation::Tanh) return "the integer kernel's activation is always tanh";
  for (const int index : {at.output_state(), at.cell_state()}) {
    if (!lstm.input(index) || !lstm.input(index).is_variable() || lstm.input(index).use_count() > 1) {
      return "its state is not its own";
    }
  }
  return std::nullopt;
}

void quantize_lstm_operands(Op lstm, Encoding input, Encoding output, WeightCache& cache) {
  const LstmInputs at(lstm);
  for (const Gate gate : all_gates) {
    const Tensor bias = lstm.input(at.bias(gate));
    const std::vector<float> biases = bias.value().to_floats();
    for (const int index : {at.weights(gate), at.recurrent_weights(gate)}) {
      const Tensor weights = lstm.input(index);
      Quantization quantization = symmetric_quantization(weights.value(), DType::Int8, std::nullopt);
      if (index == at.weights(gate)) {
        make_room_for_bias(quantization, biases, input);
        lstm.set_input(at.bias(gate), add_integer_bias(bias, biases, input, quantization));
      }
      lstm.set_input(index, cache.quantized(weights, DType::Int8, quantization));
    }
  }
  replace_state(lstm, at.output_state(), output);
  replace_state(lstm, at.cell_state(), cell_encoding(lstm));

  // The runtimes know an integer LSTM by its five intermediates, though only the last, the hidden state, is read.
  std::vector<Tensor> intermediates(all_gates.size());
  for (Tensor& gate : intermediates) gate = lstm.graph().add_tensor({DType::Float32, {0}});
  intermediates.push_back(lstm.graph().add_tensor(output.type({0})));
  lstm.set_intermediates(intermediates);
  lstm.set(attr::asymmetric_quantize_inputs, false);
}

}  // namespace tflpipe::quantizer
