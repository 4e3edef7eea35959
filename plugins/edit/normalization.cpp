// Puts (x - mean) / std before an input, so that callers pass raw values.

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "channel_axis.h"
#include "encoding.h"
#include "passes.h"
#include "tflpipe/error.h"
#include "tflpipe/eval.h"

namespace tflpipe::edit {
namespace {

struct Normalization {
  /// Each has one value, or one a channel.
  std::vector<double> means;
  std::vector<double> deviations;
  /// Counted from the end, so that the constants broadcast.
  int axis = -1;

  std::int64_t channels() const { return std::max(std::ssize(means), std::ssize(deviations)); }
  double mean(std::int64_t channel) const { return means[channel % means.size()]; }
  double deviation(std::int64_t channel) const { return deviations[channel % deviations.size()]; }
  double raw(double normalized, std::int64_t channel) const {
    return (normalized * deviation(channel)) + mean(channel);
  }

  double normalized(double raw, std::int64_t channel) const { return (raw - mean(channel)) / deviation(channel); }

  /// `raw` or `normalized` on each element.
  Array map(double (Normalization::*function)(double, std::int64_t) const, const Array& array) const {
    std::int64_t run = 1;
    for (int later = axis + 1; later < 0; ++later) run *= array.shape()[later];
    std::vector<float> values = array.to_floats();
    for (std::int64_t i = 0; i < std::ssize(values); ++i)
      values[i] = static_cast<float>((this->*function)(values[i], i / run));
    return Array::from_floats(DType::Float32, array.shape(), values);
  }
};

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

/// An int8 model stays all integer: a 1x1 depthwise convolution has a scale and a bias for each channel.
Tensor normalized_in_integers(const Builder& builder, Tensor raw, const TensorType& type,
                              const Normalization& normalization) {
  const std::int64_t channels = raw.shape()[3];
  constexpr std::int64_t full = 127;
  Quantization weight_scales{.scales = {}, .zero_points = std::vector<std::int64_t>(channels), .axis = 3};
  Quantization bias_scales{.scales = {}, .zero_points = weight_scales.zero_points};
  std::vector<std::int64_t> weights;
  std::vector<float> bias;
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    const double deviation = normalization.deviation(channel);
    weights.push_back(deviation < 0 ? -full : full);
    weight_scales.scales.push_back(static_cast<float>(1 / (full * std::abs(deviation))));
    bias_scales.scales.push_back(weight_scales.scales.back() * raw.quantization().scale());
    bias.push_back(static_cast<float>(-normalization.mean(channel) / deviation / bias_scales.scales.back()));
  }
  return builder.op(OpCode::DepthwiseConv2D,
                    {raw, builder.constant(Array::from_ints(DType::Int8, {1, 1, 1, channels}, weights), weight_scales),
                     builder.constant(Array::from_floats(DType::Int32, {channels}, bias), bias_scales)},
                    Attributes().set(attr::padding, Padding::Valid).set(attr::depth_multiplier, 1), type);
}

Tensor normalized_in_floats(const Builder& builder, Tensor x, const TensorType& type,
                            const Normalization& normalization) {
  const TensorType real{DType::Float32, type.shape, {}};
  const auto apply = [&](OpCode code, const std::vector<float>& values, float neutral) {
    if (std::ranges::count(values, neutral) == std::ssize(values)) return;
    Shape shape = values.size() == 1 ? Shape{} : Shape{std::ssize(values)};
    while (shape.rank() > 0 && shape.rank() < -normalization.axis) shape = shape.inserted(shape.rank(), 1);
    x = builder.op(code, {x, builder.floats(shape, values)}, {}, real);
  };
  std::vector<float> factors;
  factors.reserve(normalization.deviations.size());
  for (const double deviation : normalization.deviations) factors.push_back(static_cast<float>(1 / deviation));

  if (type.is_quantized()) x = builder.op(OpCode::Dequantize, {x}, {}, real);
  apply(OpCode::Sub, {normalization.means.begin(), normalization.means.end()}, 0);
  apply(OpCode::Mul, factors, 1);
  return type.is_quantized() ? builder.op(OpCode::Quantize, {x}, {}, type) : x;
}

/// Not every old step has a raw one, so the old values cannot be related to the new. Instead, the new operators must
/// be within a step of the formula, and the model must give what the old one gives for their result.
void expect_old_results(PassContext& context, const Model& old, Tensor raw, Tensor input,
                        const Normalization& normalization) {
  const Graph graph = raw.graph();
  const Tensors inputs = graph.inputs();
  const std::vector<Array> arguments = seeded_values(inputs);
  std::vector<Array> old_arguments = arguments;
  Array& value = old_arguments[std::ranges::find(inputs, raw) - inputs.begin()];
  const Array exact = normalization.map(&Normalization::normalized, dequantize(value, raw.quantization()));
  for (const Op op : graph.ops()) {
    std::vector<Array> operands(op.input_count());
    operands[0] = value;
    value = evaluate(op, operands).front();
    if (op.output() == input) break;
  }
  const auto is_near = [](std::int64_t a, std::int64_t b) { return std::abs(a - b) <= 1; };
  if (!std::ranges::equal(value.to_ints(), quantize(exact, input.dtype(), input.quantization()).to_ints(), is_near)) {
    throw CheckError(fmt::format("{} cannot be normalised to within one step", describe(raw)));
  }
  try {
    context.expect(graph, arguments, Evaluator(old).run(old.graph(graph.id()), old_arguments));
  } catch (const ModelError& error) {
    context.warn(fmt::format("the old model cannot be run to check the result: {}", error.what()));
  }
}

void normalize(PassContext& context, Tensor input, const Normalization& normalization) {
  const Model old = context.model();
  const Graph graph = input.graph();
  const TensorType& type = old.counterpart(input).type();
  const Tensor raw = graph.add_tensor(raw_type(type, normalization));
  const Builder builder(graph, first_op(graph));
  const bool in_integers =
      type.dtype == DType::Int8 && type.shape.rank() == 4 && normalization.axis == -1 && !type.shape.dim(3).dynamic;
  const Tensor result =
      (in_integers ? normalized_in_integers : normalized_in_floats)(builder, raw, type, normalization);
  if (result == raw) return graph.remove(raw);
  result.producer().set_output(0, input);
  graph.remove(result);
  hand_over(Side::Input, input, raw, "normalized");

  if (type.is_quantized()) {
    expect_old_results(context, old, raw, input, normalization);
    if (!in_integers) context.warn(fmt::format("{} is normalised in float arithmetic", describe(raw)));
  } else {
    context.relate(input, raw,
                   [normalization](const Array& value) { return normalization.map(&Normalization::raw, value); });
  }
  context.note(fmt::format("{} now takes raw values, as {}", describe(raw), to_string(raw.type())));
  warn_of_outdated_metadata(context, graph, "the model now normalises its input itself");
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
