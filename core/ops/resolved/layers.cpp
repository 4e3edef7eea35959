#include "ops/resolved/layers.h"

#include <fmt/core.h>

#include <algorithm>

#include "ops/network/factors.h"
#include "ops/network/operands.h"
#include "ops/operand_error.h"

namespace tflpipe {
namespace network {
namespace {

bool is_narrow_integer(DType dtype) { return is_integer(dtype) && bit_width(dtype) <= 8; }

bool is_dense(Op op) { return op.is_any({OpCode::FullyConnected, OpCode::BatchMatMul}); }

DType integer_sum_type(Op op, DType data, Tensor bias) {
  if (data != DType::Int16) return DType::Int32;
  if (op.is(OpCode::DepthwiseConv2D)) return DType::Int64;
  return (bias ? bias.dtype() : op.get(attr::quantized_bias_type)) == DType::Int32 ? DType::Int32 : DType::Int64;
}

void resolve_integers(Op op, ResolvedLayer& layer) {
  const Tensor data = op.input(layer.layout.data);
  const Tensor weights = op.input(layer.layout.weights);
  const Tensor output = op.output();
  require_quantized(data);
  require_quantized(output);
  layer.data_zero_point = static_cast<std::int32_t>(data.quantization().zero_point());
  for (const Tensor factor : {data, weights}) {
    if (factor.dtype() == DType::Int16 && factor.quantization().zero_point() != 0) {
      const std::string message = fmt::format("{} is int16 with a zero point", describe(factor));
      // Only the runtimes' dense kernels can take one.
      if (is_dense(op)) throw NoKernelError(message);
      throw ModelError(message);
    }
  }
  layer.output.zero_point = static_cast<std::int32_t>(output.quantization().zero_point());
  layer.output.clamp = quantized_clamp(op.get(attr::activation), output.type());

  // The runtimes have two families of kernels. The older takes one scale, which it multiplies in float, and a zero
  // point. The other takes symmetric weights and works in double.
  const Quantization& quantization = weights.quantization();
  const bool is_older = weights.dtype() == DType::UInt8 || (is_dense(op) && !quantization.is_per_axis());
  if (is_older && quantization.zero_point() != 0) {
    require_quantized(weights);
    layer.weight_zero_point = static_cast<std::int32_t>(quantization.zero_point());
  }

  const float data_scale = data.quantization().scale();
  for (const float scale : quantization.scales) {
    const double product = is_older ? data_scale * scale : double{data_scale} * scale;
    layer.output.multipliers.push_back(Multiplier::of(product / output.quantization().scale()));
  }
}

}  // namespace
}  // namespace network

InputRounding input_rounding(Op op, Tensor weights) {
  if (is_float(weights.dtype())) return InputRounding::None;
  bool is_asymmetric = op.get(attr::asymmetric_quantize_inputs) || weights.block_quantization();
  if (weight_layout(op.code()) && !network::is_dense(op)) {
    // Convolutions have no such option. Only the kernel for one group and one scale is symmetric.
    const std::vector<float>& scales = weights.quantization().scales;
    const bool has_one_scale = std::ranges::adjacent_find(scales, std::not_equal_to<>()) == scales.end();
    const Shape& data = op.input(0).shape();
    is_asymmetric = !(has_one_scale && op.is(OpCode::Conv2D) && data.rank() == 4 && data[3] == weights.shape()[-1]);
  }
  return is_asymmetric ? InputRounding::Asymmetric : InputRounding::Symmetric;
}

ResolvedLayer resolve_layer(Op op) {
  using namespace network;
  ResolvedLayer layer;
  layer.layout = weight_layout(op.code()).value_or(WeightLayout{});
  const Tensor weights = required_input(op, layer.layout.weights);
  const DType data = required_input(op, layer.layout.data).dtype();
  const DType output = required_output(op).dtype();
  const Tensor bias = op.input(layer.layout.bias);
  if (op.is(OpCode::BatchMatMul) && data == DType::Int8 && output == DType::Int32)
    throw NoKernelError("the evaluator has no kernel for a product with an int32 result");
  if (is_integer(weights.dtype()) && weights.quantization().empty() && !weights.block_quantization()) {
    throw OperandError(fmt::format("{} has no scale", describe(weights)));
  }
  if (data == DType::Float32) {
    const bool weights_fit = weights.dtype() == DType::Float32 || is_narrow_integer(weights.dtype());
    require_types(op, weights_fit && output == data && (!bias || bias.dtype() == data));
    layer.rounding = input_rounding(op, weights);
    layer.real_clamp = float_clamp(op.get(attr::activation));
    return layer;
  }
  if (weights.block_quantization()) throw NoKernelError("the evaluator has no integer kernel for block scales");
  const bool data_fits = data == DType::Int8 || data == DType::UInt8 || data == DType::Int16;
  const bool is_16x16 = data == DType::Int16 && weights.dtype() == data;
  const bool weights_fit =
      (is_narrow_integer(weights.dtype()) || is_16x16) && (data == DType::UInt8) == (weights.dtype() == DType::UInt8);
  const bool bias_fits = !bias || bias.dtype() == DType::Int32 || (data == DType::Int16 && is_integer(bias.dtype()));
  const bool output_fits = output == data || (output == DType::Int16 && op.is(OpCode::FullyConnected));
  require_types(op, data_fits && weights_fit && bias_fits && output_fits);
  layer.sum_type = integer_sum_type(op, data, bias);
  resolve_integers(op, layer);
  return layer;
}

}  // namespace tflpipe
