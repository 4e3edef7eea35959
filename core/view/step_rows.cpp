#include "view/step_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/trim.hpp>

#include "tflpipe/error.h"
#include "verify/metrics/energy.h"
#include "view/report_fields.h"

namespace tflpipe::view {
namespace {

/// A layer's name and kind, and where its box is.
Value layer_cell(const Value& entry, const OperatorIndex& index) {
  constexpr std::size_t longest_name = 60;
  const Op op = index.find(entry);
  // Earlier releases gave a layer the name that a pass had made up for it.
  const bool is_made_up = op && text_of(entry["name"]).find('#') != std::string::npos;
  const std::string name = is_made_up ? index.name_of(op) : entry["name"].as_string();
  return Value::Map{{"name", layer_label(name, longest_name)},
                    {"title", op ? index.title_of(op) : text_of(entry["type"])},
                    {"address", op ? index.address_of(op) : ""}};
}

/// Such as `left_in_float`.
bool lists_reasons_by_layer(const Value& detail) {
  const auto is_entry = [](const Value& entry) {
    return std::ranges::all_of(std::array{"name", "type", "reason"},
                               [&](const char* key) { return entry[key].kind() == Value::Kind::String; });
  };
  return detail.kind() == Value::Kind::List && !detail.as_list().empty() &&
         std::ranges::all_of(detail.as_list(), is_entry);
}

Value reasons_by_layer(std::string key, const Value::List& entries, const OperatorIndex& index) {
  std::ranges::replace(key, '_', ' ');
  Value::List rows;
  for (const Value& entry : entries) {
    const std::string remedy = entry["remedy"].is_null() ? "" : "; " + text_of(entry["remedy"]);
    rows.push_back(layer_cell(entry, index));
    rows.back().set("reason", text_of(entry["reason"]) + remedy);
  }
  return Value::Map{{"heading", fmt::format("{}: {}", printable(key), rows.size())}, {"rows", rows}};
}

Value declined_rewrites(const Value& step, const OperatorIndex& index) {
  Value::List rows;
  for (const auto& [rewrite, reason, ops] : declined_in(step)) {
    Value::List places;
    for (const std::string& op : ops) places.emplace_back(Value::Map{{"parts", index.linked(op)}});
    rows.emplace_back(Value::Map{{"rewrite", rewrite}, {"reason", reason}, {"places", places}});
  }
  return rows.empty() ? Value() : Value::Map{{"count", step["declined"].as_list().size()}, {"rows", rows}};
}

/// A line for each entry, indented by its depth. Unlike JSON it leaves names as they are.
std::string outline_of(const Value& value, const std::string& indent = "") {
  const auto is_nested = [](const Value& item) { return item.kind() == Value::Kind::Map; };
  if (value.kind() == Value::Kind::String) return printable(value.as_string()) + '\n';
  std::string text = indent.empty() ? "" : "\n";
  if (is_nested(value)) {
    for (const auto& [key, item] : value.as_map())
      text += fmt::format("{}{}: {}", indent, printable(key), outline_of(item, indent + "  "));
  } else if (value.kind() == Value::Kind::List && std::ranges::any_of(value.as_list(), is_nested)) {
    for (const Value& item : value.as_list())
      text += fmt::format("{}- {}", indent, boost::trim_left_copy(outline_of(item, indent + "  ")));
  } else {
    return to_json(value) + '\n';
  }
  return text;
}

/// A short bar is a noisy layer.
Value ratio_bar(const Value& decibels) {
  constexpr double full_bar_db = 80;
  constexpr double bad_db = 15;
  constexpr double weak_db = 25;
  if (decibels.is_null()) return {};
  const double value = decibels.as_real();
  return Value::Map{{"db", value < metrics::most_decibels ? fmt::format("{:.1f}", value) : "exact"},
                    {"width", bar_width(value, full_bar_db)},
                    {"level", value < bad_db    ? "bad"
                              : value < weak_db ? "weak"
                                                : "good"}};
}

}  // namespace

Value::List step_rows(const Value& report, const OperatorIndex& index) {
  Value::List rows;
  for (const Value& step : items_of(report["steps"])) {
    Value::List rewrites;
    for (const auto& [name, count] : entries_of(step["rewrites"]))
      rewrites.emplace_back(Value::Map{{"name", printable(name)}, {"count", count}});
    Value::List lists;
    Value::Map details;
    for (const auto& [key, detail] : entries_of(step["details"])) {
      const bool is_shown_elsewhere = key == "layers" && has_layer_errors(step);
      if (lists_reasons_by_layer(detail)) lists.push_back(reasons_by_layer(key, detail.as_list(), index));
      else if (!is_shown_elsewhere && detail != Value(Value::List())) details.emplace_back(key, detail);
    }
    rows.emplace_back(
        Value::Map{{"pass", text_of(step["pass"])},
                   {"changes", count_text(step["changes"].as_int())},
                   {"ms", fmt::format("{:.1f}", step["ms"].as_real())},
                   {"rewrites", rewrites},
                   {"notes", linked_texts(notes_of(step, report), index)},
                   {"declined", declined_rewrites(step, index)},
                   {"lists", lists},
                   {"details", details.empty() ? Value() : Value::Map{{"parts", index.linked(outline_of(details))}}}});
  }
  return rows;
}

Value::List measured_layers(const Value& report) {
  Value::List layers;
  for (const Value& step : items_of(report["steps"])) {
    if (has_layer_errors(step)) layers = step["details"]["layers"].as_list();
  }
  return layers;
}

Value layer_rows(const Value& report, const OperatorIndex& index) {
  constexpr std::size_t most_unfolded = 15;
  std::array<Value::List, 2> rows;
  for (const Value& layer : measured_layers(report)) {
    Value row = layer_cell(layer, index);
    row.set("precision", text_of(layer["precision"]));
    row.set("alone", ratio_bar(layer["sensitivity_db"]));
    row.set("here", ratio_bar(layer["sqnr_db"]));
    rows[rows[0].size() < most_unfolded ? 0 : 1].push_back(std::move(row));
  }
  if (rows[0].empty()) return {};
  Value::List groups{Value::Map{{"rows", rows[0]}}};
  if (!rows[1].empty()) groups.emplace_back(Value::Map{{"rows", rows[1]}, {"folded", rows[1].size()}});
  return Value::Map{{"groups", groups}};
}

}  // namespace tflpipe::view
