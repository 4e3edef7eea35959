#include "quantize.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "accuracy/op_pairs.h"
#include "assessment.h"
#include "convert/conversions.h"
#include "convert/float32.h"
#include "convert/interface.h"
#include "findings.h"
#include "integer/dense_rows.h"
#include "integer/interface_ranges.h"
#include "integer/lowering.h"
#include "integer/planner.h"
#include "selection.h"

namespace tflpipe::quantizer {
namespace {

void finish_interface(PassContext& context, const Settings& settings, const Statistics& statistics,
                      std::span<const metrics::Feedback> fed_back) {
  context.apply(std::array{merge_conversions()});
  if (settings.io == DType::Float32) return;
  const InterfaceRanges ranges(context.model(), statistics, fed_back);
  retype_interface(context, settings.io, [&](Tensor tensor) {
    const std::optional<Range> range = ranges(tensor);
    if (!range && is_float32(tensor))
      context.warn(
          fmt::format("{} stays in float32, since calibration found no finite range for it", describe(tensor)));
    return range;
  });
  share_state_scales(context, fed_back);
}

}  // namespace

void quantize_model(PassContext& context, const Settings& settings) {
  Model& model = context.model();
  const OpSet excluded = excluded_ops(model, settings);
  if (std::ranges::none_of(all_ops(model), works_in_float) && settings.io == DType::Float32) {
    context.note("the model has no float operators to quantise");
    return;
  }
  const std::vector<metrics::Feedback> fed_back = metrics::read_feedback(model.main(), settings.state);
  for (const auto [output, input] : fed_back) context.feed_back(output, input);
  // Weights that are already smaller than the mode would make them stay as they are.
  if (settings.mode != Mode::Float16)
    widen_weights(model, settings.has_integer_activations() ? 0 : bit_width(settings.weight_type));
  if (settings.has_integer_activations()) context.apply(lowerings(settings.activation_type(), excluded));

  const auto calibration = settings.calibration ? std::optional(calibrate(context, settings)) : std::nullopt;
  const Recipe recipe = choose_recipe(context, settings, excluded, calibration);
  const Scheme scheme = recipe.scheme(settings, excluded);
  report_recipe(context, recipe);

  std::optional<Assessment> assessment;
  if (calibration) assessment.emplace(context, settings, *calibration, recipe, scheme);
  const Plan plan = scheme.complete(assessment ? assessment->reach_floor()
                                               : reach_floor_on_noise(context, settings, *recipe.source, scheme));
  report_float_ops(context, recipe, settings, excluded, plan);
  if (plan.empty()) context.note("nothing in the model can be quantised in this mode");

  Model quantized = *recipe.source;
  scheme.apply(quantized, plan);
  if (assessment) assessment->report(quantized, plan);
  if (!plan.empty()) model = std::move(quantized);
  for (const auto& [op, dtype] : plan) context.record("quantize", changed(), find_op(model, op));

  if (settings.has_integer_activations()) finish_interface(context, settings, *recipe.statistics, fed_back);
  if (settings.op_pairs) add_op_pairs(context, *recipe.source, plan);
  if (settings.has_integer_activations() && !settings.per_axis_dense.has_value()) convolve_scaled_rows(context, plan);
  if (assessment) assessment->offer_to_runner();
}

}  // namespace tflpipe::quantizer
