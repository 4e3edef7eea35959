#include "targets/features.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ops/resolved/activation.h"
#include "targets/cmsis_nn_faults.h"
#include "targets/operands.h"
#include "targets/source.h"
#include "tflpipe/builder.h"
#include "tflpipe/facts.h"

namespace tflpipe::targets {
namespace {

using Reason = std::optional<std::string>;

Reason when(bool holds, std::string text) { return holds ? Reason(std::move(text)) : std::nullopt; }

bool has_scale_by_channel(Tensor tensor) { return tensor.quantization().is_per_axis(); }

Reason groups(Op op) { return when(group_count(op) > 1, fmt::format("it has {} groups", group_count(op))); }

Reason implied_multiplier(Op op) {
  const std::optional<int> multiplier = depth_multiplier(op);
  return when(multiplier && multiplier != op.get(attr::depth_multiplier),
              "its depth_multiplier is not the one that its weights have");
}

Reason broadcasting(Op op) {
  const auto differs = [&](int index) { return op.input(index).shape().sizes() != op.output().shape().sizes(); };
  return when(std::ranges::any_of(data_inputs(op), differs), "it broadcasts an input");
}

Reason batches(Op op) {
  const Shape& shape = op.output().shape();
  return when(shape.rank() > 1 && shape[0] > 1, "its batch size is not 1");
}

Reason requantizing(Op op) {
  const TensorType& result = op.output().type();
  const auto differs = [&](int index) {
    const TensorType& type = op.input(index).type();
    return type.is_quantized() && !type.same_encoding(result);
  };
  return when(result.is_quantized() && std::ranges::any_of(data_inputs(op), differs),
              "its inputs and output differ in scale or zero point");
}

Reason per_axis_scales(Op op) {
  return when(std::ranges::any_of(tensors_of(op), has_scale_by_channel), "it has a scale for each channel");
}

Reason per_axis_int4(Op op) {
  const Tensor weights = weights_of(op);
  return when(weights && weights.dtype() == DType::Int4 && has_scale_by_channel(weights),
              "its int4 weights have a scale for each channel");
}

Reason block_scales(Op op) {
  const auto has_blocks = [](Tensor tensor) { return tensor.block_quantization().has_value(); };
  return when(std::ranges::any_of(tensors_of(op), has_blocks), "its weights have a scale for each block");
}

Reason asymmetric_weights(Op op) {
  const Tensor weights = weights_of(op);
  return when(weights && weights.dtype() != DType::UInt8 &&
                  std::ranges::any_of(weights.quantization().zero_points, [](auto zero) { return zero != 0; }),
              "its weights have a zero point");
}

Reason odd_int4_depth(Op op) {
  const Tensor weights = weights_of(op);
  return when(weights && weights.dtype() == DType::Int4 && weights.shape().rank() > 0 && weights.shape()[-1] % 2 != 0,
              "its int4 weights have an odd depth");
}

Tensor bias_of(Op op) {
  const auto layout = weight_layout(op.code());
  return layout ? op.input(layout->bias) : Tensor();
}

Reason lone_half_weights(Op op) {
  return when(bias_of(op) && stays_half(weights_of(op)) && !stays_half(bias_of(op)),
              "it gets its weights as float16 and its bias as float32, and the target misreads that");
}

Reason lone_half_bias(Op op) {
  return when(bias_of(op) && stays_half(bias_of(op)) && !stays_half(weights_of(op)),
              "it gets only its bias as float16, and the target fails on that");
}

Reason free_output_scale(Op op) {
  const auto fixed = required_output_quantization(op);
  if (!fixed || is_nearly(op.output().quantization(), *fixed)) return std::nullopt;
  return fmt::format("its output must have scale {} and zero point {}", fixed->scale(), fixed->zero_point());
}

Reason rounded_output_scale(Op op) {
  const auto fixed = required_output_quantization(op);
  const Quantization& own = op.output().quantization();
  if (!fixed || !is_nearly(own, *fixed) || own.scale() == fixed->scale()) return std::nullopt;
  return fmt::format("its output must have a scale of exactly {}", fixed->scale());
}

// A converter's RELU usually clamps nothing, since the range of the result starts at zero.
Reason quantized_activation(Op op) {
  const TensorType& result = op.output().type();
  if (!result.is_quantized() || bit_width(result.dtype) > 16) return std::nullopt;
  const auto [low, high] = quantized_clamp(op.get(attr::activation), result);
  const auto [lowest, highest] = range_of(result.dtype);
  return when(low > lowest || high < highest, "its fused activation narrows the range of its type");
}

Reason state(Op op) {
  return when(std::ranges::any_of(tensors_of(op), &Tensor::is_variable), "it keeps its state from call to call");
}

Reason stacked_rows(Op op) {
  return when(has_stacked_rows(op),
              "its result has more than two axes, its weights one scale, and its depth is a multiple of 4");
}

Reason uneven_scatter(Op op) { return when(has_uneven_scatter(op), "its padding or filter does not fit its stride"); }

Reason uneven_row(Op op) { return when(has_uneven_row(op), "its windows do not end evenly with its single row"); }

Reason quantized_padding(Op op) {
  return when(op.is(OpCode::SpaceToBatchNd) && op.output().type().is_quantized() &&
                  !(op.input(2) && uniform_value(op.input(2)) == 0.0F),
              "it pads a quantised tensor");
}

Reason integer_activation(Op op) {
  const TensorType& result = op.output().type();
  return when(is_integer(result.dtype) && !result.is_quantized() && op.get(attr::activation) != Activation::None,
              "it has a fused activation on plain integers");
}

Reason int64_indices(Op op) { return when(!int64_index_inputs(op).empty(), "its indices, axes or amounts are int64"); }

Reason negative_axes(Op op) {
  const auto axes = op.is(OpCode::Transpose) ? constant_ints(op.input(1)) : std::nullopt;
  return when(axes && std::ranges::any_of(*axes, [](auto axis) { return axis < 0; }),
              "its permutation counts axes from the end");
}

Reason strides(Op op) {
  const auto ranges = slice_ranges(op);
  return when(ranges && std::ranges::any_of(*ranges, [](SliceRange range) { return range.stride != 1; }),
              "it has a stride other than 1");
}

Reason short_bounds(Op op) {
  return when(op.is(OpCode::StridedSlice) && op.input(0) && op.input(1) &&
                  op.input(1).shape().element_count() < op.input(0).shape().rank(),
              "its bounds leave out the last axes");
}

// What runtimes lack whose kernels know only the commonest form of each layer.

std::int64_t elements_in(Tensor tensor) { return tensor.shape().element_count(); }
std::int64_t channels_in(Tensor tensor) { return tensor.shape().padded_to(std::max(tensor.shape().rank(), 1))[-1]; }
bool is_one_row(Tensor tensor) { return elements_in(tensor) == channels_in(tensor); }

/// Whether this holds of the window along the rows or the columns, given the input's size there.
bool along_either_axis(Op op, bool (*holds)(const Window&, std::int64_t)) {
  const auto window = window_of(op);
  const Shape& image = op.input(0).shape();
  return window && image.rank() == 4 && (holds(window->height, image[1]) || holds(window->width, image[2]));
}

Reason relu6(Op op) {
  return when(op.is(OpCode::Relu6) || op.get(attr::activation) == Activation::Relu6, "it clamps at 6");
}

Reason relu_n1_to_1(Op op) {
  return when(op.is(OpCode::ReluN1To1) || op.get(attr::activation) == Activation::ReluN1To1, "it clamps at -1 and 1");
}

Reason many_rows(Op op) { return when(!is_one_row(op.output()), "its result is more than a single row"); }

Reason padded_window(Op op) {
  const auto is_padded = [](const Window& window, std::int64_t size) { return window.pad_after(size) > 0; };
  return when(along_either_axis(op, is_padded), "the target has only unpadded windows");
}

Reason skipping_window(Op op) {
  const auto skips = [](const Window& window, std::int64_t size) {
    return window.size == 1 && window.stride > 1 && size > 1;
  };
  return when(along_either_axis(op, skips), "its window is one cell wide, and has a stride");
}

Reason dilated_strides(Op op) {
  const auto has_both = [](const Window& window, std::int64_t) { return window.dilation > 1 && window.stride > 1; };
  return when(along_either_axis(op, has_both), "it has both a dilation and a stride");
}

Reason partial_mean(Op op) {
  const Tensor data = op.input(0);
  const auto is_last = [&](std::int64_t axis) { return axis == -1 || axis == data.shape().rank() - 1; };
  const bool takes_channels =
      channels_in(data) > 1 &&
      std::ranges::any_of(constant_ints(op.input(1)).value_or(std::vector<std::int64_t>()), is_last);
  return when(takes_channels || elements_in(op.output()) != channels_in(data), "it is not over all axes but the last");
}

Reason padded_channels(Op op) {
  const auto amounts = constant_ints(op.input(1));
  const bool pads_others =
      amounts && (amounts->size() != 8 ||
                  std::ranges::any_of(std::array{0, 1, 6, 7}, [&](int index) { return (*amounts)[index] != 0; }));
  return when(pads_others, "it pads more than the rows and columns of an image");
}

Reason computed_operands(Op op) {
  return when(std::ranges::none_of(op.inputs(), [](Tensor input) { return bool(lowering::constant_behind(input)); }),
              "neither input is a constant");
}

Reason uneven_operands(Op op) {
  const auto is_uneven = [&](Tensor input) {
    return input &&
           (lowering::constant_behind(input) ? !is_one_row(input) : elements_in(input) != elements_in(op.output()));
  };
  return when(std::ranges::any_of(op.inputs(), is_uneven),
              "each input must be as large as the result, or else a constant: one number, or one for each channel");
}

Reason uneven_slopes(Op op) {
  const Tensor slopes = op.input(1);
  const bool is_by_channel = slopes && is_one_row(slopes) && channels_in(slopes) == channels_in(op.output()) &&
                             op.input(0).shape().sizes() == op.output().shape().sizes();
  return when(!is_by_channel, "it has other than one slope for each channel");
}

constexpr Feature features[] = {
    {"groups", groups},
    {"implied_multiplier", implied_multiplier},
    {"broadcasting", broadcasting},
    {"batches", batches},
    {"requantizing", requantizing},
    {"per_axis_scales", per_axis_scales},
    {"per_axis_int4", per_axis_int4},
    {"block_scales", block_scales},
    {"asymmetric_weights", asymmetric_weights},
    {"odd_int4_depth", odd_int4_depth},
    {"lone_half_weights", lone_half_weights},
    {"lone_half_bias", lone_half_bias},
    {"free_output_scale", free_output_scale},
    {"rounded_output_scale", rounded_output_scale},
    {"quantized_activation", quantized_activation},
    {"state", state},
    {"stacked_rows", stacked_rows},
    {"uneven_scatter", uneven_scatter},
    {"uneven_row", uneven_row},
    {"quantized_padding", quantized_padding},
    {"integer_activation", integer_activation},
    {"int64_indices", int64_indices},
    {"negative_axes", negative_axes},
    {"strides", strides},
    {"short_bounds", short_bounds},
    {"relu6", relu6},
    {"relu_n1_to_1", relu_n1_to_1},
    {"many_rows", many_rows},
    {"padded_window", padded_window},
    {"skipping_window", skipping_window},
    {"dilated_strides", dilated_strides},
    {"partial_mean", partial_mean},
    {"padded_channels", padded_channels},
    {"computed_operands", computed_operands},
    {"uneven_operands", uneven_operands},
    {"uneven_slopes", uneven_slopes},
};

}  // namespace

std::span<const Feature> all_features() { return features; }

bool reads_halves(Op op) { return is_convolution(op) || op.is(OpCode::FullyConnected); }

bool stays_half(Tensor tensor) {
  const Tensor stored = lowering::constant_behind(tensor);
  return stored && stored.dtype() == DType::Float16 && std::ranges::all_of(tensor.uses(), reads_halves, &Use::op);
}

}  // namespace tflpipe::targets
