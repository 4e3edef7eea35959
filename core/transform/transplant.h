#pragma once

#include <unordered_map>
#include <vector>

#include "tflpipe/model.h"

namespace tflpipe {

/// Copies operators of one graph into another, with their tensors. Between models, their subgraphs are copied too.
class Transplant {
 public:
  /// With a null `before`, the copies go last.
  explicit Transplant(Graph target, Op before = {}) : target_(target), before_(before) {}

  /// Has a tensor of the target stand for one of the source.
  void substitute(Tensor source, Tensor target) { copies_[source] = target; }
  /// What stands for `source`; it is copied on first use.
  Tensor copy(Tensor source);
  std::vector<Tensor> copy(std::vector<Tensor> sources);
  void copy(Op source);
  /// Copies all operators of `callee`, with one of `arguments` for each of its inputs, and returns its outputs.
  std::vector<Tensor> inline_call(Graph callee, const std::vector<Tensor>& arguments);

 private:
  Graph target_;
  Op before_;
  std::unordered_map<Tensor, Tensor> copies_;
};

}  // namespace tflpipe
