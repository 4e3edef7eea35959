#pragma once

// A graph as the nodes that compute it, before they have an order of rows or a place in the arena.

#include <optional>
#include <unordered_map>

#include "cpu.h"
#include "node.h"
#include "source.h"

namespace tflpipe::c {

class Program {
 public:
  Program(Graph graph, Family family) : graph_(graph), family_(family) {}

  Graph graph() const { return graph_; }
  Family family() const { return family_; }
  Source& source() { return source_; }

  /// Nodes of one row keep their order if their operators have effects.
  void add(Node node) { nodes_.push_back(std::move(node)); }
  /// Says that `view` is the bytes of `tensor`, so that no node need write it.
  void alias(Tensor view, Tensor tensor) { roots_[view] = root_of(tensor); }
  /// Bytes that last from call to call, which `NAME_init` sets to `initial`. Whoever gives the same `key` gets the
  /// same state. Returns its number, for `Places::state`.
  int state(const std::string& key, const Array& initial);
  bool has_state(const std::string& key) const { return state_numbers_.contains(key); }

  /// With several inputs, firmware copies outputs back to some of them, and sets others only once.
  bool keeps_inputs() const { return graph_.inputs().size() > 1; }
  /// So an output that is an input's bytes is copied, to the state with this number. Ask before the arena is planned.
  std::optional<int> own_place_of(Tensor output);

  const std::vector<Node>& nodes() const { return nodes_; }
  std::vector<Node>& nodes() { return nodes_; }
  const std::vector<Array>& states() const { return states_; }
  /// The tensor whose bytes it is: itself, unless it is a view.
  Tensor root_of(Tensor tensor) const;

 private:
  Graph graph_;
  Family family_;
  Source source_;
  std::vector<Node> nodes_;
  std::vector<Array> states_;
  std::unordered_map<std::string, int> state_numbers_;
  std::unordered_map<Tensor, Tensor> roots_;
};

}  // namespace tflpipe::c
