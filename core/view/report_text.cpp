#include "view/report_text.h"

#include <fmt/core.h>

#include "tflpipe/error.h"
#include "view/accuracy_summary.h"
#include "view/report_fields.h"

namespace tflpipe::view {
namespace {

std::string figure_row(const Figure& figure) {
  const auto text = [&](const std::optional<std::int64_t>& value) { return value ? figure.text(*value) : ""; };
  std::string row = fmt::format("  {:<12}{:>14}{:>14}", figure.short_label, text(figure.before), text(figure.after));
  const std::string change = figure.before && figure.after ? change_text(*figure.before, *figure.after) : "";
  if (!change.empty()) row += fmt::format(" {:>8}", change);
  return row + (figure.is_arena ? "   " + arena_remark(figure) : "") + '\n';
}

/// The first few of a step's layers, which are worst first.
std::string harmful_layers(const Value& step) {
  constexpr int most_listed = 3;
  // A layer that alone leaves this much harms no task.
  constexpr double harmless_db = 50;
  if (step["pass"] != Value("quantize") || !has_layer_errors(step)) return {};
  std::string lines;
  for (int listed = 0; const Value& layer : step["details"]["layers"].as_list()) {
    if (listed++ == most_listed) break;
    const Value& alone = layer["sensitivity_db"];
    if (alone.is_null() || alone.as_real() >= harmless_db) break;
    lines += fmt::format("    {:>5.1f} dB  {} '{}', now {}\n", alone.as_real(), printable(layer["type"].as_string()),
                         printable(layer["name"].as_string()), printable(layer["precision"].as_string()));
  }
  return lines.empty()
             ? ""
             : "  quantize: the most harmful layers, with the outputs' ratio if each alone is quantised:\n" + lines;
}

}  // namespace

std::string summary_table(const Value& report) {
  std::string table = printable(report["input"].as_string() + " -> " + report["output"].as_string());
  table += fmt::format("\n  {:<12}{:>14}{:>14}\n", "", "before", "after");
  for (const Figure& figure : headline_figures(report)) table += figure_row(figure);
  for (const Value& step : report["steps"].as_list()) {
    for (const Value& note : notes_of(step, report))
      table += fmt::format("  {}: {}\n", step["pass"].as_string(), printable(note.as_string()));
    table += harmful_layers(step);
  }
  constexpr std::size_t most_listed = 6;
  const Value::List& products = report["products"].as_list();
  // The last two are the report and the model.
  for (std::size_t index = 0; index + 2 < products.size() && index < most_listed; ++index)
    table += "  wrote " + printable(products[index].as_string()) + "\n";
  if (products.size() > most_listed + 2)
    table += fmt::format("  and {} more files\n", products.size() - most_listed - 2);
  return table + fmt::format("  verification: {}\n", to_string(accuracy_in(report)));
}

std::string summary_line(const Value& report) {
  const Value& before = report["before"];
  const Value& after = report["after"];
  return fmt::format("{}: {} -> {} operators, {} -> {}, verification {}\n", printable(report["output"].as_string()),
                     before["ops"].as_int(), after["ops"].as_int(), size_text(before["bytes"].as_int()),
                     size_text(after["bytes"].as_int()), accuracy_in(report).status);
}

std::string explanation(const Value& report) {
  std::string text;
  for (const Value& step : report["steps"].as_list()) {
    text += fmt::format("{}: {} changes in {:.1f} ms\n", step["pass"].as_string(), step["changes"].as_int(),
                        step["ms"].as_real());
    if (!step["rewrites"].is_null()) {
      for (const auto& [rewrite, count] : step["rewrites"].as_map())
        text += fmt::format("  {:>6} x {}\n", count.as_int(), printable(rewrite));
    }
    for (const auto& [rewrite, reason, ops] : declined_in(step)) {
      const std::string where = ops[0] + (ops.size() > 1 ? fmt::format(" and {} more", ops.size() - 1) : "");
      text += fmt::format("  {} declined{}{}: {}\n", rewrite, where.empty() ? "" : " ", where, reason);
    }
  }
  return text;
}

}  // namespace tflpipe::view
