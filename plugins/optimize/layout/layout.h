#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tflpipe/shape.h"

namespace tflpipe::optimize {

/// A way to hold a tensor: its axes reordered, with unit axes added or dropped. A one-dimensional convolution between
/// a framework's [N,C,W] and TFLite's [N,1,W,C] needs both.
class Layout {
 public:
  /// Stands for a unit axis that the other side lacks.
  static constexpr int none = -1;

  /// `sources` has, for each new axis, the old axis that it is.
  Layout(int old_rank, std::vector<int> sources) : old_rank_(old_rank), sources_(std::move(sources)) {}
  explicit Layout(const Permutation& permutation) : Layout(permutation.rank(), permutation.axes()) {}

  int old_rank() const { return old_rank_; }
  int new_rank() const { return static_cast<int>(sources_.size()); }
  const std::vector<int>& sources() const { return sources_; }
  /// Where an old axis goes.
  int place_of(std::int64_t old_axis) const;
  bool is_identity() const;
  bool is_permutation() const;
  Layout inverse() const;
  /// The same for an operand of lower rank, which broadcasting aligns at the last axis.
  Layout for_rank(int rank) const;
  /// The same for a result that lacks some of the old axes.
  Layout without(std::span<const std::int64_t> old_axes) const;

  /// Only unit axes would be dropped.
  bool suits(const Shape& shape) const;
  Shape apply(const Shape& shape) const { return Shape(apply(shape.dims(), Dim(1))); }
  /// Reorders a list that has one entry an axis; `fill` is the entry of an added axis.
  template <class T>
  std::vector<T> apply(const std::vector<T>& per_axis, T fill) const {
    std::vector<T> result;
    result.reserve(sources_.size());
    for (const int source : sources_) result.push_back(source == none ? fill : per_axis.at(source));
    return result;
  }

  bool operator==(const Layout&) const = default;

 private:
  int old_rank_;
  std::vector<int> sources_;
};

}  // namespace tflpipe::optimize
