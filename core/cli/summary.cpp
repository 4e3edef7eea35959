#include "cli/summary.h"

#include <fmt/core.h>

#include <map>

#include "tflpipe/error.h"
#include "view/wording.h"

namespace tflpipe::cli {
namespace {

using view::count_text;
using view::size_text;

std::string verdict(const Value& verification) {
  const std::string& status = verification["status"].as_string();
  std::string text = status;
  if (!verification["sqnr_db"].is_null()) {
    text += fmt::format(", {:.1f} dB on {} {}", verification["sqnr_db"].as_real(), verification["samples"].as_int(),
                        verification["measured_on"] == Value("noise") ? "seeded inputs" : "samples");
  } else if (const std::int64_t compared = verification["tensors_compared"].as_int(); compared > 0) {
    text += fmt::format(", {} tensor{} compared", compared, compared == 1 ? "" : "s");
  }
  if (!verification["accuracy"].is_null()) {
    text += fmt::format(", accuracy {:.2f}% (was {:.2f}%)", 100 * verification["accuracy"].as_real(),
                        100 * verification["accuracy_before"].as_real());
  }
  return status == "partial" ? text + ": " + verification["reason"].as_string() : text;
}

Value::List items_of(const Value& list) { return list.is_null() ? Value::List{} : list.as_list(); }

}  // namespace

std::string summary_table(const Value& report) {
  struct Row {
    const char* label;
    const char* field;
    std::string (*text)(std::int64_t);
  };
  std::string table = printable(report["input"].as_string() + " -> " + report["output"].as_string());
  table += fmt::format("\n  {:<12}{:>14}{:>14}\n", "", "before", "after");
  for (const Row row : {Row{"operators", "ops", count_text}, Row{"file", "bytes", size_text},
                        Row{"MACs", "macs", count_text}, Row{"activations", "arena_bytes", size_text}}) {
    const std::int64_t before = report["before"][row.field].as_int();
    const std::int64_t after = report["after"][row.field].as_int();
    table += fmt::format("  {:<12}{:>14}{:>14}{}\n", row.label, row.text(before), row.text(after),
                         before == after ? "" : "   " + view::change_text(before, after));
  }
  for (const Value& step : report["steps"].as_list()) {
    for (const Value& note : items_of(step["notes"]))
      table += fmt::format("  {}: {}\n", step["pass"].as_string(), printable(note.as_string()));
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
    std::map<std::pair<std::string, std::string>, std::vector<std::string>> declined;
    for (const Value& entry : items_of(step["declined"]))
      declined[{entry["rewrite"].as_string(), entry["reason"].as_string()}].push_back(entry["op"].as_string());
    for (const auto& [cause, ops] : declined) {
      const std::string others = ops.size() > 1 ? fmt::format(" and {} more", ops.size() - 1) : "";
      text += printable(fmt::format("  {} declined{}{}{}: {}", cause.first, ops[0].empty() ? "" : " ", ops[0], others,
                                    cause.second)) +
              "\n";
    }
  }
  return text;
}

}  // namespace tflpipe::cli
