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
  int rank() const { return map_.rank; }
  /// The indices of the inputs that follow the layout.
  const std::vector<int>& operands() const { return map_.operands; }

  bool can_adopt(const Layout& layout) const;
  /// How an operand, and the results, are held when the operator works in `layout`.
  Layout operand_layout(int index, const Layout& layout) const;
  Layout result_layout(const Layout& layout) const;
  /// Adds a copy that works in `layout`. The operands among `inputs` are already held accordingly.
  Op adopt(const Builder& builder, const Layout& layout, std::vector<Tensor> inputs) const;

 private:
  FlexibleOp(Op op, AxisMap map) : op_(op), map_(std::move(map)) {}
  bool has_plain_operands() const;
  bool changes_kernel(const Layout& layout) const;
  Ints axes_in(const Layout& layout) const;

  Op op_;
  AxisMap map_;
};

}  // namespace tflpipe::optimize
