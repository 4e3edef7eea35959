#include "view/report_page.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "targets/placement/arena.h"
#include "tflpipe/error.h"
#include "view/drawing.h"
#include "view/memory_plot.h"
#include "view/page_template.h"
#include "view/report_fields.h"
#include "view/sample_panels.h"

namespace tflpipe {
namespace {

using view::count_text;
using view::has_layer_errors;
using view::items_of;
using view::size_text;
using List = Value::List;
using Map = Value::Map;

constexpr int seconds_for_a_drawing = 15;
// Graphviz would only run into that time with more.
constexpr int most_ops_drawn = 2500;
constexpr std::size_t most_layers_plotted = 15;

Map entries_of(const Value& map) { return map.is_null() ? Map{} : map.as_map(); }
std::int64_t count_of(const Value& count) { return count.is_null() ? 0 : count.as_int(); }

/// Printable, but with its lines kept.
std::string text_of(const Value& value) {
  if (value.is_null()) return {};
  std::string text;
  std::string_view rest = value.as_string();
  for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos; rest.remove_prefix(end + 1)) {
    text += printable(rest.substr(0, end)) + '\n';
  }
  return text + printable(rest);
}

List texts_of(const Value& list) {
  List texts;
  for (const Value& item : items_of(list)) texts.emplace_back(text_of(item));
  return texts;
}

/// A bar's length, as a percentage.
std::string width_of(double part, double whole) {
  return fmt::format("{:.1f}", whole > 0 ? std::clamp(100 * part / whole, 0.0, 100.0) : 0);
}

List figures(const Value& before, const Value& after) {
  List cards;
  if (before.is_null()) return cards;
  for (const auto& [field, short_label, label, text] : view::headline_figures) {
    const std::int64_t old = count_of(before[field]);
    const std::int64_t now = after.is_null() ? old : count_of(after[field]);
    cards.emplace_back(Map{{"label", label},
                           {"now", text(now)},
                           {"was", old != now        ? "was " + text(old)
                                   : after.is_null() ? "as given"
                                                     : "unchanged"},
                           {"change", view::change_text(old, now)},
                           {"trend", now < old ? "better" : "worse"}});
  }
  return cards;
}

Value verification(const Value& result) {
  List facts;
  const auto add = [&](const char* label, const char* field, double factor, fmt::format_string<double> format) {
    if (!result[field].is_null())
      facts.emplace_back(Map{{"label", label}, {"value", fmt::format(format, factor * result[field].as_real())}});
  };
  if (count_of(result["tensors_compared"]) > 0) {
    add("tensors compared", "tensors_compared", 1, "{:.0f}");
    add("largest relative error", "max_error", 1, "{:.2g}");
  }
  add(result["measured_on"] == Value("data") ? "samples of real data" : "samples", "samples", 1, "{:.0f}");
  if (const Value& task = result["task"]; !task["score"].is_null()) {
    const double score = task["score"].as_real();
    facts.emplace_back(Map{{"label", text_of(task["metric"])},
                           {"value", task["unit"] == Value("dB") ? fmt::format("{:.1f} dB", score)
                                                                 : fmt::format("{:.1f}%", 100 * score)}});
  }
  add("signal over noise", "sqnr_db", 1, "{:.1f} dB");
  add("same top class", "top1_agreement", 100, "{:.1f}%");
  add("accuracy before", "accuracy_before", 100, "{:.2f}%");
  add("accuracy after", "accuracy", 100, "{:.2f}%");
  return Map{{"status", text_of(result["status"])},
             {"reason", result["gaps"].is_null() ? text_of(result["reason"]) : ""},
             {"gaps", texts_of(result["gaps"])},
             {"facts", facts}};
}

List declined_rewrites(const Value& step) {
  List rows;
  for (const auto& [rewrite, reason, where] : view::declined_in(step))
    rows.emplace_back(Map{{"rewrite", rewrite}, {"reason", reason}, {"where", where}});
  return rows;
}

List steps(const Value& report) {
  List rows;
  for (const Value& step : items_of(report["steps"])) {
    List rewrites;
    for (const auto& [name, count] : entries_of(step["rewrites"]))
      rewrites.emplace_back(Map{{"name", printable(name)}, {"count", count}});
    Map details = entries_of(step["details"]);
    if (has_layer_errors(step)) std::erase_if(details, [](const auto& entry) { return entry.first == "layers"; });
    rows.emplace_back(
        Map{{"pass", text_of(step["pass"])},
            {"changes", count_text(count_of(step["changes"]))},
            {"ms", fmt::format("{:.1f}", step["ms"].as_real())},
            {"rewrites", rewrites},
            {"notes", texts_of(step["notes"])},
            {"declined_count", step["declined"].is_null() ? Value() : Value(step["declined"].as_list().size())},
            {"declined", declined_rewrites(step)},
            {"details", details.empty() ? "" : text_of(to_json(details, 2))}});
  }
  return rows;
}

/// The last step's layers, worst first. A short bar is a noisy layer.
Value layer_errors(const Value& report) {
  List layers;
  for (const Value& step : items_of(report["steps"])) {
    if (has_layer_errors(step)) layers = step["details"]["layers"].as_list();
  }
  if (layers.empty()) return {};
  constexpr double full_bar_db = 80;
  const auto bar = [&](const Value& decibels) -> Value {
    if (decibels.is_null()) return {};
    const double value = decibels.as_real();
    return Map{{"db", fmt::format("{:.1f}", value)},
               {"width", width_of(value, full_bar_db)},
               {"level", value < 15   ? "bad"
                         : value < 25 ? "weak"
                                      : "good"}};
  };
  std::array<List, 2> rows;
  for (const Value& layer : layers) {
    rows[rows[0].size() < most_layers_plotted ? 0 : 1].emplace_back(
        Map{{"name", view::shortened(text_of(layer["name"]), layer["result"].is_null() ? 44 : 39)},
            {"full_name", text_of(layer["name"])},
            {"is_near", !layer["result"].is_null()},
            {"type", text_of(layer["type"])},
            {"precision", text_of(layer["precision"])},
            {"alone", bar(layer["sensitivity_db"])},
            {"here", bar(layer["sqnr_db"])}});
  }
  List groups{Map{{"rows", rows[0]}}};
  if (!rows[1].empty()) groups.emplace_back(Map{{"rows", rows[1]}, {"folded", rows[1].size()}});
  return Map{{"groups", groups}};
}

List operator_kinds(const Value& before, const Value& after) {
  std::map<std::string, std::array<std::int64_t, 2>> counts;
  for (const auto& [kind, count] : entries_of(before["operators"])) counts[kind][0] = count.as_int();
  for (const auto& [kind, count] : entries_of(after["operators"])) counts[kind][1] = count.as_int();
  std::vector<std::pair<std::string, std::array<std::int64_t, 2>>> sorted(counts.begin(), counts.end());
  const auto larger = [](const auto& entry) { return std::ranges::max(entry.second); };
  std::ranges::stable_sort(sorted, std::greater{}, larger);
  List rows;
  for (const auto& [kind, count] : sorted) {
    rows.emplace_back(Map{{"kind", printable(kind)},
                          {"old", count[0]},
                          {"now", after.is_null() ? Value() : Value(count[1])},
                          {"old_width", width_of(count[0], larger(sorted[0]))},
                          {"now_width", width_of(count[1], larger(sorted[0]))}});
  }
  return rows;
}

List ports(const Model& model) {
  List rows;
  for (const auto& [side, tensors] : {std::pair{"in", model.main().inputs()}, {"out", model.main().outputs()}}) {
    for (const Tensor tensor : tensors) {
      rows.emplace_back(Map{{"side", side},
                            {"name", printable(tensor.name())},
                            {"type", view::type_text(tensor)},
                            {"scales", view::scales_text(tensor)}});
    }
  }
  return rows;
}

Value model_section(const Model& model, const view::MemoryCurve& curve, const Value& summary) {
  Value section = Map{{"stage", curve.name}, {"ports", ports(model)}, {"runtime", text_of(summary["runtime_version"])}};
  if (const auto peak = std::ranges::max_element(curve.bytes); peak != curve.bytes.end()) {
    const auto index = peak - curve.bytes.begin();
    section.set("peak",
                fmt::format("{} at #{} {}", size_text(*peak), index, printable(model.main().ops().at(index).kind())));
  }
  if (count_of(summary["ops"]) > most_ops_drawn) {
    section.set("no_drawing", "there are too many operators; the pass extract can cut out a part");
    return section;
  }
  try {
    const std::string svg = view::dot_to_svg(view::to_dot(model), seconds_for_a_drawing);
    section.set("drawing", svg.substr(std::min(svg.find("<svg"), svg.size())));
  } catch (const Error& error) {
    // The rest of the page is worth having.
    section.set("no_drawing", error.what());
  }
  return section;
}

}  // namespace

std::string render_report_page(const Value& report, const Model* before, const Model* after) {
  const bool is_unchanged = after != nullptr && report["before"]["hash"] == report["after"]["hash"];
  std::vector<view::MemoryCurve> curves;
  List models;
  for (const auto& [stage, model] : {std::pair{"before", is_unchanged ? nullptr : before}, {"after", after}}) {
    if (model == nullptr) continue;
    curves.push_back({stage, placement::live_bytes_by_op(*model)});
    models.push_back(model_section(*model, curves.back(), report[stage]));
  }
  const std::string input = text_of(report["input"]);
  const List kinds = operator_kinds(report["before"], report["after"]);
  const List samples = view::sample_panels(report["verification"]);
  return view::fill_template("report.html", Map{{"title", input.substr(input.find_last_of('/') + 1)},
                                                {"input", input},
                                                {"pipeline", text_of(report["pipeline"])},
                                                {"version", text_of(report["version"])},
                                                {"status", text_of(report["status"])},
                                                {"error", text_of(report["error"])},
                                                {"warnings", texts_of(report["warnings"])},
                                                {"products", texts_of(report["products"])},
                                                {"figures", figures(report["before"], report["after"])},
                                                {"verification", verification(report["verification"])},
                                                {"has_samples", !samples.empty()},
                                                {"samples", samples},
                                                {"has_steps", !items_of(report["steps"]).empty()},
                                                {"steps", steps(report)},
                                                {"layers", layer_errors(report)},
                                                {"has_kinds", !kinds.empty()},
                                                {"kinds", kinds},
                                                {"memory_plot", curves.empty() ? "" : view::plot_memory(curves)},
                                                {"models", models}});
}

}  // namespace tflpipe
