#include "targets/features.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ops/definition.h"
#include "targets/cmsis_nn_faults.h"
#include "targets/layer_forms.h"
#include "targets/operands.h"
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
  const Activation activation = op.get(attr::activation);
  if (!result.is_quantized() || activation == Activation::None) return std::nullopt;
  const std::optional<OpCode> code = as_operator(activation);
  const ClampRange clamp = code ? definition_of(*code).clamp.value() : ClampRange{-1, 1};
  const auto level = [&](float value) {
    return std::round(value / result.quantization.scale()) + static_cast<float>(result.quantization.zero_point());
  };
  const auto [lowest, highest] = range_of(result.dtype);
  return when(level(clamp.low) > static_cast<float>(lowest) || level(clamp.high) < static_cast<float>(highest),
              "its fused activation narrows the range of its type");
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
    {"relu6", forms::relu6},
    {"relu_n1_to_1", forms::relu_n1_to_1},
    {"many_rows", forms::many_rows},
    {"padded_window", forms::padded_window},
    {"skipping_window", forms::skipping_window},
    {"dilated_strides", forms::dilated_strides},
    {"partial_mean", forms::partial_mean},
    {"padded_channels", forms::padded_channels},
    {"computed_operands", forms::computed_operands},
    {"uneven_operands", forms::uneven_operands},
    {"uneven_slopes", forms::uneven_slopes},
};

}  // namespace

std::span<const Feature> all_features() { return features; }

}  // namespace tflpipe::targets
