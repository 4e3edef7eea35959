#pragma once

// What the terminal and the page both read from a run's report.

#include <array>
#include <string>
#include <vector>

#include "tflpipe/value.h"
#include "view/wording.h"

namespace tflpipe::view {

/// A report leaves its empty lists out.
Value::List items_of(const Value& list);

/// Whether a step's `details` list the errors of layers, as those of `quantize` do.
bool has_layer_errors(const Value& step);

/// A field of `before` and `after`.
struct Figure {
  const char* field;
  const char* short_label;
  const char* label;
  std::string (*text)(std::int64_t);
};
inline constexpr std::array headline_figures{
    Figure{"ops", "operators", "Operators", count_text}, Figure{"bytes", "file", "File size", size_text},
    Figure{"macs", "MACs", "MACs", count_text}, Figure{"arena_bytes", "activations", "Activation memory", size_text}};

/// A rewrite that declined for one reason, at one or more operators. All of it is printable.
struct Declined {
  std::string rewrite;
  std::string reason;
  /// Such as `ADD 'x' and 3 more`.
  std::string where;
};
std::vector<Declined> declined_in(const Value& step);

}  // namespace tflpipe::view
