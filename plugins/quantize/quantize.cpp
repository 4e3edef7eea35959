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
#include "format/tflite/writer.h"
#include "integer/interface_ranges.h"
#include "integer/lowering.h"
#include "integer/planner.h"
#include "selection.h"
#include "tflpipe/error.h"
#include "tflpipe/format.h"
#include "verify/own_metric.h"
#include "weights/stored_weights.h"

namespace tflpipe::quantizer {
namespace {

void finish_interface(PassContext& context, const Settings& settings, const Statistics& statistics,
                      std::span<const metrics::Feedback> fed_back) {
  context.apply(std::array{merge_conversions()});
  const InterfaceRanges ranges(context.model(), statistics, fed_back);
  for (const auto& [dtype, ports] : integer_ports(context.model(), settings)) {
    const auto range_of_port = [&, &ports = ports](Tensor port) {
      const std::optional<Range> range = ports.contains(port) ? ranges(port) : std::nullopt;
      if (!range && ports.contains(port) && is_float32(port))
        context.warn(
            fmt::format("{} stays in float32, since calibration found no finite range for it", describe(port)));
      return range;
    };
    retype_interface(context, dtype, range_of_port, settings.scaling, fed_back);
  }
  share_state_scales(context, fed_back);
}

OpSet left_out(const Scheme& scheme, const Plan& plan) {
  OpSet ops;
  for (const auto& [op, dtype] : scheme.layers) {
    if (!plan.contains(op)) ops.insert(op);
  }
  return ops;
}

/// It copies no weights, and leaves out the padding between them.
std::int64_t rough_file_size(const Model& model) {
  return std::ssize(tflite::write_outline(model)) + weight_bytes(model);
}

/// Half floats for the layers that stay in float; or int8, if the file would else be over half the size of the float
/// model's and the task allows.
Model with_small_weights(Model model, const PreparedModel& prepared, const OpSet& ops,
                         std::optional<Assessment>& assessment) {
  if (ops.empty()) return model;
  Model halved = model;
  shrink_weights(halved, ops, DType::Float16, {});
  if (!assessment || 2 * rough_file_size(halved) <= rough_file_size(*prepared.source)) return halved;
  shrink_weights(model, ops, DType::Int8, *prepared.options.learned);
  return assessment->smaller_if_as_good(std::move(model), std::move(halved));
}

void check_size(const Model& model, ByteSize limit) {
  const ByteSize size{static_cast<std::int64_t>(write_tflite(model).size())};
  if (size.bytes > limit.bytes)
    throw CheckError(fmt::format("the size {} is out of reach: the model takes {}", to_string(limit), to_string(size)));
}

}  // namespace

void quantize_model(PassContext& context, const Settings& settings) {
  Model& model = context.model();
  const OpSet excluded = excluded_ops(context, settings);
  if (std::ranges::none_of(all_ops(model), works_in_float) && integer_ports(model, settings).empty()) {
    context.note("the model has no float operators to quantise");
    if (settings.size) check_size(model, *settings.size);
    return;
  }
  const std::vector<metrics::Feedback> fed_back = metrics::read_feedback(model.main(), settings.state);
  for (const auto [output, input] : fed_back) {
    if (settings.io_for(model.main().outputs()[output]) != settings.io_for(model.main().inputs()[input]))
      throw UsageError("io_of must give the two ends of a state one type");
    context.feed_back(output, input);
  }
  // Weights that are already smaller than the mode would make them stay as they are.
  if (settings.mode != Mode::Float16)
    widen_weights(model, settings.has_integer_activations() ? 0 : bit_width(settings.weight_type));
  if (settings.has_integer_activations()) context.apply(lowerings(settings.activation_type(), excluded));

  const auto calibration = settings.calibration ? std::optional(calibrate(context, settings)) : std::nullopt;
  const PreparedModel prepared = choose_methods(context, settings, excluded, calibration);
  const Scheme scheme = prepared.scheme(settings, excluded);
  report_methods(context, prepared);

  std::optional<Assessment> assessment;
  if (calibration) assessment.emplace(context, settings, *calibration, prepared, scheme);
  const Plan plan = scheme.complete(assessment ? assessment->reach_floor()
                                               : reach_floor_on_noise(context, settings, *prepared.source, scheme));
  report_float_ops(context, prepared, settings, excluded, plan);
  if (plan.empty()) context.note("nothing in the model can be quantised in this mode");

  Model quantized = *prepared.source;
  scheme.apply(quantized, plan);
  // Half floats are beyond any loss that the default floor cares for, but not beyond every floor that a user can set.
  if (!settings.floor.is_set() && !has_metric_floor(context.run_options()) && settings.fallback == Fallback::Float32)
    quantized = with_small_weights(quantized, prepared, left_out(scheme, plan), assessment);
  if (assessment) assessment->report(quantized, plan);
  if (!plan.empty()) model = std::move(quantized);
  for (const auto& [op, dtype] : plan) context.record("quantize", changed(), find_op(model, op));

  if (settings.has_integer_activations()) finish_interface(context, settings, *prepared.statistics, fed_back);
  if (settings.op_pairs) add_op_pairs(context, *prepared.source, plan);
  if (settings.has_integer_activations() && !settings.per_axis_dense.has_value()) convolve_scaled_rows(context, plan);
  if (settings.size) check_size(model, *settings.size);
  if (assessment) assessment->offer_to_runner();
}

}  // namespace tflpipe::quantizer
