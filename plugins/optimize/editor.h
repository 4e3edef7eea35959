#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "allowance.h"
#include "runtimes.h"
#include "tflpipe/rewrite.h"

namespace tflpipe::optimize {

/// What a rule builds and replaces with. It declines a form that a runtime takes less well than the old one.
class Editor : public Builder {
 public:
  Editor(const Rewriter& rewriter, const Runtimes& runtimes, Allowance& allowance);

  /// As `Rewriter::replace`. What has been built stands in for `op`, and for all between it and what the new form
  /// reads.
  Outcome replace(Op op, Tensor value) const { return replace(op, {&value, 1}); }
  Outcome replace(Op op, std::span<const Tensor> values) const;

  /// For a rule that edits by hand: why what it has built must not take the place of `replaced`.
  std::optional<std::string> objection(std::span<const Op> replaced) const;
  /// Why `op` must not get these inputs and options, and so also do the work of `absorbed`, which may be null.
  std::optional<std::string> objection_to_edit(Op op, const std::vector<Tensor>& inputs, Attributes attributes,
                                               Op absorbed) const;

  const Runtimes& runtimes() const { return runtimes_; }
  /// For a rule that may cost file size or memory.
  Allowance& allowance() const { return allowance_; }

 private:
  /// Less those that will be folded.
  std::vector<Op> built() const;

  const Rewriter& rewriter_;
  const Runtimes& runtimes_;
  Allowance& allowance_;
  int first_new_op_;
};

}  // namespace tflpipe::optimize
