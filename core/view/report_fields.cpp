#include "view/report_fields.h"

#include <fmt/core.h>

#include <map>

#include "pipeline/reserved_arena.h"
#include "tflpipe/error.h"
#include "view/accuracy_summary.h"

namespace tflpipe::view {

Value::List items_of(const Value& list) { return list.is_null() ? Value::List{} : list.as_list(); }

Value::Map entries_of(const Value& map) { return map.is_null() ? Value::Map{} : map.as_map(); }

std::string text_of(const Value& text) {
  if (text.is_null()) return {};
  std::string lines;
  std::string_view rest = text.as_string();
  for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos; rest.remove_prefix(end + 1))
    lines += printable(rest.substr(0, end)) + '\n';
  return lines + printable(rest);
}

bool has_layer_errors(const Value& step) { return step["details"]["layers"].kind() == Value::Kind::List; }

Value::List notes_of(const Value& step, const Value& report) {
  Value::List notes = items_of(step["notes"]);
  std::erase_if(notes, [&](const Value& note) { return restates_accuracy(note.as_string(), step, report); });
  return notes;
}

std::vector<Figure> headline_figures(const Value& report) {
  const auto figure = [&](const char* field, const char* short_label, const char* label, auto* text) {
    const auto of = [&](const char* side) {
      return report[side][field].is_null() ? std::nullopt : std::optional(report[side][field].as_int());
    };
    return Figure{short_label, label, text, of("before"), of("after")};
  };
  const std::optional<ReservedArena> arena = arena_in(report);
  // Beside an exported file, a plain size would be taken for that one's.
  const bool has_export = !report["verification"]["products"].is_null();
  return {figure("ops", "operators", "Operators", count_text),
          figure("bytes", has_export ? "as .tflite" : "file", has_export ? "Size as .tflite" : "File size", size_text),
          figure("macs", "MACs", "MACs", count_text),
          arena ? Figure{"arena", "Arena", size_text, arena->before, arena->bytes, true, arena->budget}
                : figure("arena_bytes", "activations", "Activations", size_text)};
}

std::string arena_remark(const Figure& arena) {
  const std::int64_t bytes = arena.after.value_or(0);
  std::string exact = count_text(bytes) + " bytes to reserve";
  if (!arena.budget) return exact;
  return fmt::format("{}, {} the budget of {}", exact, bytes <= *arena.budget ? "within" : "over",
                     size_text(*arena.budget));
}

std::vector<Declined> declined_in(const Value& step) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> causes;
  for (const Value& entry : items_of(step["declined"]))
    causes[{entry["rewrite"].as_string(), entry["reason"].as_string()}].push_back(printable(entry["op"].as_string()));
  std::vector<Declined> declined;
  declined.reserve(causes.size());
  for (const auto& [cause, ops] : causes) declined.push_back({printable(cause.first), printable(cause.second), ops});
  return declined;
}

}  // namespace tflpipe::view
