#include "tflpipe/shape.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "tflpipe/error.h"

namespace tflpipe {

Shape::Shape(std::initializer_list<Dim> dims) : Shape(std::vector<Dim>(dims)) {}

Shape::Shape(std::vector<Dim> dims) : dims_(std::move(dims)) {
  // Zeros are left out of the product, so that the product of any of the sizes is safe too.
  double count = 1;
  for (const Dim& dim : dims_) {
    if (dim.size < 0 || dim.size > std::numeric_limits<std::int32_t>::max()) {
      throw ModelError(fmt::format("a dimension would have size {}", dim.size));
    }
    count *= static_cast<double>(std::max<std::int64_t>(dim.size, 1));
  }
  if (count > 0x1p48) throw ModelError(fmt::format("the shape {} has over 2^48 elements", to_string(*this)));
}

Shape Shape::of(std::span<const std::int64_t> sizes) { return Shape(std::vector<Dim>(sizes.begin(), sizes.end())); }

Shape Shape::unranked() {
  Shape shape;
  shape.has_rank_ = false;
  return shape;
}

bool Shape::is_static() const { return has_rank_ && std::ranges::none_of(dims_, &Dim::dynamic); }

Dim Shape::dim(int axis) const { return dims_[normalize(axis)]; }

std::vector<std::int64_t> Shape::sizes() const {
  std::vector<std::int64_t> result(dims_.size());
  std::ranges::transform(dims_, result.begin(), &Dim::size);
  return result;
}

std::int64_t Shape::element_count() const {
  std::int64_t count = 1;
  for (const Dim& dim : dims_) count *= dim.size;
  return count;
}

int Shape::normalize(std::int64_t axis) const {
  if (axis < -rank() || axis >= rank()) {
    throw ModelError(fmt::format("the shape {} has no axis {}", to_string(*this), axis));
  }
  return static_cast<int>(axis < 0 ? axis + rank() : axis);
}

Shape Shape::with(int axis, Dim dim) const {
  std::vector<Dim> dims = dims_;
  dims[normalize(axis)] = dim;
  return Shape(std::move(dims));
}

Shape Shape::without(int axis) const {
  std::vector<Dim> dims = dims_;
  dims.erase(dims.begin() + normalize(axis));
  return Shape(std::move(dims));
}

Shape Shape::inserted(int axis, Dim dim) const {
  std::vector<Dim> dims = dims_;
  dims.insert(dims.begin() + padded_to(rank() + 1).normalize(axis), dim);
  return Shape(std::move(dims));
}

Shape Shape::padded_to(int rank) const {
  std::vector<Dim> dims(std::max(rank - this->rank(), 0), Dim(1));
  dims.insert(dims.end(), dims_.begin(), dims_.end());
  return Shape(std::move(dims));
}

Shape Shape::fixed() const {
  Shape result = *this;
  result.has_rank_ = true;
  for (Dim& dim : result.dims_) dim.dynamic = false;
  return result;
}

std::string to_string(const Shape& shape) {
  if (!shape.has_rank()) return "[*]";
  std::string text = "[";
  for (const Dim& dim : shape.dims()) {
    if (text.size() > 1) text += ',';
    if (dim.dynamic) text += '?';
    if (!dim.dynamic || dim.size != 1) text += std::to_string(dim.size);
  }
  return text + ']';
}

std::optional<Shape> broadcast(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return Shape::unranked();
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  std::vector<Dim> dims = (a.rank() < b.rank() ? b : a).dims();
  auto result = dims.end() - shorter.rank();
  for (const Dim& other : shorter.dims()) {
    Dim& dim = *result++;
    if (dim.size != other.size && dim.size != 1 && other.size != 1) return std::nullopt;
    // A fixed size other than 1 decides the result, whatever the other side is resized to.
    const bool decided = (!dim.dynamic && dim.size != 1) || (!other.dynamic && other.size != 1);
    dim = {dim.size == 1 ? other.size : dim.size, !decided && (dim.dynamic || other.dynamic)};
  }
  return Shape(std::move(dims));
}

Permutation::Permutation(std::initializer_list<int> axes) {
  auto checked = of(std::vector<std::int64_t>(axes.begin(), axes.end()));
  if (!checked) throw Error("the axes are not a permutation");
  *this = std::move(*checked);
}

std::optional<Permutation> Permutation::of(std::span<const std::int64_t> axes) {
  const auto rank = static_cast<std::int64_t>(axes.size());
  Permutation result;
  std::vector<bool> seen(axes.size());
  for (std::int64_t axis : axes) {
    if (axis < 0) axis += rank;
    if (axis < 0 || axis >= rank || seen[axis]) return std::nullopt;
    seen[axis] = true;
    result.axes_.push_back(static_cast<int>(axis));
  }
  return result;
}

Permutation Permutation::identity(int rank) {
  Permutation result;
  result.axes_.resize(rank);
  std::iota(result.axes_.begin(), result.axes_.end(), 0);
  return result;
}

bool Permutation::is_identity() const { return std::ranges::is_sorted(axes_); }

Permutation Permutation::inverse() const {
  Permutation result = *this;
  for (int axis = 0; axis < rank(); ++axis) result.axes_[axes_[axis]] = axis;
  return result;
}

Permutation Permutation::then(const Permutation& next) const {
  if (next.rank() != rank()) throw ModelError("two permutations of different ranks follow each other");
  Permutation result;
  result.axes_ = next.apply(axes_);
  return result;
}

Shape Permutation::apply(const Shape& shape) const {
  if (shape.rank() != rank()) {
    throw ModelError(fmt::format("a permutation of {} axes does not fit the shape {}", rank(), to_string(shape)));
  }
  return Shape(apply(shape.dims()));
}

}  // namespace tflpipe
