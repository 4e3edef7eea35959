#pragma once

// What the evaluator refuses, so that a wrong or hostile model ends in an error. docs/evaluator.md states them.

#include <cstdint>

namespace tflpipe::eval::limits {

// A fuzzer must reach the limits many times a second.
#ifdef TFLPIPE_FUZZING
inline constexpr int shrink = 4000;
#else
inline constexpr int shrink = 1;
#endif

inline constexpr std::int64_t tensor_bytes = (std::int64_t{1} << 31) / shrink;
/// These three are for one operator of the outermost graph, with all that it runs in turn.
inline constexpr double work = 1e12 / shrink;
inline constexpr int loop_iterations = 100'000 / shrink;
inline constexpr int subgraph_calls = 10 * loop_iterations;
inline constexpr int nesting = 64;

}  // namespace tflpipe::eval::limits
