#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>

#include "targets/placement/solve.h"

namespace tflpipe::placement {
namespace {

/// A set of bytes, as sorted ranges that neither overlap nor touch.
class ByteSet {
 public:
  void add(std::int64_t begin, std::int64_t end) {
    const auto first = std::ranges::lower_bound(ranges_, begin, {}, &Range::end);
    const auto past = std::ranges::upper_bound(ranges_, end, {}, &Range::begin);
    if (first == past) {
      ranges_.insert(first, {begin, end});
      return;
    }
    *first = {std::min(begin, first->begin), std::max(end, std::prev(past)->end)};
    ranges_.erase(std::next(first), past);
  }

  /// The lowest offset, from `offset` on, at which `size` bytes are outside the set.
  std::int64_t first_gap(std::int64_t offset, std::int64_t size) const {
    auto range = std::ranges::upper_bound(ranges_, offset, {}, &Range::end);
    for (; range != ranges_.end() && range->begin < offset + size; ++range) offset = range->end;
    return offset;
  }

 private:
  struct Range {
    std::int64_t begin;
    std::int64_t end;
  };
  std::vector<Range> ranges_;
};

/// Which bytes are taken when: a segment tree over the steps. Two lifetimes overlap exactly if one holds the first
/// step of the other, so a query needs only what covers its first step, and what starts during it.
class Occupancy {
 public:
  explicit Occupancy(Lifetime whole)
      : origin_(whole.first),
        leaves_(std::bit_ceil(static_cast<std::size_t>(whole.last - whole.first) + 1)),
        covering_(2 * leaves_),
        starting_(2 * leaves_) {}

  void take(const Buffer& buffer, std::int64_t offset) {
    const std::int64_t end = offset + buffer.size;
    visit_cover(buffer.lifetime, [&](std::size_t node) { covering_[node].add(offset, end); });
    for (std::size_t node = leaf(buffer.lifetime.first); node > 0; node /= 2) starting_[node].add(offset, end);
  }

  std::int64_t lowest_free(const Buffer& buffer) {
    taken_.clear();
    visit_cover(buffer.lifetime, [&](std::size_t node) { taken_.push_back(&starting_[node]); });
    for (std::size_t node = leaf(buffer.lifetime.first); node > 0; node /= 2) taken_.push_back(&covering_[node]);
    std::int64_t offset = 0;
    for (std::int64_t before = -1; offset != before;) {
      before = offset;
      for (const ByteSet* set : taken_) offset = set->first_gap(offset, buffer.size);
    }
    return offset;
  }

 private:
  std::size_t leaf(int step) const { return leaves_ + static_cast<std::size_t>(step - origin_); }

  template <class Visit>
  void visit_cover(Lifetime lifetime, Visit visit) const {
    for (std::size_t low = leaf(lifetime.first), high = leaf(lifetime.last) + 1; low < high; low /= 2, high /= 2) {
      if (low % 2 == 1) visit(low++);
      if (high % 2 == 1) visit(--high);
    }
  }

  int origin_;
  std::size_t leaves_;
  std::vector<ByteSet> covering_;
  std::vector<ByteSet> starting_;
  std::vector<const ByteSet*> taken_;
};

}  // namespace

Placement place_greedily(std::span<const Buffer> buffers, std::span<const std::int64_t> fixed) {
  Placement placement{.offsets = {fixed.begin(), fixed.end()}};
  placement.offsets.resize(buffers.size(), unplaced);

  Lifetime whole;
  for (const auto& [size, lifetime] : buffers) {
    whole = {std::min(whole.first, lifetime.first), std::max({whole.last, lifetime.first, lifetime.last})};
  }
  std::vector<int> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](int index) {
    return std::tuple(placement.offsets[index] != unplaced, buffers[index].size, index);
  });

  Occupancy occupancy(whole);
  for (const int index : order) {
    const Buffer& buffer = buffers[index];
    std::int64_t& offset = placement.offsets[index];
    if (offset == unplaced) offset = occupancy.lowest_free(buffer);
    if (buffer.size > 0) occupancy.take(buffer, offset);
    placement.size = std::max(placement.size, offset + buffer.size);
  }
  return placement;
}

}  // namespace tflpipe::placement
