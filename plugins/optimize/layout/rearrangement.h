#pragma once

// A *view* is a TRANSPOSE, or an operator that only reshapes. A chain of views reads its source in the order of some
// nested loops, each with a count and a stride. That form forgets how the chain was spelled, so from it follows the
// cheapest spelling: nothing, a RESHAPE, or a TRANSPOSE with a RESHAPE on neither, either or both sides.
//
// Dynamic dimensions are carried as symbols, so whatever is concluded holds at every size.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cost.h"
#include "layout/layout.h"
#include "tflpipe/builder.h"

namespace tflpipe::optimize {

bool is_view(Op op);
/// The kinds of operator that can be one.
std::vector<OpCode> view_codes();
/// The views that lead to `tensor`, first to last, as far back as each result has no other use.
std::vector<Op> views_above(Tensor tensor);
/// `first` and the views that follow it, as far as each result has no other use.
std::vector<Op> views_from(Op first);
Cost cost_of(std::span<const Op> views);

class Rearrangement {
 public:
  /// Leaves a tensor of this type as it is.
  explicit Rearrangement(const TensorType& source);
  /// The same for an operand of `op`. If TFLite Micro lacks that operator, it need not have the TRANSPOSE either.
  Rearrangement(const TensorType& source, Op op);
  /// What a chain of one or more views does.
  explicit Rearrangement(std::span<const Op> views);

  /// Each appends a step. One that the loops cannot express makes the whole invalid.
  Rearrangement& then(std::span<const Op> views);
  Rearrangement& then(const Layout& layout);
  Rearrangement& then_reshape(const Shape& shape);

  /// Prohibitive if it is invalid, or no operators can spell it.
  Cost cost() const;
  bool is_possible() const { return spelling().has_value(); }
  /// Adds the cheapest operators that do this to `source`.
  Tensor build(const Builder& builder, Tensor source) const;

  /// The layout of the source, or of the result, in which the least of this work is left to do.
  std::optional<Layout> best_for_source() const;
  std::optional<Layout> best_for_result() const;
  /// If it only reorders the last axis: the source's index for each index of the result.
  std::optional<std::vector<std::int64_t>> channel_order() const;

 private:
  /// A number times some of the source's dynamic dimensions.
  struct Extent {
    std::int64_t factor = 1;
    std::uint32_t symbols = 0;
    /// The value until the model is resized.
    std::int64_t present = 1;

    bool is_one() const { return factor == 1 && symbols == 0; }
    bool divides(Extent other) const { return other.factor % factor == 0 && (symbols & ~other.symbols) == 0; }
    Extent operator*(Extent other) const {
      return {factor * other.factor, symbols | other.symbols, present * other.present};
    }
    Extent operator/(Extent other) const {
      return {factor / other.factor, symbols & ~other.symbols, present / other.present};
    }
    bool operator==(const Extent&) const = default;
  };
  struct Loop {
    Extent count;
    Extent stride;
  };
  /// A RESHAPE, a TRANSPOSE and a RESHAPE, each of which may be left out.
  struct Spelling {
    std::optional<Shape> before{};
    std::optional<std::vector<int>> axes{};
    std::optional<Shape> after{};
  };

  static Shape shape_of(const std::vector<Extent>& extents);
  static Spelling transposing(const std::vector<Loop>& loops);
  void append_loop(Loop loop);
  std::optional<std::vector<std::vector<Loop>>> loops_by_result_axis() const;
  std::optional<std::vector<Loop>> one_loop_for_each_result_axis() const;
  std::optional<std::vector<int>> source_axes_in_order() const;
  std::optional<Layout> as_layout() const;
  std::optional<Spelling> spelling() const;

  std::vector<Extent> source_;
  std::vector<Extent> result_;
  /// Outermost first. None has a count of one, and no two neighbours could be one loop.
  std::vector<Loop> loops_;
  Extent total_;
  std::int64_t bytes_;
  DType dtype_;
  /// Of a TRANSPOSE that every runtime which ran the old form has; 0 if there is none.
  int most_axes_;
  bool is_valid_;
};

}  // namespace tflpipe::optimize
