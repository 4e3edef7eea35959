#pragma once

// Strided views of arrays. Slicing, transposing, reversing, broadcasting and joining are all one copy between two.

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

namespace tflpipe {

/// Where each element of a box lies in an array, counted in elements.
struct StridedView {
  using Ints = std::vector<std::int64_t>;
  /// The indices `begin + i * stride`, for `i` below `count`.
  struct Range {
    std::int64_t begin = 0;
    std::int64_t count = 0;
    std::int64_t stride = 1;
  };

  Ints sizes;
  Ints strides;
  std::int64_t offset = 0;

  /// All of an array, in row-major order.
  static StridedView of(Ints sizes);

  StridedView sliced(int axis, Range range) &&;
  StridedView permuted(const std::vector<int>& axes) const;
  /// As NumPy would; the sizes must allow it.
  StridedView broadcast_to(const Ints& wider) const;

  bool is_empty() const;
  /// Whether it stays within an array of so many elements.
  bool is_inside(std::int64_t count) const;
};

/// Walks up to three views of the same sizes together, in runs that are as long as their strides allow:
///
///   for (Runs run{&a, &b}; run; ++run) use(run.offset(0), run.step(0), run.offset(1), run.step(1), run.length());
class Runs {
 public:
  Runs(std::initializer_list<const StridedView*> views);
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

/// The views have the same sizes. An element has 1, 2, 4, 8 or 16 bytes.
void copy_strided(const std::byte* source, const StridedView& from, std::byte* target, const StridedView& to,
                  int element_size);

}  // namespace tflpipe
