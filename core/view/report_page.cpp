#include "view/report_page.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "pipeline/reserved_arena.h"
#include "support/files/stem.h"
#include "targets/placement/arena.h"
#include "tflpipe/error.h"
#include "view/accuracy_summary.h"
#include "view/explorer.h"
#include "view/memory_plot.h"
#include "view/page_template.h"
#include "view/report_fields.h"
#include "view/sample_panels.h"
#include "view/step_rows.h"

namespace tflpipe::view {
namespace {

Value::List figure_cards(const Value& report) {
  Value::List cards;
  for (const Figure& figure : headline_figures(report)) {
    const auto [before, after] = std::pair(figure.before, figure.after);
    if (!before && !after) continue;
    Value card = Value::Map{{"label", figure.label}, {"now", figure.text(after ? *after : *before)}};
    if (!after) card.set("was", "as given");
    if (before && after) {
      card.set("was", before == after ? "unchanged" : "was " + figure.text(*before));
      // A gain that still misses the budget is no good news.
      if (!figure.budget || after <= figure.budget) card.set("change", change_text(*before, *after));
      card.set("trend", after < before ? "better" : "worse");
    }
    if (figure.is_arena) card.set("remark", arena_remark(figure));
    if (figure.budget && after) {
      card.set("budget", Value::Map{{"width", bar_width(*after, *figure.budget)},
                                    {"level", after > figure.budget ? "bad" : "good"}});
    }
    cards.push_back(std::move(card));
  }
  return cards;
}

Value::List product_checks(const Value& report) {
  Value::List rows;
  for (const Value& check : items_of(report["verification"]["products"])) {
    std::vector<std::string> inputs;
    for (const Value& input : items_of(check["inputs"])) inputs.push_back(text_of(input));
    const bool has_passed = check["status"] == Value("passed");
    rows.emplace_back(Value::Map{
        {"product", text_of(check["product"])},
        {"status", text_of(check["status"])},
        {"finding",
         has_passed
             ? fmt::format("was {}, and agrees with the model on {}", text_of(check["method"]), fmt::join(inputs, ", "))
             : (check["status"] == Value("failed") ? "differs from the model: " : "was not checked: ") +
                   text_of(check["reason"])}});
  }
  return rows;
}

/// What verification tried besides its samples, on the regions that exact steps changed.
std::string rare_inputs_text(const Value& verification) {
  const Value& hunt = verification["hunt"];
  if (hunt.is_null() || verification["status"] == Value("skipped")) return {};
  std::vector<std::string> others;
  for (const auto& [key, what] : {std::pair{"like_one_tried", "like one that was tried"},
                                  {"only_move_data", "only moving data"},
                                  {"not_tried", "not tried"},
                                  {"differ_harmlessly", "with a harmless difference"}}) {
    if (hunt[key] != Value(0)) others.push_back(fmt::format("; {} {}", to_json(hunt[key]), what));
  }
  std::vector<std::string> kinds;
  for (const auto& [kind, count] : entries_of(hunt["inputs"])) kinds.push_back(printable(kind));
  return fmt::format("{} of {} regions that exact steps changed{}{}{}", to_json(hunt["tried"]),
                     to_json(hunt["regions"]), kinds.empty() ? "" : ", with ", fmt::join(kinds, ", "),
                     fmt::join(others, ""));
}

Value verification_section(const Value& report, const OperatorIndex& index) {
  const Value& verification = report["verification"];
  const AccuracySummary summary = accuracy_in(report);
  Value::List facts;
  for (const auto& [value, label] : summary.figures)
    facts.emplace_back(Value::Map{{"value", value}, {"label", printable(label)}});
  Value::List left_out;
  for (const Value& entry : items_of(verification["left_out"])) {
    left_out.emplace_back(fmt::format("{} {}: {}", text_of(entry[entry["rewrite"].is_null() ? "pass" : "rewrite"]),
                                      entry["op"].is_null() ? "" : "at " + text_of(entry["op"]),
                                      text_of(entry["reason"])));
  }
  const bool is_said_elsewhere =
      !verification["gaps"].is_null() || summary.status == "failed" || summary.reason.empty();
  return Value::Map{{"status", printable(summary.status)},
                    {"facts", facts},
                    {"basis", summary.basis},
                    {"own_score", printable(summary.own_score)},
                    {"floor", printable(summary.floor)},
                    {"reasons", linked_texts(is_said_elsewhere ? Value::List() : Value::List{summary.reason}, index)},
                    {"gaps", linked_texts(items_of(verification["gaps"]), index)},
                    {"rare_inputs", rare_inputs_text(verification)},
                    {"left_out", linked_texts(left_out, index)},
                    {"checks", product_checks(report)}};
}

Value::List operator_kinds(const Value& before, const Value& after) {
  std::map<std::string, std::array<std::int64_t, 2>> counts;
  for (const auto& [kind, count] : entries_of(before["operators"])) counts[kind][0] = count.as_int();
  for (const auto& [kind, count] : entries_of(after["operators"])) counts[kind][1] = count.as_int();
  std::vector<std::pair<std::string, std::array<std::int64_t, 2>>> sorted(counts.begin(), counts.end());
  const auto larger = [](const auto& entry) { return std::ranges::max(entry.second); };
  std::ranges::stable_sort(sorted, std::greater{}, larger);
  Value::List rows;
  for (const auto& [kind, count] : sorted) {
    rows.emplace_back(Value::Map{{"kind", printable(kind)},
                                 {"old", count[0]},
                                 {"now", after.is_null() ? Value() : Value(count[1])},
                                 {"old_width", bar_width(count[0], larger(sorted[0]))},
                                 {"now_width", bar_width(count[1], larger(sorted[0]))}});
  }
  return rows;
}

Value interface_section(const ExploredModel& explored, const Value& summary) {
  const Graph graph = explored.model->main();
  Value::List rows;
  for (const auto& [side, tensors] : {std::pair{"input", graph.inputs()}, {"output", graph.outputs()}}) {
    for (int number = 0; const Tensor tensor : tensors) {
      rows.emplace_back(Value::Map{{"side", side},
                                   {"number", number++},
                                   {"name", printable(tensor.name())},
                                   {"type", type_text(tensor)},
                                   {"scales", scales_text(tensor)}});
    }
  }
  return Value::Map{{"stage", explored.stage}, {"ports", rows}, {"runtime", text_of(summary["runtime_version"])}};
}

/// Live bytes are those of TFLite Micro with the kernels that the arena is sized for. Another runtime's are not known.
std::vector<ExploredModel> models_to_explore(const Value& report, const Model* before, const Model* after,
                                             const OperatorIndex& index) {
  const std::optional<ReservedArena> arena = arena_in(report);
  const auto kernels = arena ? arena->sized_for : placement::Kernels::Reference;
  std::vector<ExploredModel> models;
  for (const auto& [stage, model] : {std::pair{"before", before}, {"after", after}}) {
    if (model == nullptr) continue;
    models.push_back({stage, model});
    if (kernels) models.back().live_bytes = placement::live_bytes_by_op(*model, *kernels);
  }
  for (const Value& layer : measured_layers(report)) {
    const Op op = index.find(layer);
    if (!op) continue;
    for (ExploredModel& explored : models) {
      const Op own = &op.graph().model() == explored.model ? op : index.twin_of(op);
      if (own) explored.errors.emplace(own, layer);
    }
  }
  return models;
}

/// Where the run's product holds most memory. Null if a step has sized a model that the page lacks.
std::pair<Op, std::int64_t> peak_of(const std::vector<ExploredModel>& models, const Value& report) {
  if (models.empty() || models.back().live_bytes.empty()) return {};
  const bool is_product = models.back().stage == std::string_view("after");
  if (!is_product && (arena_in(report) || !report["after"].is_null())) return {};
  const std::vector<std::int64_t>& bytes = models.back().live_bytes;
  const auto peak = std::ranges::max_element(bytes);
  return {models.back().model->main().ops().at(peak - bytes.begin()), *peak};
}

Value graph_section(const std::vector<ExploredModel>& models, const OperatorIndex& index) {
  try {
    return models.empty() ? Value() : Value::Map{{"explorer", explorer_html(models, index)}};
  } catch (const Error& error) {
    // The rest of the page is worth having.
    return Value::Map{{"no_drawing", error.what()}};
  }
}

Value::List missing_models(const Value& report, const Model* before, const Model* after) {
  Value::List missing;
  if (before == nullptr && !report["before"].is_null()) missing.emplace_back("original");
  // A run that was asked for one exported file wrote no model.
  const bool wrote_model = !report["output"].is_null() && files::has_model_extension(report["output"].as_string());
  if (after == nullptr && wrote_model) missing.emplace_back("result");
  return missing;
}

Value page_fields(const Value& report, const Model* before, const Model* after) {
  const bool is_unchanged = report["before"]["hash"] == report["after"]["hash"];
  if (is_unchanged && after == nullptr) after = before;
  const Value::List missing = missing_models(report, is_unchanged ? after : before, after);
  if (is_unchanged) before = nullptr;
  OperatorIndex index(before, after);
  const std::vector<ExploredModel> models = models_to_explore(report, before, after, index);
  Value plot = memory_plot(models);
  if (const auto [op, bytes] = peak_of(models, report); op && !plot.is_null()) {
    index.prefer(op);
    plot.set("peak",
             Value::Map{{"size", size_text(bytes)}, {"title", index.title_of(op)}, {"address", index.address_of(op)}});
    const Figure shown = headline_figures(report).back();
    const std::string placed = size_text(shown.after.value_or(shown.before.value_or(bytes)));
    if (!shown.is_arena && placed != size_text(bytes)) plot.set("placed", placed);
  }
  Value::List interfaces;
  for (const ExploredModel& explored : models)
    interfaces.push_back(interface_section(explored, report[explored.stage]));
  Value::List products;
  for (const Value& path : items_of(report["products"])) products.emplace_back(text_of(path));
  const auto section = [](const Value::List& rows) { return rows.empty() ? Value() : Value::Map{{"rows", rows}}; };
  const std::string input = text_of(report["input"]);
  return Value::Map{
      {"title", input.substr(input.find_last_of('/') + 1)},
      {"style", page_file("page.css") + page_file("report.css")},
      {"input", input},
      {"pipeline", text_of(report["pipeline"])},
      {"version", text_of(report["version"])},
      {"status", text_of(report["status"])},
      {"errors", linked_texts(report["error"].is_null() ? Value::List() : Value::List{report["error"]}, index)},
      {"warnings", linked_texts(items_of(report["warnings"]), index)},
      {"products", products},
      {"figures", figure_cards(report)},
      {"verification", verification_section(report, index)},
      {"missing", missing},
      {"graph", graph_section(models, index)},
      {"samples", section(sample_panels(report["verification"]))},
      {"steps", section(step_rows(report, index))},
      {"layers", layer_rows(report, index)},
      {"kinds", section(operator_kinds(report["before"], report["after"]))},
      {"memory", plot},
      {"interfaces", section(interfaces)}};
}

}  // namespace
}  // namespace tflpipe::view

std::string tflpipe::render_report_page(const Value& report, const Model* before, const Model* after) {
  return view::fill_template("report.html", view::page_fields(report, before, after));
}
