#include "integer/lstm.h"

#include <cmath>

namespace tflpipe::quantizer {
namespace {

constexpr int gates = 4;
constexpr int first_input_weights = 1;
constexpr int first_recurrent_weights = 5;
constexpr int first_peephole = 9;
constexpr int first_bias = 12;
constexpr int projection = 16;
constexpr int output_state = 18;
constexpr int cell_state = 19;
constexpr int first_layer_norm = 20;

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
  for (int gate = 0; gate < gates; ++gate) {
    for (const int first : {first_input_weights, first_recurrent_weights, first_bias}) {
      const Tensor operand = lstm.input(first + gate);
      if (!operand.is_constant() || !is_float32(operand)) return "it needs constant weights for all four gates";
    }
  }
  if (lstm.input(first_peephole + 1) || lstm.input(projection) || lstm.input(first_layer_norm + 1)) {
    return "peepholes, projection and layer normalisation stay in float";
  }
  if (lstm.get(attr::activation) != Activation::Tanh) return "the integer kernel's activation is always tanh";
  for (const int index : {output_state, cell_state}) {
    if (!lstm.input(index) || !lstm.input(index).is_variable() || lstm.input(index).use_count() > 1) {
      return "its state is not its own";
    }
  }
  return std::nullopt;
}

void quantize_lstm_operands(Op lstm, Encoding input, Encoding output, WeightCache& cache) {
  for (int gate = 0; gate < gates; ++gate) {
    const Tensor bias = lstm.input(first_bias + gate);
    const std::vector<float> biases = bias.value().to_floats();
    for (const int first : {first_input_weights, first_recurrent_weights}) {
      const Tensor weights = lstm.input(first + gate);
      Quantization quantization = symmetric_quantization(weights.value(), DType::Int8, std::nullopt);
      if (first == first_input_weights) {
        make_room_for_bias(quantization, biases, input);
        lstm.set_input(first_bias + gate, add_integer_bias(bias, biases, input, quantization));
      }
      lstm.set_input(first + gate, cache.quantized(weights, DType::Int8, quantization));
    }
  }
  replace_state(lstm, output_state, output);
  replace_state(lstm, cell_state, cell_encoding(lstm));

  // The runtimes know an integer LSTM by its five intermediates, though only the last, the hidden state, is read.
  std::vector<Tensor> intermediates(gates);
  for (Tensor& gate : intermediates) gate = lstm.graph().add_tensor({DType::Float32, {0}});
  intermediates.push_back(lstm.graph().add_tensor(output.type({0})));
  lstm.set_intermediates(intermediates);
  lstm.set(attr::asymmetric_quantize_inputs, false);
}

}  // namespace tflpipe::quantizer
