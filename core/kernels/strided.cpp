#include "kernels/strided.h"

#include <algorithm>
#include <cstring>

namespace tflpipe {
namespace {

template <std::int64_t Size>
void copy_runs(const std::byte* source, std::byte* target, Runs& run) {
  const std::int64_t length = run.length();
  const std::int64_t read_step = run.step(0) * Size;
  const std::int64_t write_step = run.step(1) * Size;
  for (; run; ++run) {
    const std::byte* from = source + (run.offset(0) * Size);
    std::byte* to = target + (run.offset(1) * Size);
    if (read_step == Size && write_step == Size) {
      std::memcpy(to, from, length * Size);
    } else if (read_step == 0 && write_step == Size) {
      std::array<std::byte, Size> element;
      std::memcpy(element.data(), from, Size);
      for (std::int64_t i = 0; i < length; ++i) std::memcpy(to + (i * Size), element.data(), Size);
    } else {
      for (std::int64_t i = 0; i < length; ++i) std::memcpy(to + (i * write_step), from + (i * read_step), Size);
    }
  }
}

}  // namespace

StridedView StridedView::of(Ints sizes) {
  StridedView view{.sizes = std::move(sizes), .strides = {}};
  view.strides.resize(view.sizes.size());
  std::int64_t stride = view.is_empty() ? 0 : 1;
  for (auto axis = std::ssize(view.sizes) - 1; axis >= 0; --axis) {
    view.strides[axis] = stride;
    stride *= view.sizes[axis];
  }
  return view;
}

StridedView StridedView::sliced(int axis, Range range) && {
  if (range.count > 0) offset += range.begin * strides[axis];
  if (range.count > 1) strides[axis] *= range.stride;
  sizes[axis] = range.count;
  return std::move(*this);
}

StridedView StridedView::permuted(const std::vector<int>& axes) const {
  StridedView view{.sizes = {}, .strides = {}, .offset = offset};
  for (const int axis : axes) {
    view.sizes.push_back(sizes[axis]);
    view.strides.push_back(strides[axis]);
  }
  return view;
}

StridedView StridedView::broadcast_to(const Ints& wider) const {
  StridedView view{wider, Ints(wider.size()), offset};
  const std::size_t added = wider.size() - sizes.size();
  for (std::size_t axis = 0; axis < sizes.size(); ++axis)
    view.strides.at(added + axis) = sizes[axis] == 1 ? 0 : strides[axis];
  return view;
}

bool StridedView::is_empty() const { return std::ranges::find(sizes, 0) != sizes.end(); }

bool StridedView::is_inside(std::int64_t count) const {
  std::int64_t first = offset;
  std::int64_t last = offset;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    (strides[axis] < 0 ? first : last) += strides[axis] * (sizes[axis] - 1);
  }
  return first >= 0 && last < count;
}

Runs::Runs(std::initializer_list<const StridedView*> views) : done_((*views.begin())->is_empty()) {
  const StridedView::Ints& sizes = (*views.begin())->sizes;
  std::ranges::transform(views, offsets_.begin(), &StridedView::offset);
  for (auto index = std::ssize(sizes) - 1; index >= 0 && !done_; --index) {
    if (sizes[index] == 1) continue;
    Axis axis{.size = sizes[index]};
    std::ranges::transform(views, axis.strides.begin(), [&](const StridedView* view) { return view->strides[index]; });

    Axis& faster = outer_.empty() ? inner_ : outer_.back();
    const auto continues = [&](std::int64_t slow, std::int64_t fast) { return slow == fast * faster.size; };
    if (faster.size == 1) faster = axis;
    else if (std::ranges::equal(axis.strides, faster.strides, continues)) faster.size *= axis.size;
    else outer_.push_back(axis);
  }
}

void Runs::prefer_long_runs() {
  // Not tuned: stepping to the next run costs about as much as copying a few elements.
  constexpr std::int64_t short_run = 8;
  const auto longest = std::ranges::max_element(outer_, {}, &Axis::size);
  if (inner_.size < short_run && longest != outer_.end() && longest->size > inner_.size) std::swap(inner_, *longest);
}

void copy_strided(const std::byte* source, const StridedView& from, std::byte* target, const StridedView& to,
                  int element_size) {
  Runs runs{&from, &to};
  runs.prefer_long_runs();
  switch (element_size) {
    case 1: return copy_runs<1>(source, target, runs);
    case 2: return copy_runs<2>(source, target, runs);
    case 4: return copy_runs<4>(source, target, runs);
    case 8: return copy_runs<8>(source, target, runs);
    default: return copy_runs<16>(source, target, runs);
  }
}

}  // namespace tflpipe
