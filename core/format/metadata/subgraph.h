#pragma once

// The SubGraphMetadata table, which has each of its lists twice: for the inputs and for the outputs.

#include <array>
#include <map>
#include <string>
#include <vector>

#include "tflpipe/graph.h"
#include "tflpipe/value.h"

namespace tflpipe::metadata {

enum class Side : std::uint8_t { Input, Output };
inline constexpr std::array<Side, 2> both_sides{Side::Input, Side::Output};

inline std::string to_string(Side side) { return side == Side::Input ? "input" : "output"; }
inline std::vector<Tensor> tensors_on(Side side, Graph graph) {
  return side == Side::Input ? graph.inputs() : graph.outputs();
}

inline std::string tensors_key(Side side) { return to_string(side) + "_tensor_metadata"; }
inline std::string groups_key(Side side) { return to_string(side) + "_tensor_groups"; }
inline std::string units_key(Side side) { return to_string(side) + "_process_units"; }

/// A table that only names the graph's inputs and outputs.
Value plain_subgraph(Graph graph);
/// The groups under their members' new names. A member that has none leaves, and an empty group goes.
Value::List regrouped(const Value& groups, const std::map<std::string, std::string>& new_names);

}  // namespace tflpipe::metadata
