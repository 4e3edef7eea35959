#pragma once

// The one figure that is called the arena: the RAM that the firmware must reserve for a run's product.

#include <cstdint>
#include <optional>
#include <string>

#include "targets/placement/kernel_needs.h"
#include "tflpipe/bytes.h"
#include "tflpipe/value.h"

namespace tflpipe {

struct ReservedArena {
  std::int64_t bytes = 0;
  /// The most that the pipeline allows.
  std::optional<std::int64_t> budget{};
  /// What the original would take on the same board.
  std::optional<std::int64_t> before{};
  /// The kernels of TFLite Micro that need this much; nothing for any other runtime.
  std::optional<placement::Kernels> sized_for{};
};

/// Nothing if no step sized one, or a later step changed the model. A report without the field `arena` has it in the
/// details of its steps.
std::optional<ReservedArena> arena_in(const Value& report);

/// As that field.
Value to_value(const ReservedArena& arena);

/// Gives a report its field `arena`. `original` is the file that the run read.
void add_arena(Value& report, const Bytes& original);

}  // namespace tflpipe
