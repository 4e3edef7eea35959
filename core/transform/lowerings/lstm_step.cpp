#include "transform/lowerings/lstm_step.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "transform/lowerings/lowering.h"

namespace tflpipe::targets {
namespace {

/// The order in which the gates are joined: those with a sigmoid come first.
constexpr std::array joined_gates{InputGate, ForgetGate, OutputGate, CellGate};

constexpr float gate_scale = 0x1p-12F;
constexpr float activated_scale = 0x1p-15F;

bool is_constant_of(Tensor tensor, DType dtype) {
  return tensor.is_constant() && tensor.dtype() == dtype && !tensor.block_quantization() &&
         (dtype != DType::Int8 ||
          (tensor.quantization().scales.size() == 1 && tensor.quantization().zero_point() == 0));
}

}  // namespace

bool LstmStep::can_spell(Op lstm) {
  const DType dtype = lstm.input(0).dtype();
  const bool is_real = dtype == DType::Float32;
  const Activation activation = lstm.get(attr::activation);
  if (activation != Activation::Tanh && !(is_real && (activation == Activation::None || as_operator(activation))))
    return false;
  if ((!is_real && dtype != DType::Int8 && dtype != DType::Int16) || lstm.output().shape().rank() != 3 ||
      lstm.output().shape().element_count() == 0 || lstm.get(attr::diagonal_recurrent_tensors)) {
    return false;
  }
  const LstmInputs at(lstm);
  const int hidden_state = at.output_state();
  const int cell_state = at.cell_state();
  const DType bias_type = is_real ? dtype : dtype == DType::Int8 ? DType::Int32 : DType::Int64;
  for (int index = 1; index < std::max(lstm.input_count(), cell_state + 1); ++index) {
    const Tensor input = lstm.input(index);
    bool is_plain = !input;
    if (index <= at.recurrent_weights(OutputGate)) is_plain = is_constant_of(input, is_real ? dtype : DType::Int8);
    else if (index >= at.bias(InputGate) && index <= at.bias(OutputGate)) is_plain = is_constant_of(input, bias_type);
    else if (index == hidden_state || index == cell_state)
      is_plain = input && input.is_variable() && input.use_count() == 1;
    if (!is_plain) return false;
  }
  const auto has_scale = [&](int index) { return lstm.input(index).type().is_quantized(); };
  return is_real || (has_scale(0) && has_scale(hidden_state) && has_scale(cell_state) &&
                     lstm.input(cell_state).dtype() == DType::Int16 && lstm.input(hidden_state).dtype() == dtype);
}

LstmStep::LstmStep(Op lstm, const Builder& builder)
    : lstm_(lstm),
      at_(lstm),
      builder_(builder),
      is_integer_(lstm.input(0).dtype() != DType::Float32),
      batch_(lstm.output().shape()[lstm.get(attr::time_major) ? 1 : 0]),
      cells_(lstm.output().shape()[2]) {}

TensorType LstmStep::type(const Shape& shape, float scale) const {
  return is_integer_ ? TensorType{DType::Int16, shape, Quantization::per_tensor(scale, 0)}
                     : TensorType{DType::Float32, shape};
}

TensorType LstmStep::hidden_type() const {
  return type({batch_, cells_}, lstm_.input(at_.output_state()).quantization().scale());
}

TensorType LstmStep::cell_type() const {
  return type({batch_, cells_}, lstm_.input(at_.cell_state()).quantization().scale());
}

// A convolution, since only that has a scale for each gate, and 32-bit sums of int16 data, in every kernel library.
Tensor LstmStep::gate_sums(Tensor data, bool is_recurrent) const {
  const DType bias_type = lstm_.input(at_.bias(InputGate)).dtype();
  std::vector<Array> weights;
  std::vector<Array> offsets;
  Quantization of_weights;
  for (const Gate gate : joined_gates) {
    const Tensor matrix = lstm_.input(is_recurrent ? at_.recurrent_weights(gate) : at_.weights(gate));
    weights.push_back(matrix.value().reshaped({cells_, 1, 1, matrix.shape()[1]}));
    offsets.push_back(is_recurrent ? Array::zeros(bias_type, {cells_})
                                   : lstm_.input(at_.bias(gate)).value().reshaped({cells_}));
    if (is_integer_) of_weights.scales.insert(of_weights.scales.end(), cells_, matrix.quantization().scale());
  }
  of_weights.zero_points.resize(of_weights.scales.size());
  Quantization of_bias = of_weights;
  for (float& scale : of_bias.scales) scale *= data.quantization().scale();

  Attributes attributes = Attributes().set(attr::padding, Padding::Valid);
  if (bias_type == DType::Int32) attributes.set(attr::quantized_bias_type, bias_type);
  const std::vector<Tensor> inputs{builder_.reshape(data, {1, 1, batch_, weights.front().shape()[3]}),
                                   builder_.constant(Array::concatenated(weights, 0), of_weights),
                                   builder_.constant(Array::concatenated(offsets, 0), of_bias)};
  return builder_.op(OpCode::Conv2D, inputs, attributes, type({1, 1, batch_, 4 * cells_}, gate_scale));
}

Tensor LstmStep::activated(Tensor x) const {
  const Activation activation = lstm_.get(attr::activation);
  if (activation == Activation::None) return x;
  return builder_.op(as_operator(activation).value_or(OpCode::Tanh), {x}, {}, type(x.shape(), activated_scale));
}

Tensor LstmStep::sum(Tensor a, Tensor b) const {
  return builder_.op(OpCode::Add, {a, b}, Attributes().set(attr::pot_scale_int16, false));
}

Tensor LstmStep::clipped(Tensor cell) const {
  float limit = lstm_.get(attr::cell_clip);
  if (!(limit > 0)) return cell;
  if (is_integer_) limit = std::trunc(std::min(limit / cell.quantization().scale(), 32767.0F));
  const auto bound = [&](float value) {
    return builder_.constant(Array::from_floats(cell.dtype(), {}, {&value, 1}), cell.quantization());
  };
  return builder_.op(OpCode::Maximum, {builder_.op(OpCode::Minimum, {cell, bound(limit)}), bound(-limit)});
}

LstmStep::Values LstmStep::run(Tensor input, Tensor hidden, Tensor cell) const {
  const bool is_narrow = input.dtype() == DType::Int8;
  if (is_narrow) input = widened(builder_, input);
  const Tensor from_input = gate_sums(input, false);
  const Tensor sums = builder_.reshape(sum(from_input, gate_sums(hidden, true)), {batch_, 4 * cells_});
  const Tensor sigmoids = builder_.op(OpCode::Logistic, {builder_.slice(sums, 1, 0, 3 * cells_)}, {},
                                      type({batch_, 3 * cells_}, activated_scale));
  const std::vector<Tensor> parts =
      builder_.op_with_results(OpCode::Split, {builder_.index(1), sigmoids}, Attributes().set(attr::num_splits, 3), 3);
  const Tensor candidate = activated(builder_.slice(sums, 1, 3 * cells_, cells_));

  const Tensor admitted = builder_.op(OpCode::Mul, {parts[0], candidate}, {}, cell_type());
  cell = clipped(sum(admitted, builder_.op(OpCode::Mul, {parts[1], cell}, {}, cell_type())));
  hidden = builder_.op(OpCode::Mul, {parts[2], activated(cell)}, {}, hidden_type());
  Tensor output = hidden;
  if (is_narrow) {
    output =
        builder_.op(OpCode::Quantize, {hidden}, {}, lstm_.input(at_.output_state()).type().with_shape(hidden.shape()));
    hidden = widened(builder_, output);
  }
  // The kernel copies the bytes of the state to its result, whatever scale that has.
  const TensorType result = lstm_.output().type().with_shape(output.shape());
  if (!result.same_encoding(output.type()))
    output = builder_.op(OpCode::Reshape, {output, builder_.ints(result.shape.sizes())}, {}, result);
  return {output, hidden, cell};
}

}  // namespace tflpipe::targets
