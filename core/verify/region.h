#pragma once

// The operators that make one tensor, before a step and after it, cut out so that they can run on values of our choice.

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "verify/promises.h"

namespace tflpipe {

/// Knows which tensors of one model should differ from one input to the next.
class VaryingTensors {
 public:
  bool contains(Tensor tensor);

 private:
  std::map<int, std::vector<bool>> by_graph_;
};

/// Gives the results of an operator, and may first change its operands.
using OpRunner = std::function<std::vector<Array>(Op op, std::vector<Array>& operands)>;

/// Adds the results of `ops` to `values`, but for those that it has already.
void run_ops(std::span<const Op> ops, std::unordered_map<Tensor, Array>& values, const OpRunner& run);

struct Region {
  /// Values for tensors of the old model.
  using Values = std::unordered_map<Tensor, Array>;
  /// For each side. A larger one is most of a network, on which no chosen value reaches a chosen place.
  static constexpr std::size_t most_ops = 256;

  struct Side {
    Tensor result;
    /// In the order of execution.
    std::vector<Op> ops{};
    /// What they read, but for constants and state.
    std::vector<Tensor> sources{};

    /// The result, from values for tensors of the side's own model. Throws ModelError.
    Array run(Values values, const OpRunner& run_op) const;
  };

  const Promises* promises;
  Side before;
  Side after;
  /// The sources of both sides as tensors of the old model: those that follow the model's inputs, and the others.
  std::vector<Tensor> data{};
  std::vector<Tensor> fixed{};

  /// Both give the result in the terms of the new model, on fresh state. They throw ModelError.
  Array run_before(const Values& values) const;
  Array run_after(const Values& values) const;
  const TensorType& expected_type() const;
};

class Regions {
 public:
  explicit Regions(const Promises& promises) : promises_(promises) {}

  /// Goes back from an old tensor and the new one that should equal it, as far as tensors that both models have.
  /// Nothing if that is too far, or leads to an input that the old model lacks.
  /// The old side also stops at `stops`.
  std::optional<Region> between(Tensor was, Tensor tensor, std::span<const Tensor> stops = {});
  /// The latest source that only one side reads; null if both read the same.
  Tensor unshared_source(const Region& region);
  /// These two are for the old model.
  bool varies(Tensor tensor) { return varying_.contains(tensor); }
  /// In the order of execution; -1 for a null handle.
  int position(Op op);

 private:
  using Tensors = std::unordered_set<Tensor>;

  std::optional<Region> cut(Tensor was, Tensor tensor, const Tensors& computed, std::span<const Tensor> stops);

  const Promises& promises_;
  VaryingTensors varying_;
  std::unordered_map<Op, int> positions_;
};

}  // namespace tflpipe
