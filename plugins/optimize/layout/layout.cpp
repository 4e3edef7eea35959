#include "layout/layout.h"

#include <algorithm>

namespace tflpipe::optimize {

int Layout::place_of(std::int64_t old_axis) const {
  const auto found = std::ranges::find(sources_, old_axis);
  return found == sources_.end() ? none : static_cast<int>(found - sources_.begin());
}

bool Layout::is_identity() const { return is_permutation() && std::ranges::is_sorted(sources_); }

bool Layout::is_permutation() const { return old_rank_ == new_rank() && place_of(none) == none; }

Layout Layout::inverse() const {
  std::vector<int> places(old_rank_);
  for (int axis = 0; axis < old_rank_; ++axis) places[axis] = place_of(axis);
  return {new_rank(), std::move(places)};
}

Layout Layout::for_rank(int rank) const {
  std::vector<int> sources = sources_;
  for (int& source : sources) source = std::max(source - (old_rank_ - rank), none);
  return {rank, std::move(sources)};
}

Layout Layout::without(std::span<const std::int64_t> old_axes) const {
  std::vector<int> sources;
  for (const int source : sources_) {
    if (std::ranges::count(old_axes, source) > 0) continue;
    const auto gone_before = std::ranges::count_if(old_axes, [&](std::int64_t axis) { return axis < source; });
    sources.push_back(source - static_cast<int>(gone_before));
  }
  return {old_rank_ - static_cast<int>(old_axes.size()), std::move(sources)};
}

bool Layout::suits(const Shape& shape) const {
  for (int axis = 0; axis < old_rank_; ++axis) {
    if (shape.dim(axis) != Dim(1) && place_of(axis) == none) return false;
  }
  return true;
}

}  // namespace tflpipe::optimize
