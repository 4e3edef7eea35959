#pragma once

// Nested C loops that walk strided views of a node's operands together.

#include "kernels/strided.h"
#include "places.h"

namespace tflpipe::c {

struct Operand {
  /// All of a tensor, as it lies.
  static Operand whole(Tensor tensor) { return {tensor, StridedView::of(tensor.shape().sizes())}; }

  /// Whether each of so many equal parts of the first axis that is longer than 1 stays within its row of the tensor.
  bool goes_by_row(std::int64_t rows) const;
  Read read(std::int64_t rows) const { return goes_by_row(rows) ? Read::row_for_row(tensor, rows) : Read{tensor}; }

  Tensor tensor;
  StridedView view;
};

class Loops {
 public:
  struct Axis {
    /// A C expression.
    std::string length() const;

    std::int64_t size = 1;
    /// One for each operand.
    std::vector<std::int64_t> strides{};
    /// It is `count` times as long as `size`.
    bool spans_rows = false;
  };

  /// The views have the same sizes. With more than one row, the first axis that is longer than 1 is cut into so many,
  /// and the loops take `count` of them from `first` on. Axes that continue one another become one.
  Loops(std::vector<Operand> operands, std::int64_t rows);

  /// The slowest comes first. The caller takes out those that its statement does by itself.
  std::vector<Axis>& axes() { return axes_; }
  /// Takes the fastest out. If there is none, it has a size of 1 and strides of `stride`.
  Axis take_innermost(std::int64_t stride);

  /// A pointer to the operand's present element.
  std::string pointer(Places& places, int operand) const;
  /// The same, where the operand lies at `start` and not in its own place.
  std::string pointer_from(const std::string& start, int operand) const;
  /// `statement` inside the loops. Their indices are `i0`, `i1` and so on.
  std::string around(const std::string& statement) const { return around(statement, 0, std::ssize(axes_)); }
  /// Only the loops from `first` up to `end`.
  std::string around(const std::string& statement, std::ptrdiff_t first, std::ptrdiff_t end) const;

 private:
  std::string offset(int operand, bool counts_first) const;

  std::vector<Operand> operands_;
  std::int64_t rows_;
  std::vector<Axis> axes_;
};

/// Each line but the first goes two columns further in.
std::string indented(const std::string& lines);
std::string for_loop(std::string_view index, const std::string& length, const std::string& statement);

}  // namespace tflpipe::c
