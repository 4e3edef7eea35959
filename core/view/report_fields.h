#pragma once

// What the terminal and the page both read from a run's report.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tflpipe/value.h"
#include "view/wording.h"

namespace tflpipe::view {

/// A report leaves out what is empty.
Value::List items_of(const Value& list);
Value::Map entries_of(const Value& map);
/// Printable, but with its lines kept.
std::string text_of(const Value& text);

/// Whether a step's `details` list the errors of layers, as those of `quantize` do.
bool has_layer_errors(const Value& step);
/// Less those that would give a second figure for the product's accuracy.
Value::List notes_of(const Value& step, const Value& report);

/// What a run is judged by at a glance.
struct Figure {
  const char* short_label;
  const char* label;
  std::string (*text)(std::int64_t);
  std::optional<std::int64_t> before;
  std::optional<std::int64_t> after;
  /// Only the arena has these.
  bool is_arena = false;
  std::optional<std::int64_t> budget{};
};
/// The arena if a step has sized one, and otherwise the activations: never both, lest one be taken for the other.
std::vector<Figure> headline_figures(const Value& report);
/// Such as `77,104 bytes to reserve, within the budget of 80.0 KiB`.
std::string arena_remark(const Figure& arena);

/// A rewrite that declined for one reason, at one or more operators. All of it is printable.
struct Declined {
  std::string rewrite;
  std::string reason;
  std::vector<std::string> ops;
};
std::vector<Declined> declined_in(const Value& step);

}  // namespace tflpipe::view
