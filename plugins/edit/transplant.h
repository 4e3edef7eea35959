#pragma once

#include <unordered_map>

#include "interface.h"

namespace tflpipe::edit {

/// Copies operators of one graph to the end of a graph of another model, with their tensors and subgraphs.
class Transplant {
 public:
  explicit Transplant(Graph target) : target_(target) {}

  /// Has a tensor of the target stand for one of the source.
  void substitute(Tensor source, Tensor target) { copies_[source] = target; }
  /// What stands for `source`; it is copied on first use.
  Tensor copy(Tensor source);
  Tensors copy(Tensors sources);
  void copy(Op source);

 private:
  Graph target_;
  std::unordered_map<Tensor, Tensor> copies_;
};

/// Gives the custom operators of `model` the meanings that they have in `known`.
void share_custom_operators(const Model& known, Model& model);

}  // namespace tflpipe::edit
