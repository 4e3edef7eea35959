#include "cost.h"

#include <algorithm>

namespace tflpipe::optimize {
namespace {

// Both are orders of magnitude, not measurements of any one runtime: they only rank the ways to move the same data.
/// Calling an operator costs about as much as transposing this many bytes.
constexpr std::int64_t call_weight = 1024;
/// A RESHAPE is at worst a block copy.
constexpr std::int64_t copy_speedup = 8;
constexpr std::int64_t largest_counted_size = std::int64_t{1} << 32;

}  // namespace

Cost Cost::of_transpose(std::int64_t bytes) { return {call_weight + std::min(bytes, largest_counted_size) + 1, 1}; }

Cost Cost::of_reshape(std::int64_t bytes) {
  return {call_weight + (std::min(bytes, largest_counted_size) / copy_speedup), 1};
}

Cost Cost::of(Op view) {
  const std::int64_t bytes = view.output().type().byte_size();
  return view.is(OpCode::Transpose) ? of_transpose(bytes) : of_reshape(bytes);
}

}  // namespace tflpipe::optimize
