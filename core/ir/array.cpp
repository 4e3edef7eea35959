// An array's storage, and the ways of rearranging it. Conversions are in array_conversion.cpp.

#include "tflpipe/array.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "support/host.h"
#include "tflpipe/error.h"

namespace tflpipe {
namespace {

constexpr std::size_t vector_alignment = 64;

std::size_t byte_size(DType dtype, const Shape& shape) { return ((shape.element_count() * bit_width(dtype)) + 7) / 8; }

Bytes allocate(std::size_t size) {
  std::shared_ptr<std::byte[]> owner(new std::byte[size + vector_alignment]);
  const std::size_t skip = -std::bit_cast<std::uintptr_t>(owner.get()) % vector_alignment;
  host::prefer_huge_pages({owner.get(), size});
  const std::span<const std::byte> view(owner.get() + skip, size);
  return {std::move(owner), view};
}

// Arrays whose elements are not whole bytes are rearranged through the positions that their elements come from.
bool is_packed(DType dtype) { return bit_width(dtype) < 8; }

Array positions_of(const Shape& shape, std::int64_t first = 0) {
  Array positions = Array::uninitialized(DType::Int64, shape);
  for (std::int64_t& position : positions.mutable_view<std::int64_t>()) position = first++;
  return positions;
}

template <class T>
std::vector<T> picked(const std::vector<T>& elements, const Array& positions) {
  std::vector<T> result;
  for (const std::int64_t position : positions.view<std::int64_t>()) result.push_back(elements[position]);
  return result;
}

Array picked(std::span<const Array> sources, const Array& positions) {
  std::vector<std::string> strings;
  std::vector<std::int64_t> ints;
  const DType dtype = sources.front().dtype();
  for (const Array& source : sources) {
    if (dtype == DType::String) std::ranges::move(source.to_strings(), std::back_inserter(strings));
    else std::ranges::copy(source.to_ints(), std::back_inserter(ints));
  }
  if (dtype == DType::String) return Array::from_strings(positions.shape(), picked(strings, positions));
  return Array::from_ints(dtype, positions.shape(), picked(ints, positions));
}

// The bytes of one entry along `axis`.
std::size_t entry_bytes(const Array& array, int axis) {
  std::size_t bytes = bit_width(array.dtype()) / 8;
  for (int inner = axis + 1; inner < array.shape().rank(); ++inner) bytes *= array.shape()[inner];
  return bytes;
}

struct Walk {
  std::int64_t count;
  std::size_t stride;
};

template <std::size_t Width>
std::byte* copy_strided(const std::byte* from, std::byte* to, Walk walk, std::size_t run) {
  const std::size_t width = Width == 0 ? run : Width;
  for (std::int64_t index = 0; index < walk.count; ++index, from += walk.stride, to += width)
    std::memcpy(to, from, width);
  return to;
}

std::byte* copy_walked(const std::byte* from, std::byte* to, std::span<const Walk> walks, std::size_t run) {
  if (walks.size() == 1) {
    if (run == 1) return copy_strided<1>(from, to, walks[0], run);
    return run == 4 ? copy_strided<4>(from, to, walks[0], run) : copy_strided<0>(from, to, walks[0], run);
  }
  for (std::int64_t index = 0; index < walks[0].count; ++index) {
    to = copy_walked(from + (index * walks[0].stride), to, walks.subspan(1), run);
  }
  return to;
}

}  // namespace

Array::Array(DType dtype, const Shape& shape, Bytes bytes)
    : dtype_(dtype),
      state_(State::Shared),
      shape_(shape.fixed()),
      size_(shape.element_count()),
      bytes_(std::move(bytes)) {
  if (bit_width(dtype) == 0) return;
  const std::size_t needed = byte_size(dtype, shape);
  if (bytes_.size() < needed) {
    throw ModelError(
        fmt::format("{} needs {} bytes, but has {}", to_string(TensorType{dtype, shape}), needed, bytes_.size()));
  }
  if (bytes_.size() > needed) bytes_ = bytes_.slice(0, needed);
  const std::size_t alignment = std::clamp(bit_width(dtype) / 8, 1, 8);
  if (std::bit_cast<std::uintptr_t>(bytes_.data()) % alignment != 0) bytes_ = Bytes::copy_of(bytes_.span());
}

Array Array::uninitialized(DType dtype, const Shape& shape) {
  Array array(dtype, shape, allocate(byte_size(dtype, shape)));
  array.state_ = State::Allocated;
  return array;
}

Array Array::zeros(DType dtype, const Shape& shape) {
  if (dtype == DType::String) return from_strings(shape, std::vector<std::string>(shape.element_count()));
  Array array = uninitialized(dtype, shape);
  std::ranges::fill(array.mutable_bytes(), std::byte{0});
  return array;
}

Array Array::borrow(DType dtype, const Shape& shape, std::span<std::byte> memory) {
  Array array(dtype, shape, Bytes(nullptr, memory));
  if (array.bytes_.data() != memory.data()) throw Error("borrowed memory is not aligned for its element type");
  array.state_ = State::Borrowed;
  return array;
}

void Array::require(DType dtype) const {
  if (!*this) throw ModelError("a required input is absent");
  if (dtype != dtype_)
    throw ModelError(fmt::format("expected {} elements, found {}", to_string(dtype), to_string(dtype_)));
}

std::span<std::byte> Array::mutable_bytes() {
  const bool writable = state_ == State::Borrowed || (state_ == State::Allocated && bytes_.owner_.use_count() == 1);
  if (!writable && state_ != State::Absent) {
    const Bytes shared = std::exchange(bytes_, allocate(bytes_.size()));
    std::copy_n(shared.data(), shared.size(), const_cast<std::byte*>(bytes_.data()));
    state_ = State::Allocated;
  }
  return {const_cast<std::byte*>(bytes_.data()), bytes_.size()};
}

Array Array::reshaped(const Shape& shape) const {
  if (shape.element_count() != shape_.element_count()) {
    throw ModelError(fmt::format("{} cannot be reshaped to {}", to_string(shape_), to_string(shape)));
  }
  Array result = *this;
  result.shape_ = shape.fixed();
  return result;
}

Array Array::transposed(const Permutation& permutation) const {
  const Shape shape = permutation.apply(shape_);
  if (is_packed(dtype_)) return picked({this, 1}, positions_of(shape_).transposed(permutation));

  std::vector<Walk> walks;
  for (const int axis : permutation.axes()) {
    const Walk walk{shape_[axis], entry_bytes(*this, axis)};
    if (walk.count == 1) continue;
    if (!walks.empty() && walks.back().stride == walk.stride * walk.count) {
      walks.back() = {walks.back().count * walk.count, walk.stride};
    } else {
      walks.push_back(walk);
    }
  }
  if (walks.size() <= 1 || size_ == 0) return reshaped(shape);
  std::size_t run = bit_width(dtype_) / 8;
  if (walks.back().stride == run) {
    run *= walks.back().count;
    walks.pop_back();
  }
  Array result = uninitialized(dtype_, shape);
  copy_walked(bytes_.data(), result.mutable_bytes().data(), walks, run);
  return result;
}

Array Array::gathered(int axis, std::span<const std::int64_t> indices) const {
  axis = shape_.normalize(axis);
  for (const std::int64_t index : indices) {
    if (index < 0 || index >= shape_[axis]) {
      throw ModelError(fmt::format("index {} is out of range for axis {} of {}", index, axis, to_string(shape_)));
    }
  }
  if (is_packed(dtype_)) return picked({this, 1}, positions_of(shape_).gathered(axis, indices));

  Array result = uninitialized(dtype_, shape_.with(axis, std::ssize(indices)));
  const std::size_t entry = entry_bytes(*this, axis);
  const std::span<std::byte> target = result.mutable_bytes();
  const std::byte* from = bytes_.data();
  for (auto to = target.begin(); to != target.end(); from += entry * shape_[axis]) {
    for (const std::int64_t index : indices) to = std::copy_n(from + (index * entry), entry, to);
  }
  return result;
}

Array Array::concatenated(std::span<const Array> parts, int axis) {
  if (parts.empty()) throw ModelError("there is nothing to concatenate");
  const Array& first = parts.front();
  axis = first.shape_.normalize(axis);
  std::int64_t total = 0;
  for (const Array& part : parts) {
    part.require(first.dtype_);
    if (part.shape_.rank() != first.shape_.rank() || part.shape_.without(axis) != first.shape_.without(axis)) {
      throw ModelError(fmt::format("{} and {} cannot be joined along axis {}", to_string(first.shape_),
                                   to_string(part.shape_), axis));
    }
    total += part.shape_[axis];
  }
  if (is_packed(first.dtype_)) {
    std::vector<Array> positions;
    for (std::int64_t start = 0; const Array& part : parts) {
      positions.push_back(positions_of(part.shape_, start));
      start += part.shape_.element_count();
    }
    return picked(parts, concatenated(positions, axis));
  }

  Array result = uninitialized(first.dtype_, first.shape_.with(axis, total));
  const std::size_t entry = entry_bytes(first, axis);
  const std::span<std::byte> target = result.mutable_bytes();
  std::size_t row = 0;
  for (auto to = target.begin(); to != target.end(); ++row) {
    for (const Array& part : parts) {
      const std::size_t length = entry * part.shape_[axis];
      to = std::copy_n(part.bytes_.data() + (row * length), length, to);
    }
  }
  return result;
}

bool Array::operator==(const Array& other) const {
  return static_cast<bool>(*this) == static_cast<bool>(other) && dtype_ == other.dtype_ && shape_ == other.shape_ &&
         bytes_ == other.bytes_;
}

}  // namespace tflpipe
