// Operators in other element types, or at other scales.

#include <numeric>

#include "targets/operands.h"
#include "tflpipe/error.h"
#include "tflpipe/eval.h"
#include "transform/lowerings/lowering.h"

namespace tflpipe::targets {
namespace {

Tensor in_float(const Builder& builder, Tensor x) {
  if (x.is_constant()) return builder.constant(x.real_value());
  return builder.op(OpCode::Dequantize, {x}, {}, {DType::Float32, x.shape()});
}

Values requantize_through_float(Op op, const Builder& builder, const Limits&) {
  if (!op.input(0).type().is_quantized()) return {};
  return builder.copy(op, {in_float(builder, op.input(0))}).outputs();
}

// uint8 is int8 with 128 added to each value and to the zero point.
Values quantize_through_int8(Op op, const Builder& builder, const Limits&) {
  const TensorType& result = op.output().type();
  if (result.dtype != DType::UInt8 || op.input(0).dtype() == DType::Int8 || result.quantization.scales.size() != 1)
    return {};
  const TensorType shifted{
      DType::Int8, result.shape,
      Quantization::per_tensor(result.quantization.scale(), result.quantization.zero_point() - 128)};
  return builder.copy(op, {builder.op(OpCode::Quantize, {op.input(0)}, {}, shifted)}).outputs();
}

// c a + (1 - c) b. Not for floats, where the arm that is not chosen may be infinite.
Values select_as_arithmetic(Op op, const Builder& builder, const Limits&) {
  const TensorType& result = op.output().type();
  if (result.dtype != DType::Int32 || result.is_quantized()) return {};
  const Tensor first = builder.op(OpCode::Cast, {op.input(0)}, {}, {DType::Int32, op.input(0).shape()});
  const Tensor second = builder.op(OpCode::Sub, {builder.index(1), first});
  const Tensor from_first = builder.op(OpCode::Mul, {first, op.input(1)});
  return {builder.op(OpCode::Add, {from_first, builder.op(OpCode::Mul, {second, op.input(2)})})};
}

// Keras reads the mask of a recurrent layer with such a GATHER.
Values gather_flags_as_floats(Op op, const Builder& builder, const Limits&) {
  const Tensor flags = op.input(0);
  if (flags.dtype() != DType::Bool) return {};
  const Tensor numbers = builder.op(OpCode::Cast, {flags}, {}, {DType::Float32, flags.shape()});
  const Tensor picked =
      builder.op(op.code(), {numbers, op.input(1)}, op.attributes(), {DType::Float32, op.output().shape()});
  return {builder.op(OpCode::NotEqual, {picked, builder.scalar(0)}, {}, op.output().type())};
}

Values requantize_inputs(Op op, const Builder& builder, const Limits&) {
  const TensorType& result = op.output().type();
  std::vector<Tensor> inputs = op.inputs();
  for (Tensor& input : inputs) {
    if (!result.is_quantized() || input.type().same_encoding(result)) continue;
    input = builder.op(OpCode::Quantize, {input}, {}, result.with_shape(input.shape()));
  }
  return inputs == op.inputs() ? Values() : builder.copy(op, inputs).outputs();
}

Values exact_output_scale(Op op, const Builder& builder, const Limits&) {
  const auto required = required_output_quantization(op);
  const TensorType& result = op.output().type();
  if (!required || !is_nearly(result.quantization, *required) || result.quantization.scale() == required->scale())
    return {};
  const Tensor exact = builder.op(op.code(), op.inputs(), op.attributes(), {result.dtype, result.shape, *required});
  return {builder.op(OpCode::Quantize, {exact}, {}, result)};
}

Values widen_input(Op op, const Builder& builder, const Limits&) {
  std::vector<Tensor> inputs = op.inputs();
  const TensorType& data = inputs[0].type();
  if (data.dtype != DType::Int8 || !data.is_quantized() || op.output().dtype() != DType::Int16 ||
      op.output().quantization().zero_point() != 0) {
    return {};
  }
  inputs[0] = widened(builder, inputs[0]);
  return builder.copy(op, inputs, Attributes(op.attributes()).set(attr::quantized_bias_type, DType::Int32)).outputs();
}

// Kernels scale a 64-bit sum with a shorter multiplier than a 32-bit one.
Values widen_bias(Op op, const Builder& builder, const Limits&) {
  const int index = weight_layout(op.code())->bias;
  std::vector<Tensor> inputs = op.inputs();
  const Tensor bias = op.input(index);
  if (activations_of(op).dtype() != DType::Int16 || !bias.is_constant() || bias.dtype() != DType::Int32) return {};
  inputs[index] =
      builder.constant(Array::from_ints(DType::Int64, bias.shape(), bias.value().to_ints()), bias.quantization());
  return builder.copy(op, inputs, Attributes(op.attributes()).set(attr::quantized_bias_type, DType::Float32)).outputs();
}

// A function of one int8 value is a table of 256, so this is exact whatever the function.
Values look_up_table(Op op, const Builder& builder, const Limits&) {
  const Tensor x = op.input(0);
  if (!has_trait(op, Trait::Elementwise) || op.input_count() != 1 || x.dtype() != DType::Int8 ||
      op.output().dtype() != DType::Int8 || op.is(OpCode::Cast) || x.quantization().is_per_axis()) {
    return {};
  }
  std::vector<std::int64_t> every(256);
  std::iota(every.begin(), every.end(), -128);
  const Tensor domain = builder.constant(Array::from_ints(DType::Int8, {256}, every), x.quantization());
  const Op sample = builder.copy(op, {domain});
  Array table;
  try {
    table = evaluate(sample).front();
  } catch (const ModelError&) {
    return {};
  }
  builder.graph().remove(sample);
  const Tensor stored = builder.op(OpCode::Cast, {x}, {}, {DType::Int32, x.shape()});
  const Tensor index = builder.op(OpCode::Add, {stored, builder.index(128)});
  return {
      builder.op(OpCode::Gather, {builder.constant(table, op.output().quantization()), index}, {}, op.output().type())};
}

// A whole network of layers is better converted by `quantize`, and of uint8 operators by `uint8-to-int8`.
Values compute_in_float(Op op, const Builder& builder, const Limits& limits) {
  const Tensor activations = activations_of(op);
  if (!activations || !activations.type().is_quantized() || weights_of(op) || op.has_effects() || has_free_types(op))
    return {};
  for (const TypePattern& pattern : limits.types) {
    if (activations.dtype() == DType::UInt8 && pattern.activations == DType::Int8) return {};
  }
  std::vector<Tensor> inputs = op.inputs();
  for (const int index : data_inputs(op)) {
    if (inputs[index].type().is_quantized()) inputs[index] = in_float(builder, inputs[index]);
  }
  Values values = builder.copy(op, inputs).outputs();
  for (Tensor& value : values) {
    const TensorType type = value.type();
    if (!type.is_quantized()) continue;
    value.set_type({DType::Float32, type.shape});
    value = builder.op(OpCode::Quantize, {value}, {}, type);
  }
  return values;
}

}  // namespace

// By way of float32, which loses nothing, since LiteRT has no QUANTIZE from int8 to int16.
Tensor widened(const Builder& builder, Tensor narrow) {
  const TensorType wide{DType::Int16, narrow.shape(), Quantization::per_tensor(narrow.quantization().scale(), 0)};
  return builder.op(OpCode::Quantize, {in_float(builder, narrow)}, {}, wide);
}

std::vector<Lowering> type_lowerings() {
  using enum OpCode;
  return {
      {"requantize-through-float",
       "Spell a change of scale as DEQUANTIZE and QUANTIZE",
       {Quantize},
       requantize_through_float},
      {"quantize-through-int8", "Quantise to uint8 by way of int8", {Quantize}, quantize_through_int8},
      {"select-as-arithmetic",
       "Choose between int32 values by multiplying with the condition",
       {SelectV2},
       select_as_arithmetic},
      {"gather-flags-as-floats", "Gather booleans as zeros and ones", {Gather, GatherNd}, gather_flags_as_floats},
      {"requantize-inputs",
       "Bring the inputs of a CONCATENATION or RELU6 to its result's scale first",
       {Concatenation, Relu6},
       requantize_inputs},
      {"exact-output-scale",
       "Give a result the very scale of its kind, and then requantise it",
       {},
       exact_output_scale},
      {"widen-input", "Run an int8 FULLY_CONNECTED with an int16 result on int16 data", {FullyConnected}, widen_input},
      {"widen-bias", "Sum an int16 layer in 64 bits, with an int64 bias", weighted_codes(), widen_bias,
       Lowering::Needs::Nothing, true},
      {"look-up-table", "Spell a function of one int8 value as a GATHER from a table", {}, look_up_table},
      {"compute-in-float",
       "Run a quantised operator in float32, between DEQUANTIZE and QUANTIZE",
       {},
       compute_in_float,
       Lowering::Needs::Nothing,
       true},
  };
}

}  // namespace tflpipe::targets
