#include "ops/tensor/view.h"

#include <algorithm>
#include <cstring>

namespace tflpipe::tensor_ops {
namespace {

bool is_empty(const View& view) { return std::ranges::find(view.sizes, 0) != view.sizes.end(); }

bool is_inside(const View& view, const Array& array) {
  std::int64_t first = view.offset;
  std::int64_t last = view.offset;
  for (std::size_t axis = 0; axis < view.sizes.size(); ++axis) {
    (view.strides[axis] < 0 ? first : last) += view.strides[axis] * (view.sizes[axis] - 1);
  }
  return first >= 0 && last < std::ssize(array);
}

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

View View::of(Ints sizes) {
  View view{.sizes = std::move(sizes), .strides = {}};
  view.strides.resize(view.sizes.size());
  std::int64_t stride = is_empty(view) ? 0 : 1;
  for (auto axis = std::ssize(view.sizes) - 1; axis >= 0; --axis) {
    view.strides[axis] = stride;
    stride *= view.sizes[axis];
  }
  return view;
}

View View::sliced(int axis, SliceRange range) && {
  if (range.count > 0) offset += range.begin * strides[axis];
  if (range.count > 1) strides[axis] *= range.stride;
  sizes[axis] = range.count;
  return std::move(*this);
}

View View::permuted(const std::vector<int>& axes) const {
  View view{.sizes = {}, .strides = {}, .offset = offset};
  for (const int axis : axes) {
    view.sizes.push_back(sizes[axis]);
    view.strides.push_back(strides[axis]);
  }
  return view;
}

View View::broadcast_to(const Ints& wider) const {
  View view{wider, Ints(wider.size()), offset};
  const std::size_t added = wider.size() - sizes.size();
  for (std::size_t axis = 0; axis < sizes.size(); ++axis)
    view.strides.at(added + axis) = sizes[axis] == 1 ? 0 : strides[axis];
  return view;
}

Runs::Runs(std::initializer_list<const View*> views) : done_(is_empty(**views.begin())) {
  const Ints& sizes = (*views.begin())->sizes;
  std::ranges::transform(views, offsets_.begin(), &View::offset);
  for (auto index = std::ssize(sizes) - 1; index >= 0 && !done_; --index) {
    if (sizes[index] == 1) continue;
    Axis axis{.size = sizes[index]};
    std::ranges::transform(views, axis.strides.begin(), [&](const View* view) { return view->strides[index]; });

    Axis& faster = outer_.empty() ? inner_ : outer_.back();
    const auto continues = [&](std::int64_t slow, std::int64_t fast) { return slow == fast * faster.size; };
    if (faster.size == 1) faster = axis;
    else if (std::ranges::equal(axis.strides, faster.strides, continues)) faster.size *= axis.size;
    else outer_.push_back(axis);
  }
}

void Runs::prefer_long_runs() {
  constexpr std::int64_t short_run = 8;
  const auto longest = std::ranges::max_element(outer_, {}, &Axis::size);
  if (inner_.size < short_run && longest != outer_.end() && longest->size > inner_.size) std::swap(inner_, *longest);
}

void copy(const Array& source, const View& from, Array& target, const View& to) {
  if (from.sizes != to.sizes || source.dtype() != target.dtype()) reject("its operands do not fit one another");
  if (is_empty(from)) return;
  if (!is_inside(from, source) || !is_inside(to, target)) reject("it reaches outside a tensor");
  Runs runs{&from, &to};
  runs.prefer_long_runs();
  const std::byte* read = source.bytes().data();
  std::byte* write = target.mutable_bytes().data();
  switch (bit_width(source.dtype())) {
    case 8: return copy_runs<1>(read, write, runs);
    case 16: return copy_runs<2>(read, write, runs);
    case 32: return copy_runs<4>(read, write, runs);
    case 64: return copy_runs<8>(read, write, runs);
    case 128: return copy_runs<16>(read, write, runs);
    default: throw NoKernelError(fmt::format("there is no kernel for {}", to_string(source.dtype())));
  }
}

void copy(const Array& source, const View& from, Array& target) { copy(source, from, target, View::of(from.sizes)); }

void fill(Array& target, const Array& scalar) {
  if (scalar.size() != 1) reject("the value to fill with has {} elements", scalar.size());
  copy(scalar, {{std::ssize(target)}, {0}}, target);
}

Array broadcast_to(const Array& array, const Shape& shape) {
  if (std::ssize(array) == shape.element_count()) return array.reshaped(shape);
  Array result = Array::uninitialized(array.dtype(), shape);
  copy(array, View::of(array).broadcast_to(shape.sizes()), result);
  return result;
}

}  // namespace tflpipe::tensor_ops
