#pragma once

// Strided views of arrays. Slicing, transposing, reversing, broadcasting and joining are all one copy between two.

#include <array>
#include <initializer_list>

#include "ops/tensor/operands.h"
#include "tflpipe/facts.h"

namespace tflpipe::tensor_ops {

/// Where each element of a box lies in an array, counted in elements.
struct View {
  Ints sizes;
  Ints strides;
  std::int64_t offset = 0;

  /// All of an array, in row-major order.
  static View of(Ints sizes);
  static View of(const Array& array) { return of(array.shape().sizes()); }

  View sliced(int axis, SliceRange range) &&;
  View permuted(const std::vector<int>& axes) const;
  /// As NumPy would; the sizes must allow it.
  View broadcast_to(const Ints& wider) const;
};

/// Walks up to three views of the same sizes together, in runs that are as long as their strides allow:
///
///   for (Runs run{&a, &b}; run; ++run) use(run.offset(0), run.step(0), run.offset(1), run.step(1), run.length());
class Runs {
 public:
  Runs(std::initializer_list<const View*> views);
  /// Swaps a short innermost axis for the longest one. Elements then come in another order.
  void prefer_long_runs();

  explicit operator bool() const { return !done_; }
  void operator++() {
    for (Axis& axis : outer_) {
      const bool wraps = ++axis.index == axis.size;
      for (int view = 0; view < 3; ++view) offsets_[view] += axis.strides[view] * (wraps ? 1 - axis.size : 1);
      if (!wraps) return;
      axis.index = 0;
    }
    done_ = true;
  }
  std::int64_t length() const { return inner_.size; }
  std::int64_t offset(int view) const { return offsets_[view]; }
  std::int64_t step(int view) const { return inner_.strides[view]; }

 private:
  struct Axis {
    std::int64_t size = 1;
    std::array<std::int64_t, 3> strides{};
    std::int64_t index = 0;
  };
  Axis inner_;
  /// From the fastest to the slowest.
  std::vector<Axis> outer_;
  std::array<std::int64_t, 3> offsets_{};
  bool done_ = false;
};

/// The arrays have one type, of whole bytes. Throws ModelError if the views differ in size or leave their arrays.
void copy(const Array& source, const View& from, Array& target, const View& to);
/// Onto all of `target`, in order.
void copy(const Array& source, const View& from, Array& target);
/// Sets every element of `target` to the one of `scalar`.
void fill(Array& target, const Array& scalar);
/// Shares the elements if there are as many already.
Array broadcast_to(const Array& array, const Shape& shape);

}  // namespace tflpipe::tensor_ops
