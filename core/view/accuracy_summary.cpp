#include "view/accuracy_summary.h"

#include <fmt/format.h>

#include <algorithm>

#include "tflpipe/error.h"
#include "view/report_fields.h"

namespace tflpipe::view {
namespace {

std::string counted_noun(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string decibels_text(const Value& ratio) { return fmt::format("{:.1f} dB", ratio.as_real()); }
std::string percent_text(const Value& share, int digits = 1) {
  return fmt::format("{:.{}f}%", 100 * share.as_real(), digits);
}

/// The `result` of a step that has scored itself on the samples that it then handed to verification; else null.
Value own_score_of(const Value& step, const Value& verification) {
  const Value& result = step["details"]["result"];
  if (result["held_out"].is_null()) return {};
  const Value& compared_on = verification["compared_on"];
  const bool is_same_data =
      compared_on.is_null() ? result["samples"] == verification["samples"] : compared_on == Value("noise");
  return verification["measured_on"] == Value("data") && is_same_data ? result : Value();
}

std::string floor_text(const Value& report) {
  Value floor;
  const auto add = [&](const Value& more) {
    if (more.kind() != Value::Kind::Map) return;
    for (const auto& [key, least] : more.as_map()) {
      if (floor[key].is_null() || floor[key].as_real() < least.as_real()) floor.set(key, least);
    }
  };
  for (const Value& step : report["steps"].as_list()) add(step["details"]["floor"]);
  add(report["verification"]["floor"]);
  std::vector<std::string> parts;
  const auto word = [&](const char* key, double factor, fmt::format_string<double> format) {
    if (!floor[key].is_null()) parts.push_back(fmt::format(format, factor * floor[key].as_real()));
  };
  if (report["verification"]["task"]["unit"] == Value("dB")) word("score", 1, "a score of {:g} dB");
  else word("score", 100, "a score of {:g}%");
  word("sqnr_db", 1, "{:g} dB");
  word("top1_agreement", 100, "{:g}% with the same top class");
  word("accuracy", 100, "{:g}% accuracy");
  if (const Value& metric = report["verification"]["metric"]; !metric["floor"].is_null())
    parts.push_back(fmt::format("{} {:g}", metric["name"].as_string(), metric["floor"].as_real()));
  return fmt::to_string(fmt::join(parts, " and "));
}

std::string basis_of_loss(const Value& verification, const Value& own) {
  const std::int64_t count = verification["samples"].as_int();
  const bool on_noise = verification["measured_on"] == Value("noise");
  const bool is_loop = !verification["closed_loop"].is_null();
  const char* remark = is_loop                           ? " in a closed loop"
                       : own["held_out"] == Value(true)  ? " that calibration did not see"
                       : own["held_out"] == Value(false) ? " that calibration saw too"
                                                         : "";
  return fmt::format("on {}{}", counted_noun(count, on_noise ? "random input" : "sample"), remark);
}

void add_loss(AccuracySummary& summary, const Value& report) {
  const Value& verification = report["verification"];
  Value own;
  for (const Value& step : report["steps"].as_list()) {
    if (Value score = own_score_of(step, verification); !score.is_null()) own = std::move(score);
  }
  // Labels stay with the step that read them, which may have had time for only some of the samples.
  const std::string of_own =
      own["samples"] == verification["samples"] ? "" : fmt::format(" on {} of them", to_json(own["samples"]));
  std::vector<std::string> brief;
  const bool is_own_task = verification["task"].is_null();
  const Value& task = is_own_task ? own["task"] : verification["task"];
  if (!task.is_null()) brief.push_back(task["text"].as_string() + (is_own_task ? of_own : ""));
  if (!task["score"].is_null()) {
    summary.figures.push_back({task["unit"] == Value("dB") ? decibels_text(task["score"]) : percent_text(task["score"]),
                               task["metric"].as_string() + (is_own_task ? of_own : "")});
  }
  if (const Value& ratio = verification["sqnr_db"]; ratio.is_null()) {
    summary.figures.push_back({"none", "error in the outputs"});
    brief.emplace_back("the same outputs");
  } else {
    summary.figures.push_back({decibels_text(ratio), "signal over noise"});
    brief.push_back(decibels_text(ratio));
  }
  const bool is_own_agreement = verification["top1_agreement"].is_null();
  if (const Value& agreement = is_own_agreement ? own["agreement"] : verification["top1_agreement"];
      !agreement.is_null()) {
    const std::string words = "same top class" + (is_own_agreement ? of_own : "");
    summary.figures.push_back({percent_text(agreement), words});
    if (task.is_null()) brief.push_back(fmt::format("{} with the {}", percent_text(agreement), words));
  }
  const bool is_own_accuracy = verification["accuracy"].is_null();
  if (const Value& accuracy = is_own_accuracy ? own["accuracy"] : verification["accuracy"]; !accuracy.is_null()) {
    const std::string was = fmt::format(
        "(was {}{})", percent_text(is_own_accuracy ? own["float_accuracy"] : verification["accuracy_before"], 2),
        is_own_accuracy && !of_own.empty() ? ", both" + of_own : "");
    summary.figures.push_back({percent_text(accuracy, 2), "accuracy " + was});
    brief.push_back(fmt::format("accuracy {} {}", percent_text(accuracy, 2), was));
  }
  summary.brief = fmt::to_string(fmt::join(brief, ", "));
  summary.basis = basis_of_loss(verification, own);
}

void add_comparison(AccuracySummary& summary, const Value& verification) {
  const std::int64_t tensors = verification["tensors_compared"].as_int();
  summary.figures.push_back({std::to_string(tensors), tensors == 1 ? "tensor compared" : "tensors compared"});
  // The step that could not be checked may be off by far more than the others.
  if (summary.status == "passed")
    summary.figures.push_back({fmt::format("{:.2g}", verification["max_error"].as_real()), "largest relative error"});
  summary.brief = counted_noun(tensors, "tensor") + " compared";
  const Value& inputs = verification["compared_on"];
  const char* noun = inputs.is_null() ? "input" : inputs == Value("data") ? "sample" : "random input";
  if (verification["samples"] != Value(0)) summary.basis = "on " + counted_noun(verification["samples"].as_int(), noun);
}

std::string exports_text(const Value& verification) {
  std::vector<std::string> findings;
  for (const Value& check : items_of(verification["products"])) {
    const bool was_run = check["status"] != Value("skipped");
    const char* finding = check["status"] == Value("passed") ? "agrees with the model" : "differs from the model";
    findings.push_back(
        fmt::format("the {} file {}", check["product"].as_string(), was_run ? finding : "was not checked"));
  }
  return fmt::to_string(fmt::join(findings, "; "));
}

}  // namespace

AccuracySummary accuracy_in(const Value& report) {
  const Value& verification = report["verification"];
  AccuracySummary summary{
      .status = verification["status"].as_string(), .floor = floor_text(report), .exports = exports_text(verification)};
  if (summary.status != "measured" && !verification["reason"].is_null())
    summary.reason = verification["reason"].as_string();
  const bool is_unchanged =
      std::ranges::all_of(report["steps"].as_list(), [](const Value& step) { return step["changes"] == Value(0); });
  const bool has_compared = summary.status != "failed" && summary.status != "skipped";
  if (!verification["measured_on"].is_null()) {
    add_loss(summary, report);
  } else if (has_compared && verification["tensors_compared"] != Value(0)) {
    add_comparison(summary, verification);
  } else if (summary.status == "passed" && is_unchanged && verification["litert"].is_null()) {
    summary.status = "unchanged";
    summary.reason = summary.exports.empty() ? "no step changed the model, so there was nothing to compare"
                                             : "no step changed the model";
  } else if (summary.status == "passed") {
    summary.reason = "no step changed what an operator computes";
  }
  // A program that embeds the engine may score the models itself, on data that the engine never sees.
  if (const Value& metric = verification["metric"]; !metric.is_null()) summary.own_score = metric["text"].as_string();
  return summary;
}

std::string findings_text(const AccuracySummary& summary) {
  std::vector parts{summary.basis.empty() ? summary.brief : summary.brief + ' ' + summary.basis, summary.own_score,
                    summary.floor.empty() ? "" : "the floor is " + summary.floor, summary.reason, summary.exports};
  std::erase(parts, "");
  return printable(fmt::to_string(fmt::join(parts, "; ")));
}

std::string to_string(const AccuracySummary& summary) {
  const std::string findings = findings_text(summary);
  return summary.status + (findings.empty() ? "" : summary.brief.empty() ? ": " : ", ") + findings;
}

bool restates_accuracy(const std::string& note, const Value& step, const Value& report) {
  const Value own = own_score_of(step, report["verification"]);
  return !own.is_null() && note.find(" dB") != std::string::npos &&
         note.find(fmt::format(" on {} ", to_json(own["samples"]))) != std::string::npos;
}

}  // namespace tflpipe::view
