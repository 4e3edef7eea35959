#include "view/report_text.h"

#include <fmt/core.h>

#include "tflpipe/error.h"
#include "view/report_fields.h"

namespace tflpipe::view {
namespace {

std::string verdict(const Value& verification) {
  const std::string& status = verification["status"].as_string();
  std::string text = status;
  const Value& task = verification["task"];
  if (!task.is_null()) text += ", " + task["text"].as_string();
  if (!verification["sqnr_db"].is_null()) text += fmt::format(", {:.1f} dB", verification["sqnr_db"].as_real());
  if (!verification["sqnr_db"].is_null() || !task.is_null()) {
    text += fmt::format(" on {} {}", verification["samples"].as_int(),
                        verification["measured_on"] == Value("noise") ? "seeded inputs" : "samples");
    if (!verification["closed_loop"].is_null()) text += " in a closed loop";
    if (const Value& agreement = verification["top1_agreement"]; !agreement.is_null() && task.is_null())
      text += fmt::format(", with the same top class on {:.1f}% of them", 100 * agreement.as_real());
  } else if (const std::int64_t compared = verification["tensors_compared"].as_int(); compared > 0) {
    text += fmt::format(", {} tensor{} compared", compared, compared == 1 ? "" : "s");
  }
  if (!verification["accuracy"].is_null()) {
    text += fmt::format(", accuracy {:.2f}% (was {:.2f}%)", 100 * verification["accuracy"].as_real(),
                        100 * verification["accuracy_before"].as_real());
  }
  return status == "partial" ? text + ": " + verification["reason"].as_string() : text;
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
    lines += fmt::format("    {:>5.1f} dB  {} {}'{}', now {}\n", alone.as_real(), printable(layer["type"].as_string()),
                         layer["result"].is_null() ? "" : "near ", printable(layer["name"].as_string()),
                         printable(layer["precision"].as_string()));
  }
  return lines.empty()
             ? ""
             : "  quantize: the most harmful layers, with the outputs' ratio if each alone is quantised:\n" + lines;
}

}  // namespace

std::string summary_table(const Value& report) {
  std::string table = printable(report["input"].as_string() + " -> " + report["output"].as_string());
  table += fmt::format("\n  {:<12}{:>14}{:>14}\n", "", "before", "after");
  for (const Figure& figure : headline_figures) {
    const std::int64_t before = report["before"][figure.field].as_int();
    const std::int64_t after = report["after"][figure.field].as_int();
    const std::string change = change_text(before, after);
    table += fmt::format("  {:<12}{:>14}{:>14}{}\n", figure.short_label, figure.text(before), figure.text(after),
                         change.empty() ? "" : fmt::format(" {:>8}", change));
  }
  for (const Value& step : report["steps"].as_list()) {
    for (const Value& note : items_of(step["notes"]))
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
  return table + fmt::format("  verification: {}\n", printable(verdict(report["verification"])));
}

std::string summary_line(const Value& report) {
  const Value& before = report["before"];
  const Value& after = report["after"];
  return fmt::format("{}: {} -> {} operators, {} -> {}, verification {}\n", printable(report["output"].as_string()),
                     before["ops"].as_int(), after["ops"].as_int(), size_text(before["bytes"].as_int()),
                     size_text(after["bytes"].as_int()), report["verification"]["status"].as_string());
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
    for (const auto& [rewrite, reason, where] : declined_in(step))
      text += fmt::format("  {} declined{}{}: {}\n", rewrite, where.empty() ? "" : " ", where, reason);
  }
  return text;
}

}  // namespace tflpipe::view
