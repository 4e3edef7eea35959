#include "pipeline/reserved_arena.h"

#include <algorithm>

#include "targets/placement/options.h"
#include "tflpipe/format.h"

namespace tflpipe {
namespace {

using placement::Kernels;

// A stranger's pass may use the same keys for other things.
std::optional<std::int64_t> whole_number(const Value& value) {
  return value.kind() == Value::Kind::Int ? std::optional(value.as_int()) : std::nullopt;
}

std::optional<Kernels> kernels_named(const Value& name) {
  const auto& names = placement::kernels_names;
  const auto* found = std::ranges::find(names, name, [](std::string_view each) { return Value(each); });
  return found == std::end(names) ? std::nullopt : std::optional(static_cast<Kernels>(found - std::begin(names)));
}

std::optional<std::int64_t> bytes_to_reserve(const Value& details) {
  for (const char* key : {"total_bytes", "buffer_bytes"}) {
    if (const auto bytes = whole_number(details[key])) return bytes;
  }
  return std::nullopt;
}

/// Null if there is none that still holds.
Value details_of_last_sizing(const Value& report) {
  Value details;
  for (const Value& step : report["steps"].as_list()) {
    if (bytes_to_reserve(step["details"])) details = step["details"];
    else if (step["changes"] != Value(0)) details = {};
  }
  return details;
}

std::optional<std::int64_t> tightest_budget(const Value& report) {
  std::optional<std::int64_t> budget;
  for (const Value& step : report["steps"].as_list()) {
    const Value& details = step["details"];
    for (const auto limit : {whole_number(details["budget_bytes"]), whole_number(details["ram"]["limit"])}) {
      if (limit) budget = std::min(*limit, budget.value_or(*limit));
    }
  }
  return budget;
}

}  // namespace

std::optional<ReservedArena> arena_in(const Value& report) {
  if (const Value& arena = report["arena"]; !arena.is_null()) {
    return ReservedArena{arena["bytes"].as_int(), whole_number(arena["budget_bytes"]),
                         whole_number(arena["before_bytes"]), kernels_named(arena["sized_for"])};
  }
  const Value details = report["steps"].is_null() ? Value() : details_of_last_sizing(report);
  const auto bytes = bytes_to_reserve(details);
  if (!bytes) return std::nullopt;
  return ReservedArena{*bytes, tightest_budget(report), std::nullopt, kernels_named(details["sized_for"])};
}

Value to_value(const ReservedArena& arena) {
  Value fields = Value::Map{{"bytes", arena.bytes}};
  if (arena.budget) fields.set("budget_bytes", *arena.budget);
  if (arena.before) fields.set("before_bytes", *arena.before);
  if (arena.sized_for) fields.set("sized_for", to_string(*arena.sized_for));
  return fields;
}

void add_arena(Value& report, const Bytes& original) {
  std::optional<ReservedArena> arena = arena_in(report);
  if (!arena) return;
  const Value details = details_of_last_sizing(report);
  if (const auto kernels = kernels_named(details["kernels"])) {
    const placement::Board board{*kernels, whole_number(details["margin_bytes"]).value_or(0)};
    const Model model = read_tflite(original);
    const placement::Arena before = placement::predict_arena(model, board.kernels);
    if (before.unknown_ops.empty()) arena->before = board.ram_for(before);
  }
  report.set("arena", to_value(*arena));
}

}  // namespace tflpipe
