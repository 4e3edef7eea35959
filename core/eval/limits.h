#pragma once

// What the evaluator refuses, so that a wrong or hostile model ends in an error. docs/evaluator.md states them.

#include <cstdint>

namespace tflpipe::eval::limits {

inline constexpr std::int64_t tensor_bytes = std::int64_t{1} << 31;
/// For one operator of the outermost graph, with all that it runs in turn.
inline constexpr int loop_iterations = 100'000;
inline constexpr int subgraph_calls = 10 * loop_iterations;
inline constexpr int nesting = 64;

}  // namespace tflpipe::eval::limits
