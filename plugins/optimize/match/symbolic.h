#pragma once

#include <cstdint>
#include <optional>

#include "tflpipe/graph.h"

namespace tflpipe::optimize {

/// One element of an integer tensor, as a number plus, perhaps, an element of a tensor that is computed at run time.
struct SymbolicInt {
  std::int64_t number = 0;
  Tensor unknown{};
  std::int64_t index = 0;

  /// The difference, if the unknowns cancel.
  std::optional<std::int64_t> minus(const SymbolicInt& other) const;
};

/// Follows an element back through PACK, slices of vectors and additions of constants.
SymbolicInt trace_element(Tensor tensor, std::int64_t index);

}  // namespace tflpipe::optimize
