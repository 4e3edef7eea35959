#pragma once

#include <optional>
#include <vector>

#include "match/operands.h"

namespace tflpipe::optimize {

/// Evenly spaced entries along each axis of a tensor, however the operator that takes them spells it.
/// The result has the input's rank, and a dynamic axis is always taken whole.
class Selection {
 public:
  /// The whole of a tensor.
  explicit Selection(const Shape& shape);
  /// What a SLICE, STRIDED_SLICE, GATHER, SPLIT or SPLIT_V takes for one of its results.
  static std::optional<Selection> of(Op op, int output = 0);

  int rank() const { return shape_.rank(); }
  const SliceRange& operator[](int axis) const { return ranges_.at(axis); }
  void set(int axis, SliceRange range);
  bool takes_whole(int axis) const { return ranges_[axis] == SliceRange{0, shape_[axis], 1}; }
  /// Whether it takes the whole of every axis that is not listed.
  bool takes_whole_except(std::initializer_list<int> axes) const;
  bool has_unit_strides() const;

  /// The one selection that equals this one followed by `next`.
  Selection then(const Selection& next) const;
  /// A SLICE if that will do, else a STRIDED_SLICE; `x` itself if all is taken.
  Tensor build(const Builder& builder, Tensor x) const;

 private:
  static std::optional<Selection> of_slice(Op op);
  static std::optional<Selection> of_gather(Op op);
  static std::optional<Selection> of_split(Op op, int output);

  Shape shape_;
  std::vector<SliceRange> ranges_;
};

/// The indices of a GATHER that keeps the rank, if they are constant and in range.
std::optional<std::vector<std::int64_t>> gathered_indices(Op op);

}  // namespace tflpipe::optimize
