#include "layers.h"

#include <algorithm>
#include <cmath>

#include "int8.h"
#include "targets/source.h"

namespace tflpipe::tinymaix {
namespace {

Operand with_dims(Operand operand, const Dims& dims) {
  operand.dims = dims;
  return operand;
}

/// Arithmetic on the stored numbers themselves is exact, so the runtime has nothing to cut off.
Operand raw(Operand operand) {
  operand.scale = 1;
  operand.zero_point = 0;
  return operand;
}

/// The same elements as an image of one channel, on which a 1x1 convolution is one multiplication an element.
Dims single_channel(const Dims& dims) {
  constexpr std::int64_t widest = 65535;
  std::int64_t width = std::min(dims.count(), widest);
  while (dims.count() % width != 0) --width;
  return {.height = dims.count() / width, .width = width};
}

// The runtime's 1x1 kernel can neither pad nor work depthwise. Its general one can, given a second tap of zero.
void add_zero_tap(TmdlLayer& layer) {
  std::vector<float> weights;
  for (const float weight : layer.weights) weights.insert(weights.end(), {weight, 0});
  layer.weights = std::move(weights);
  layer.horizontal.size = 2;
  layer.horizontal.pad_after += 1;
}

// A 1x1 convolution sees a mere list of pixels. If it takes them in the rows of the model's input or output, no layer
// is needed to reshape that.
void take_rows_of(const Dims& port, const Dims& own, TmdlLayer& layer) {
  const bool is_pointwise = layer.kind == LayerKind::Convolution && layer.taps() == 1 && layer.vertical.stride == 1 &&
                            layer.horizontal.stride == 1;
  if (!is_pointwise || port.channels != own.channels) return;
  layer.input.dims.height = layer.output.dims.height = port.height;
  layer.input.dims.width = layer.output.dims.width = port.width;
}

// These types have no infinity, so a larger number would be stored as a smaller one.
void require_fp8_range(const TmdlLayer& layer, ElementType type) {
  const double first_overflow = type == ElementType::Fp8E4M3 ? 0x1.fp6 : 0x1.ep16;
  const auto overflows = [&](double value) { return std::abs(value) >= first_overflow; };
  if (std::ranges::any_of(layer.weights, overflows) || std::ranges::any_of(layer.bias, overflows)) {
    lowering::refuse(runtime_name, layer.origin, "a weight or bias is too large for fp8");
  }
}

}  // namespace

Operand LayerList::append(TmdlLayer layer) {
  layer.output.value = static_cast<int>(network_.layers.size()) + 1;
  network_.layers.push_back(std::move(layer));
  return network_.layers.back().output;
}

Operand LayerList::weighted(TmdlLayer layer) {
  const Format& format = network_.format;
  Operand result = layer.output;
  if (format.is_fp8()) require_fp8_range(layer, format.type);
  if (layer.is_convolution()) {
    const bool padded = layer.vertical.is_padded() || layer.horizontal.is_padded();
    if (layer.taps() == 1 && (padded || layer.kind == LayerKind::Depthwise)) add_zero_tap(layer);

    if (format.is_int8()) {
      layer.scales.resize(layer.bias.size(), layer.scales.front());
      saturate(layer, format);
    }
  }
  result.value = append(std::move(layer)).value;
  return result;
}

Operand LayerList::affine(Op origin, const Operand& input, const Affine& map, const Operand& result) {
  const std::size_t channels = std::max(map.gains.size(), map.offsets.size());
  const Dims dims = channels == 1 ? single_channel(input.dims) : input.dims;
  TmdlLayer layer{.kind = channels == 1 ? LayerKind::Convolution : LayerKind::Depthwise,
                  .origin = origin,
                  .input = with_dims(input, dims),
                  .output = with_dims(result, dims),
                  .activation = map.activation,
                  .depth_multiplier = channels == 1 ? 0 : 1};
  for (std::size_t channel = 0; channel < channels; ++channel) {
    const float gain = map.gains[channel % map.gains.size()];
    const double offset = map.offsets[channel % map.offsets.size()];
    if (network_.format.is_int8()) {
      constexpr float weight = 127;
      const float scale = (gain == 0 ? result.scale / input.scale : std::abs(gain)) / weight;
      layer.scales.push_back(scale);
      layer.weights.push_back(std::round(gain / scale));
      layer.bias.push_back(offset / scale / input.scale);
    } else {
      layer.weights.push_back(gain);
      layer.bias.push_back(offset);
    }
  }
  return with_dims(weighted(std::move(layer)), result.dims);
}

Operand LayerList::add(Op origin, const Operand& first, const Operand& second, Activation activation,
                       const Operand& result) {
  const bool is_int8 = network_.format.is_int8();
  const Operand sum = append({.kind = LayerKind::Add,
                              .origin = origin,
                              .input = first,
                              .addend = second,
                              .output = is_int8 ? wide_sum(first, second, activation) : result});
  return is_int8 || activation != Activation::None ? affine(origin, sum, {.activation = activation}, result) : sum;
}

// The runtime cuts the mean to the input's steps whatever the output's are, and it cannot saturate.
Operand LayerList::mean(Op origin, const Operand& input, const Operand& result) {
  Operand mean = with_dims(input, {.rank = 1, .channels = input.dims.channels});
  mean.value = append({.kind = LayerKind::Mean, .origin = origin, .input = raw(input), .output = raw(mean)}).value;
  mean.error = truncation_error(input.zero_point);
  const bool has_encoding = mean.scale == result.scale && mean.zero_point == result.zero_point;
  return has_encoding ? with_dims(mean, result.dims) : affine(origin, mean, {}, result);
}

Operand LayerList::softmax(Op origin, Operand input, float beta, const Operand& result) {
  if (network_.format.is_int8()) input.scale *= beta;
  else if (beta != 1) input = affine(origin, input, {.gains = {beta}}, input);
  return append({.kind = LayerKind::Softmax, .origin = origin, .input = input, .output = result});
}

// max(a, b) = relu(a - b) + b. The first term has 256 values, so in int8 it is stored from -128 on.
Operand LayerList::pairwise_maximum(Op origin, const Operand& input, bool vertical, std::int64_t stride) {
  Operand result = input;
  std::int64_t& length = vertical ? result.dims.height : result.dims.width;
  length = ((length - 2) / stride) + 1;

  const auto combine = [&](float a, float b, Activation activation, int zero_point) {
    TmdlLayer layer{.kind = LayerKind::Depthwise,
                    .origin = origin,
                    .input = raw(input),
                    .output = {.dims = result.dims, .zero_point = zero_point},
                    .activation = activation,
                    .depth_multiplier = 1,
                    .scales = std::vector<float>(input.dims.channels, 1),
                    .bias = std::vector<double>(input.dims.channels)};
    (vertical ? layer.vertical : layer.horizontal) = {.size = 2, .stride = stride};
    for (std::int64_t channel = 0; channel < input.dims.channels; ++channel) {
      layer.weights.insert(layer.weights.end(), {a, b});
    }
    return append(std::move(layer));
  };
  const Operand excess = combine(1, -1, Activation::Relu, network_.format.is_int8() ? -128 : 0);
  const Operand second = combine(0, 1, Activation::None, 0);
  result.value =
      append({.kind = LayerKind::Add, .origin = origin, .input = excess, .addend = second, .output = raw(result)})
          .value;
  return result;
}

Network LayerList::finish(const Operand& input, const Operand& output) && {
  std::vector<TmdlLayer>& layers = network_.layers;
  take_rows_of(input.dims, layers.front().input.dims, layers.front());
  take_rows_of(output.dims, layers.back().output.dims, layers.back());
  if (layers.back().output.is_read_like(output)) layers.back().output.dims = output.dims;
  else layers.push_back({.origin = layers.back().origin, .input = output, .output = output});
  layers.back().is_output = true;

  if (layers.front().input.is_read_like(input)) layers.front().input.dims = input.dims;
  else layers.insert(layers.begin(), {.origin = layers.front().origin, .input = input, .output = input});
  return std::move(network_);
}

}  // namespace tflpipe::tinymaix
