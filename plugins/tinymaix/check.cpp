#include "check.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "int8.h"
#include "ops/definition.h"
#include "runtime.h"
#include "targets/operands.h"
#include "targets/source.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"
#include "tflpipe/product_check.h"
#include "translate.h"

namespace tflpipe::tinymaix {
namespace {

/// A convolution makes up for the half step that a mean before it has lost, and the model does not.
double steps_made_up(Op convolution) {
  Op source = convolution.input(0).producer();
  while (has_trait(source, Trait::Reshapes) || source.is(OpCode::Pad)) source = source.input(0).producer();
  if (!source.is(OpCode::Mean)) return 0;
  const int channel_axis = weight_layout(convolution.code())->output_channel_axis;
  const Array weights = lowering::constant_behind(convolution.input(1)).real_value();
  double largest = 0;
  for (std::int64_t channel = 0; channel < weights.shape()[channel_axis]; ++channel) {
    const std::vector<float> row = weights.gathered(channel_axis, {&channel, 1}).to_floats();
    largest = std::max(largest, std::abs(std::reduce(row.begin(), row.end(), 0.0)));
  }
  return 0.5 * largest * convolution.input(0).quantization().scale() / convolution.output().quantization().scale();
}

/// Each layer cuts off a fraction of a step. A sum or mean does that at its operands' scale, and is then rescaled.
Leeway int8_leeway(Op op, const Format& format) {
  if (has_trait(op, Trait::Reshapes)) return {};
  double inherited = 0;
  const auto ratio = [&](int index) {
    return op.input(index).quantization().scale() / op.output().quantization().scale();
  };
  if (op.is(OpCode::Mean)) inherited = 1.5 * ratio(0);
  else if (has_property(op, Property::AddsOperands)) inherited = 2 * (ratio(0) + ratio(1));
  else if (weight_layout(op.code())) inherited = steps_made_up(op);
  // TM_FASTSCALE's divisors may be off by 1 in 128.
  inherited += format.fast_scale ? 2 : 0;
  // The bias makes up for the half step that is usual around the zero point. On the other side of 0 it adds to it.
  const double made_up = std::abs(truncation_error(static_cast<int>(op.output().quantization().zero_point())));
  return {.steps = 2 + std::ceil(inherited), .mean_steps = 0.55 + made_up + inherited};
}

// Weights and results are rounded to the type. Those of one byte keep two or three bits, and have no zero.
Leeway leeway_in(const Format& format, Tensor result) {
  switch (format.type) {
    case ElementType::Int8: return result.type().is_quantized() ? int8_leeway(result.producer(), format) : Leeway{};
    case ElementType::Fp16: return {.relative = 0x1p-6, .largest = 0x1p15F};
    case ElementType::Fp8E4M3: return {.relative = 2, .largest = 0x1p6F};
    case ElementType::Fp8E5M2: return {.relative = 2, .largest = 0x1p16F};
    // LiteRT rounds the data of a layer with int8 weights to 8 bits, and the file does not.
    default: return {.relative = targets::is_hybrid(result.producer()) ? 0.25 : 0};
  }
}

Array as_tensor(const Runtime::Numbers& numbers, Tensor tensor, DType dtype) {
  if (std::ssize(numbers) != tensor.shape().element_count())
    throw ModelError("no layer has the size of " + describe(tensor));
  return Array::from_floats(dtype, tensor.shape().fixed(), numbers);
}

}  // namespace

void check_tmdl(PassContext& context, const std::string& file, const Network& network) {
  const Graph graph = context.model().main();
  const Tensor input = graph.inputs().front();
  const Tensor output = graph.outputs().front();
  const Tensor prepared = Interface::of(graph).input;
  std::map<int, std::size_t> layer_of_value;
  for (std::size_t index = 0; const TmdlLayer& layer : network.layers)
    layer_of_value.emplace(layer.output.value, index++);
  std::vector<Tensor> inner;
  std::vector<std::size_t> layers;
  for (const auto& [result, value] : network.results) {
    if (value == 0 || !graph.tensor(result.id())) continue;
    inner.push_back(graph.tensor(result.id()));
    layers.push_back(layer_of_value.at(value));
  }
  if (prepared != input) inner.push_back(prepared);

  const auto run = [&](Calls calls) {
    const Runtime runtime(file, {network.format.big_endian, network.format.fast_scale});
    for (std::vector<Array>& values : calls) {
      Runtime::Numbers given = values[0].to_floats();
      if (input.dtype() == DType::Float32) given = runtime.preprocess(given);
      else if (input.dtype() == DType::UInt8) std::ranges::for_each(given, [](float& byte) { byte -= 128; });
      const std::vector<Runtime::Numbers> results = runtime.run(given);
      values = {quantize(as_tensor(results.back(), output, DType::Float32), output.dtype(), output.quantization())};
      for (std::size_t index = 0; index < inner.size(); ++index)
        values.push_back(
            as_tensor(index < layers.size() ? results.at(layers[index]) : given, inner[index], inner[index].dtype()));
    }
    return calls;
  };
  context.check_product({.product = ".tmdl",
                         .method = "read back and run with TinyMaix's arithmetic",
                         .run = run,
                         .inner = inner,
                         .leeway = [&](Tensor tensor) { return leeway_in(network.format, tensor); }});
}

}  // namespace tflpipe::tinymaix
