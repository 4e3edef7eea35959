#pragma once

#include "tflpipe/pass.h"

namespace tflpipe::optimize {

inline constexpr const char* merge_operators_name = "merge-equal-operators";
inline constexpr const char* merge_constants_name = "merge-equal-constants";

// Both go through a hash table rather than the driver, where each reader of a tensor would have to look at all others.
// They return how many they removed.

/// Keeps the first of several operators that compute the same from the same values.
int merge_equal_operators(Graph graph, PassContext& context);
/// Keeps one of several equal constants in each graph. Those that stay, but hold equal bytes, get one buffer.
int merge_equal_constants(Model& model, PassContext& context);

}  // namespace tflpipe::optimize
