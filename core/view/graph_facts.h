#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "view/operator_index.h"

namespace tflpipe::view {

/// One of the models that the explorer shows, with what has been measured of it.
struct ExploredModel {
  /// `before` or `after`.
  const char* stage;
  const Model* model;
  /// For each operator of the main graph, the bytes in use while it runs. It may be empty.
  std::vector<std::int64_t> live_bytes{};
  /// Entries of the report's `layers`.
  std::unordered_map<Op, Value> errors{};
};

/// The boxes, edges and tensors of each of a model's graphs, as page/explorer.js reads them. Throws Error if Graphviz
/// cannot lay them out.
Value graph_facts(const ExploredModel& explored, const OperatorIndex& index);

}  // namespace tflpipe::view
