// CONV_2D, DEPTHWISE_CONV_2D and FULLY_CONNECTED, and BATCH_MATMUL with one constant matrix.

#include "layers/weighted.h"

#include <fmt/core.h>

#include <algorithm>

#include "operators.h"
#include "targets/source.h"

namespace tflpipe::c {
namespace {

/// A row of an odd width leaves its last pixel without a partner, which costs a sixteenth or less from here on.
constexpr std::int64_t least_odd_width = 15;
/// From so many layers on the same weights, the flash of a routine for each outweighs the little time that it saves.
constexpr int least_repeats = 4;

/// Float weights stay in 8 bits where the model stores them so.
Tensor stored_weights(Tensor weights) {
  const Tensor stored = lowering::constant_behind(weights);
  if (!stored) throw Unsupported("its weights are not constant");
  return stored;
}

bool has_symmetric_bytes(Tensor weights, int output_axis) {
  const Quantization& quantization = weights.quantization();
  return is_integer(weights.dtype()) && weights.dtype() != DType::UInt8 && bit_width(weights.dtype()) <= 8 &&
         !quantization.empty() && (!quantization.is_per_axis() || quantization.axis == output_axis) &&
         std::ranges::count(quantization.zero_points, 0) == std::ssize(quantization.zero_points);
}

WeightedLayer layer_of(Op op) {
  const ResolvedLayer numbers = resolve_layer(op);
  if (numbers.rounding != InputRounding::None) throw Unsupported("it quantises its input as it runs");
  if (!op.get(attr::weights_format).empty()) throw Unsupported("its weights are shuffled");
  const Tensor weights = stored_weights(op.input(numbers.layout.weights));
  const Tensor bias = op.input(numbers.layout.bias);
  const int output_axis = op.is(OpCode::BatchMatMul) ? weights.shape().normalize(op.get(attr::adj_y) ? -2 : -1)
                                                     : numbers.layout.output_channel_axis;
  const std::int64_t outputs = weights.shape()[output_axis];
  if (weights.shape().element_count() == 0) throw Unsupported("it has no weights");
  const std::int64_t depth = weights.shape().element_count() / outputs;

  const ImageWalk walk = window_of(op) ? ImageWalk::of_window(op, true) : ImageWalk::of_dense(op, depth);
  WeightedLayer layer{walk, numbers, weights.value()};
  layer.output_type = op.output().dtype();
  layer.groups = walk.channels * walk.taps() / depth;
  layer.is_repeated = weights.use_count() >= least_repeats && layer.groups == 1;
  if (numbers.sum_type == DType::Float32) {
    if (has_symmetric_bytes(weights, output_axis)) {
      for (std::int64_t channel = 0; channel < outputs; ++channel)
        layer.weight_scales.push_back(weights.quantization().scale(channel));
    } else {
      layer.weights = weights.real_value();
    }
  }
  if (bit_width(layer.weights.dtype()) < 8)
    layer.weights = Array::from_ints(DType::Int8, weights.shape(), layer.weights.to_ints());
  layer.weights = output_axis < weights.shape().rank() - 1
                      ? layer.weights.reshaped({outputs, depth})
                      : layer.weights.reshaped({depth, outputs}).transposed({1, 0});
  if (bias) layer.bias = is_float(bias.dtype()) ? stored_weights(bias).real_value() : stored_weights(bias).value();
  return layer;
}

void translate_weighted(Op op, Program& program) {
  const WeightedLayer layer = layer_of(op);
  const LayerKernel kernel = kernel_for(layer, program.family());
  const ImageWalk walk = layer.walk;
  const std::int64_t groups = kernel.file.starts_with("depthwise") ? 1 : layer.groups;
  Node node = walk.node(op);
  node.scratch = kernel.scratch;
  node.overread = kernel.overread;
  node.band = kernel.takes_pairs && walk.x.places % 2 == 1 && walk.x.places < least_odd_width ? 2 : 1;
  // The DSP kernel has widened both pixels into scratch memory before it writes either.
  const bool is_pointwise = walk.taps() == 1 && walk.y.stride == 1 && walk.x.stride == 1 && !walk.is_padded();
  if (kernel.file == "conv_dsp" && kernel.takes_pairs && is_pointwise && groups == 1)
    node.overwrites = Overwrites::SameRows;
  node.print = [=](Places& places) {
    const Tensor output = op.output();
    const std::string opening = kernel.opening(places, walk, groups);
    if (groups == 1) return walk.call(places, output, opening);
    const auto group_offset = [&](std::int64_t bytes) { return fmt::format(" + group * {}", bytes / groups); };
    return fmt::format("for (int32_t group = 0; group < {}; ++group)\n  {}", groups,
                       walk.call(places, output, opening, group_offset(walk.channels * walk.element_bytes()),
                                 group_offset(output.shape()[-1] * bit_width(output.dtype()) / 8)));
  };
  program.add(std::move(node));
}

}  // namespace

void add_weighted_layers(Translations& table) {
  for (const OpCode code : {OpCode::Conv2D, OpCode::DepthwiseConv2D, OpCode::FullyConnected})
    table[code] = translate_weighted;
}

}  // namespace tflpipe::c
