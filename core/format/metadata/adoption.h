#pragma once

#include <map>
#include <vector>

#include "format/metadata/subgraph.h"
#include "tflpipe/model.h"

namespace tflpipe::metadata {

/// For each input and output of another model's main graph, the one that stands for it here, or null.
using Counterparts = std::map<Side, std::vector<Tensor>>;

/// For a graph that has taken in the main graph of `other`: carries over that model's attached files, and what its
/// TFLITE_METADATA says of the tensors that have counterparts. Throws ModelError if some of that would be lost.
void adopt_descriptions(Graph graph, const Model& other, const Counterparts& counterparts);

}  // namespace tflpipe::metadata
