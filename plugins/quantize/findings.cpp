#include "findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "integer/planner.h"
#include "tflpipe/error.h"
#include "weights/stored_weights.h"

namespace tflpipe::quantizer {
namespace {

Value hundredths(double value) { return std::round(value * 100) / 100; }

Value optional_value(const std::optional<double>& value) { return value ? Value(*value) : Value(); }

/// Equalisation renames results, and may add operators.
Op as_the_user_knows_it(const PassContext& context, Op op) {
  const Op original = context.model().counterpart(op);
  return original ? original : op;
}

/// The runner puts the user's name in the place of one that a pass made up.
Value entry_for(Op op) { return Value::Map{{"name", op.output() ? op.output().name() : ""}, {"type", op.kind()}}; }

/// Such as `2 GELU, 1 SQRT`.
std::string counted(const std::map<std::string, int>& kinds) {
  std::string text;
  for (const auto& [kind, count] : kinds)
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, printable(kind));
  return text;
}

void warn_of_wide_weights(PassContext& context, const PreparedModel& prepared, const Settings& settings) {
  for (const Tensor weights : unrepresentable_weights(*prepared.source, settings)) {
    const std::string message = fmt::format("{} stays in float32, since {} cannot hold its values", describe(weights),
                                            to_string(settings.weight_type));
    if (settings.strict) throw CheckError(message + ", and strict is set");
    context.warn(message);
  }
}

}  // namespace

void report_methods(PassContext& context, const PreparedModel& prepared) {
  context.report("methods", Value::Map{{"equalized_groups", prepared.equalized_groups},
                                       {"bias_correction", prepared.options.corrects_bias},
                                       {"learned_rounding", !prepared.options.learned->empty()},
                                       {"clipped_ranges", prepared.options.ranges.rule == RangeRule::LeastError}});
}

void report_float_ops(PassContext& context, const PreparedModel& prepared, const Settings& settings,
                      const OpSet& excluded, const Plan& plan) {
  if (!settings.has_integer_activations()) return warn_of_wide_weights(context, prepared, settings);
  const Planner planner(*prepared.source, *prepared.statistics, settings, excluded);
  const Plan layers = planner.layers(settings.activation_type());
  Value::List entries;
  std::map<std::string, int> unwanted;
  std::string first_reason;
  for (const Op op : all_ops(*prepared.source)) {
    if (!works_in_float(op) || plan.contains(op)) continue;
    const Op original = as_the_user_knows_it(context, op);
    const auto obstacle = planner.obstacle(op, settings.activation_type());
    entries.push_back(entry_for(original));
    const char* by_place =
        planner.joins_unlike_parts(op) ? "it joins parts of unlike ranges" : "its neighbours are in float";
    entries.back().set("reason", obstacle.value_or(layers.contains(op) ? "the accuracy floor needs it" : by_place));
    if (!obstacle || excluded.contains(op)) continue;
    if (unwanted.empty()) first_reason = fmt::format("{}: {}", describe(original), *obstacle);
    ++unwanted[op.kind()];
  }
  context.report("left_in_float", entries);
  if (unwanted.empty()) return;
  const std::string message = fmt::format("left in float: {} ({})", counted(unwanted), first_reason);
  if (settings.strict) throw CheckError("strict is set, but operators would be " + message);
  context.warn(message);
}

void report_score(PassContext& context, const metrics::Score& score, const Calibration& calibration) {
  const metrics::ClassTally* classes = score.classes();
  const bool is_held_out = !calibration.stream && calibration.held_out.size() > 0;
  context.report("result", Value::Map{{"samples", score.samples},
                                      {"held_out", is_held_out},
                                      {"sqnr_db", hundredths(score.sqnr_db())},
                                      {"agreement", classes != nullptr ? Value(classes->agreement()) : Value()},
                                      {"accuracy", classes != nullptr ? optional_value(classes->accuracy()) : Value()},
                                      {"float_accuracy",
                                       classes != nullptr ? optional_value(classes->original_accuracy()) : Value()},
                                      {"task", score.task ? to_value(*score.task) : Value()}});
  const char* samples =
      is_held_out ? "samples that calibration did not see" : "calibration samples (too few to set any aside)";
  context.note(fmt::format("{} on {} {}", to_string(score), score.samples,
                           calibration.stream ? "frames in a closed loop" : samples));
}

void report_layers(PassContext& context, const Model& source, const Plan& plan, const std::map<OpId, double>& errors,
                   const std::map<OpId, double>& sensitivities) {
  std::vector<OpId> ops;
  ops.reserve(errors.size());
  for (const auto& [op, decibels] : errors) ops.push_back(op);
  const auto sensitivity = [&](OpId op) { return sensitivities.contains(op) ? sensitivities.at(op) : HUGE_VAL; };
  std::ranges::stable_sort(ops, {}, [&](OpId op) { return std::pair(sensitivity(op), errors.at(op)); });

  Value::List entries;
  for (const OpId op : ops) {
    Value& entry = entries.emplace_back(entry_for(as_the_user_knows_it(context, find_op(source, op))));
    entry.set("sqnr_db", hundredths(errors.at(op)));
    entry.set("sensitivity_db", sensitivities.contains(op) ? hundredths(sensitivity(op)) : Value());
    entry.set("precision", to_string(plan.contains(op) ? plan.at(op) : DType::Float32));
  }
  context.report("layers", entries);
}

}  // namespace tflpipe::quantizer
