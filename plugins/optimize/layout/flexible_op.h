#pragma once

#include <optional>
#include <vector>

#include "layout/layout.h"
#include "match/operands.h"

namespace tflpipe::optimize {

/// An operator that can work in another layout, once its axes, bounds and constants are rewritten.
class FlexibleOp {
 public:
  static std::optional<FlexibleOp> of(Op op);

  Op op() const { return op_; }
  /// The rank of the tensors whose axes it names. A layout for the operator starts from this rank.
  int rank() const { return rank_; }
  /// The indices of the inputs that follow the layout.
  const std::vector<int>& operands() const { return operands_; }

  bool can_adopt(const Layout& layout) const;
  /// How an operand, and the results, are held when the operator works in `layout`.
  Layout operand_layout(int index, const Layout& layout) const;
  Layout result_layout(const Layout& layout) const;
  /// Adds a copy that works in `layout`. The operands among `inputs` are already held accordingly.
  Op adopt(const Builder& builder, const Layout& layout, std::vector<Tensor> inputs) const;

 private:
  enum class Kind : std::uint8_t {
    Elementwise,
    /// Works along the last axis, which must stay the last.
    AlongLastAxis,
    /// Names its axis in an option.
    AxisOption,
    /// Names its axes in an input.
    AxesInput,
    Pad,
    Slice,
    StridedSlice,
    Tile,
  };

  FlexibleOp(Op op, Kind kind);
  static std::optional<Kind> kind_of(Op op);
  bool find_axes();
  bool has_plain_operands() const;
  bool changes_kernel(const Layout& layout) const;
  Ints axes_in(const Layout& layout) const;

  Op op_;
  Kind kind_;
  int rank_ = 0;
  std::vector<int> operands_;
  /// The axes that it works along, which a layout may not drop.
  Ints axes_;
  int axes_input_ = 1;
  bool results_lack_axes_ = false;
};

}  // namespace tflpipe::optimize
