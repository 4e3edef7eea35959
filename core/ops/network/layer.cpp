#include "ops/network/layer.h"

#include <fmt/core.h>

#include <algorithm>

#include "ops/operand_error.h"

namespace tflpipe::network {
namespace {

constexpr std::size_t vector_lanes = 8;

bool is_narrow_integer(DType dtype) { return is_integer(dtype) && bit_width(dtype) <= 8; }

bool is_dense(Op op) { return op.is_any({OpCode::FullyConnected, OpCode::BatchMatMul}); }

InputRounding rounding_of(Op op, Tensor weights) {
  if (is_float(weights.dtype()) || is_dense(op)) return input_rounding(op, weights);
  const std::vector<float>& scales = weights.quantization().scales;
  const bool has_one_scale = std::ranges::adjacent_find(scales, std::not_equal_to<>()) == scales.end();
  const Shape& data = op.input(0).shape();
  const bool is_plain = op.is(OpCode::Conv2D) && data.rank() == 4 && data[3] == weights.shape()[-1];
  return is_plain && has_one_scale ? InputRounding::Symmetric : InputRounding::Asymmetric;
}

DType integer_sum_type(Op op, DType data, Tensor bias) {
  if (data != DType::Int16) return DType::Int32;
  if (op.is(OpCode::DepthwiseConv2D)) return DType::Int64;
  return (bias ? bias.dtype() : op.get(attr::quantized_bias_type)) == DType::Int32 ? DType::Int32 : DType::Int64;
}

}  // namespace

Layer::Layer(Op op, const WeightLayout& layout) : layout_(layout), weights_(required_input(op, layout.weights)) {
  const DType data = required_input(op, layout.data).dtype();
  const DType output = required_output(op).dtype();
  const Tensor bias = op.input(layout.bias);
  if (op.is(OpCode::BatchMatMul) && data == DType::Int8 && output == DType::Int32)
    throw NoKernelError("the evaluator has no kernel for a product with an int32 result");
  if (is_integer(weights_.dtype()) && weights_.quantization().empty() && !weights_.block_quantization()) {
    throw OperandError(fmt::format("{} has no scale", describe(weights_)));
  }
  if (data == DType::Float32) {
    const bool weights_fit = weights_.dtype() == DType::Float32 || is_narrow_integer(weights_.dtype());
    require_types(op, weights_fit && output == data && (!bias || bias.dtype() == data));
    rounding_ = rounding_of(op, weights_);
    real_clamp_ = float_clamp(op.get(attr::activation));
    return;
  }
  if (weights_.block_quantization()) throw NoKernelError("the evaluator has no integer kernel for block scales");
  const bool data_fits = data == DType::Int8 || data == DType::UInt8 || data == DType::Int16;
  const bool is_16x16 = data == DType::Int16 && weights_.dtype() == data;
  const bool weights_fit =
      (is_narrow_integer(weights_.dtype()) || is_16x16) && (data == DType::UInt8) == (weights_.dtype() == DType::UInt8);
  const bool bias_fits = !bias || bias.dtype() == DType::Int32 || (data == DType::Int16 && is_integer(bias.dtype()));
  const bool output_fits = output == data || (output == DType::Int16 && op.is(OpCode::FullyConnected));
  require_types(op, data_fits && weights_fit && bias_fits && output_fits);
  sum_type_ = integer_sum_type(op, data, bias);
  prepare_integers(op);
}

void Layer::prepare_integers(Op op) {
  const Tensor data = op.input(layout_.data);
  const Tensor output = op.output();
  require_quantized(data);
  require_quantized(output);
  data_zero_point_ = static_cast<std::int32_t>(data.quantization().zero_point());
  for (const Tensor factor : {data, weights_}) {
    if (factor.dtype() == DType::Int16 && factor.quantization().zero_point() != 0) {
      const std::string message = fmt::format("{} is int16 with a zero point", describe(factor));
      // Only the runtimes' dense kernels can take one.
      if (is_dense(op)) throw NoKernelError(message);
      throw ModelError(message);
    }
  }
  output_zero_point_ = static_cast<std::int32_t>(output.quantization().zero_point());
  step_clamp_ = quantized_clamp(op.get(attr::activation), output.type());

  // The runtimes have two families of kernels. The older takes one scale, which it multiplies in float, and a zero
  // point. The other takes symmetric weights and works in double.
  const Quantization& weights = weights_.quantization();
  const bool is_older = weights_.dtype() == DType::UInt8 || (is_dense(op) && !weights.is_per_axis());
  if (is_older && weights.zero_point() != 0) {
    require_quantized(weights_);
    weight_zero_point_ = static_cast<std::int32_t>(weights.zero_point());
  }

  multipliers_.per_channel = weights.is_per_axis();
  const float data_scale = data.quantization().scale();
  for (std::size_t i = 0; i < (weights.is_per_axis() ? weights.scales.size() : vector_lanes); ++i) {
    const float scale = weights.scale(static_cast<std::int64_t>(i));
    const double product = is_older ? data_scale * scale : double{data_scale} * scale;
    const Multiplier multiplier = Multiplier::of(product / output.quantization().scale());
    multipliers_.fractions.push_back(multiplier.fraction);
    multipliers_.exponents.push_back(multiplier.exponent);
  }
}

}  // namespace tflpipe::network
