// Puts (x - mean) / std before an input, so that callers pass raw values.

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "channel_axis.h"
#include "encoding.h"
#include "passes.h"
#include "tflpipe/error.h"
#include "transform/scaling/normalization.h"

namespace tflpipe::edit {
namespace {

using scaling::Normalization;

Normalization fitted(Normalization normalization, Tensor input, std::optional<std::int64_t> axis) {
  if (normalization.channels() == 1) return normalization;
  const Shape& shape = input.shape();
  const std::int64_t chosen = axis ? *axis : channel_axis(Side::Input, input).value_or(-1);
  const auto fits = [&](const std::vector<double>& values) {
    return values.size() == 1 || std::ssize(values) == shape[static_cast<int>(chosen)];
  };
  if (chosen < -shape.rank() || chosen >= shape.rank() || !fits(normalization.means) ||
      !fits(normalization.deviations)) {
    throw UsageError(fmt::format("{} is {}: `mean` and `std` need one value, or one for each entry along `axis` ({})",
                                 describe(input), to_string(shape), chosen));
  }
  normalization.axis = shape.normalize(chosen) - shape.rank();
  return normalization;
}

/// A quantised input keeps its type, with steps that span the raw values of its old range.
TensorType raw_type(const TensorType& old, const Normalization& normalization) {
  if (!old.is_quantized()) return {old.dtype, old.shape, {}};
  const IntegerRange range = range_of(old.dtype);
  std::vector<double> lows;
  std::vector<double> highs;
  for (std::int64_t channel = 0; channel < normalization.channels(); ++channel) {
    const auto raw = [&](std::int64_t step) {
      return normalization.raw(old.quantization.scale() * static_cast<double>(step - old.quantization.zero_point()),
                               channel);
    };
    lows.push_back(std::min({raw(range.min), raw(range.max), 0.0}));
    highs.push_back(std::max({raw(range.min), raw(range.max), 0.0}));
  }
  const auto with_steps = [&](double scale, std::int64_t zero_point) {
    return TensorType{old.dtype, old.shape, Quantization::per_tensor(static_cast<float>(scale), zero_point)};
  };
  const double low = std::ranges::min(lows);
  const double high = std::ranges::max(highs);
  if (old.dtype == DType::Int16) return with_steps(std::max(-low, high) / 32767, 0);
  // If what all channels cover is about 0 to 255, the input is a picture, and a step is to be one of its levels.
  constexpr double slack = 3;
  if (std::ranges::max(lows) > -slack && std::abs(std::ranges::min(highs) - 255) < slack)
    return with_steps(1, range.min);
  const double scale = (high - low) / 255;
  return with_steps(scale, range.min - std::llround(low / scale));
}

/// Not every old step of a quantised input has a raw one. So the new input is fed the nearest, and the old one must
/// then hold what the formula makes of that.
void relate_values(PassContext& context, Tensor input, Tensor raw, const Normalization& normalization) {
  const auto to_raw = [normalization, from = input.type(), to = raw.type()](const Array& value) {
    return quantize(normalization.map(&Normalization::raw, dequantize(value, from.quantization)), to.dtype,
                    to.quantization);
  };
  context.relate(input, raw, to_raw);
  if (!input.type().is_quantized()) return;
  context.relate(input, input, [to_raw, normalization, from = raw.type(), to = input.type()](const Array& value) {
    const Array real = dequantize(to_raw(value), from.quantization);
    return quantize(normalization.map(&Normalization::normalized, real), to.dtype, to.quantization);
  });
}

void normalize(PassContext& context, Tensor input, const Normalization& normalization) {
  const Model old = context.model();
  Descriptions descriptions(old);
  const Graph graph = input.graph();
  const TensorType& type = old.counterpart(input).type();
  const Tensor raw = graph.add_tensor(raw_type(type, normalization));
  const Builder builder(graph, first_op(graph));
  const bool in_integers = scaling::suits_integers(type, normalization);
  const Tensor result = (in_integers ? scaling::normalized_in_integers : scaling::normalized_in_floats)(
      builder, raw, type, normalization);
  if (result == raw) return graph.remove(raw);
  result.producer().set_output(0, input);
  graph.remove(result);
  if (auto* description = descriptions.find(Side::Input, input))
    description->fold({normalization.means, normalization.deviations}, raw.type());
  hand_over(descriptions, Side::Input, input, raw, "normalized");

  relate_values(context, input, raw, normalization);
  if (type.is_quantized() && !in_integers)
    context.warn(fmt::format("{} is normalised in float arithmetic", describe(raw)));
  context.note(fmt::format("{} now takes raw values, as {}", describe(raw), to_string(raw.type())));
  descriptions.write(context);
}

void fold_normalization(PassContext& context, Normalization normalization, const Names& named,
                        std::optional<std::int64_t> axis) {
  if (normalization.means.empty() && normalization.deviations.empty()) throw UsageError("give `mean` or `std`");
  if (normalization.means.empty()) normalization.means = {0};
  if (normalization.deviations.empty()) normalization.deviations = {1};
  const auto is_usable = [](double value) { return std::abs(value) < std::numeric_limits<float>::max(); };
  if (!std::ranges::all_of(normalization.means, is_usable) ||
      !std::ranges::all_of(normalization.deviations,
                           [&](double value) { return is_usable(value) && is_usable(1 / value); })) {
    throw UsageError("`mean` and `std` must be finite, and `std` cannot be 0");
  }

  const Graph graph = chosen_graph(context);
  find_tensors(graph.inputs(), named, "input");
  const Tensors inputs = chosen_tensors(graph, Side::Input, named, holds_reals, "be float32 or have one scale");
  if (inputs.empty()) throw ModelError("no input holds real values");
  if (named.empty() && inputs.size() > 1)
    throw UsageError(fmt::format("the model has {} real inputs; say which to normalise with `tensors`", inputs.size()));
  if (inputs.size() > 1 && std::ranges::any_of(inputs, &TensorType::is_quantized, &Tensor::type)) {
    throw UsageError("give each quantised input a step of its own");
  }
  for (const Tensor input : inputs) normalize(context, input, fitted(normalization, input, axis));
}

}  // namespace

Pass fold_normalization_pass() {
  const Option<std::vector<double>> mean("mean", "What callers subtract: one value, or one a channel; by default 0");
  const Option<std::vector<double>> deviation("std",
                                              "What they then divide by: one value, or one a channel; by default 1");
  const Option<Names> tensors("tensors", "The inputs to normalise, if the model has several");
  const Option<std::optional<std::int64_t>> axis(
      "axis", "The axis of the channels, if not the one that the model shows, or else the last");
  return {.name = "fold-normalization",
          .summary = "Moves the caller's (x - mean) / std into the model",
          .fidelity = Fidelity::ReshapesInterface,
          .options = {mean, deviation, tensors, axis, signature_option()},
          .run = [=](PassContext& context) {
            fold_normalization(context, {context.get(mean), context.get(deviation)}, context.get(tensors),
                               context.get(axis));
          }};
}

}  // namespace tflpipe::edit
