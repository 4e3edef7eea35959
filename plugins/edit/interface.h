#pragma once

// What the passes that change a graph's inputs and outputs have in common.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "format/metadata/descriptions.h"
#include "tflpipe/pass.h"

namespace tflpipe::edit {

using Names = std::vector<std::string>;
using Tensors = std::vector<Tensor>;

using metadata::Descriptions;
using metadata::Side;
using metadata::tensors_on;

template <class Range, class T>
bool contains(const Range& range, const T& item) {
  return std::ranges::find(range, item) != std::ranges::end(range);
}

/// The option `signature`, and the graph that it chooses.
Option<std::optional<std::string>> signature_option();
Graph chosen_graph(const PassContext& context);
/// Throws UsageError with the nearest key.
std::size_t find_signature(const std::vector<Signature>& signatures, const std::string& key);

bool is_on_interface(Tensor tensor);
/// `find_tensor` for each reference. Throws UsageError if two mean one tensor.
Tensors find_tensors(const Tensors& candidates, const Names& references, std::string_view what);

/// The tensors that a pass with the options `input`, `output` and `tensors` is to change on one side: those that are
/// named, or if none are, all that it `suits`. Throws UsageError for a named one that it does not, as `needs` says.
Tensors chosen_tensors(Graph graph, Side side, const Names& named, bool (*suits)(Tensor), std::string_view needs);

/// Puts `replacement` wherever `old` is on one side, with its names and its description.
/// If `old` stays in the graph, its own name gains `suffix`.
void hand_over(Descriptions& descriptions, Side side, Tensor old, Tensor replacement, std::string_view suffix);
/// Calls `edit` on each signature of a graph.
void edit_signatures(Graph graph, const std::function<void(Signature&)>& edit);
/// `wanted`, or that with a number, so that it is none of `taken`.
std::string unused_name(const std::string& wanted, const Names& taken);
Names names_of(const Tensors& tensors);

/// Gives the custom operators of `model` the meanings that they have in `known`.
void share_custom_operators(const Model& known, Model& model);

/// A seeded value for each tensor; each `round` gives others.
std::vector<Array> seeded_values(const Tensors& tensors, int round = 0);

}  // namespace tflpipe::edit
