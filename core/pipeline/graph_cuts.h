#pragma once

// Smaller models that are parts of a larger one. Tensors keep their names and ids.

#include <optional>
#include <span>
#include <vector>

#include "tflpipe/model.h"

namespace tflpipe {

/// Renames the tensors whose names are empty or repeated within their graph.
void give_distinct_names(Model& model);

/// A model of what makes `result` from `sources`, and from any graph inputs that it needs besides.
Model cut_between(std::span<const Tensor> sources, Tensor result);

/// The tensors that lie so many operators before these, or at the start of the graph.
std::vector<Tensor> further_back(std::vector<Tensor> tensors, int steps);

/// The main graph with fewer operators: ending at each of its tensors in turn, and then starting at each.
std::vector<Model> smaller_graphs(const Model& model);

/// With each size of the inputs that the operators leave open brought down to `size`. Nothing if none is larger, or the
/// operators refuse it.
std::optional<Model> with_small_inputs(const Model& model, std::int64_t size);

}  // namespace tflpipe
