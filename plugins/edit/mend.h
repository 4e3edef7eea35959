#pragma once

// Converters write sizes into constants and options. These functions say what those become when an input is resized.

#include <functional>
#include <string>

#include "reshape_target.h"
#include "tflpipe/model.h"

namespace tflpipe::edit {

/// What kind of change is being followed through a graph.
struct Resizing {
  /// The old size of the batch, if only that changes.
  std::optional<std::int64_t> batch{};
  /// The sizes that change are to be chosen at run time, so none may be written into the model.
  bool is_open = false;
};

/// An edit that can be made to an operator in any copy of its model.
struct Mend {
  std::function<void(Op)> apply{};
  /// Set where the edit, or the lack of one, is a guess that the user should hear of.
  std::string warning{};
};

/// `old` and `op` are one operator, before the change and with its inputs resized.
/// Throws ModelError if the operator cannot follow.
Mend mend_for(Op old, Op op, const Resizing& resizing);

}  // namespace tflpipe::edit
