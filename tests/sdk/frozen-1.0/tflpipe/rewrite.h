#pragma once

// A rewrite is a function that looks at one operator, and either declines or edits the graph:
//
//   Outcome drop_double_negation(Op outer, Rewriter& rewriter) {
//     const Op inner = outer.input(0).producer();
//     if (!inner.is(OpCode::Neg)) return no_match();
//     return rewriter.replace(outer, inner.input(0));
//   }
//
// The driver offers each operator again whenever it or a near neighbour is edited, until nothing changes. It removes
// the operators and tensors that a rewrite leaves unused.

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tflpipe/builder.h"

namespace tflpipe {

class PassContext;

/// What a rewrite did with an operator.
struct Outcome {
  enum class Kind : std::uint8_t { NoMatch, Declined, Changed };
  Kind kind = Kind::NoMatch;
  std::string reason{};
};

/// The operator is not what this rewrite is about.
inline Outcome no_match() { return {}; }
/// It nearly matched; `--explain` shows the reason. The rewrite may have built things, but must have edited nothing.
inline Outcome decline(std::string reason) { return {Outcome::Kind::Declined, std::move(reason)}; }
/// The rewrite edited the graph through the handles' own methods.
inline Outcome changed() { return {Outcome::Kind::Changed}; }

/// A Builder at the operator on offer, which can also put new values in the place of old ones.
class TFLPIPE_API Rewriter : public Builder {
 public:
  Rewriter(Op before, PassContext& context)
      : Builder(before), context_(&context), first_new_tensor_(before.graph().tensor_id_limit()) {}

  /// The running pass, for its options.
  PassContext& context() const { return *context_; }

  /// Removes `op` and has `value` serve in the place of its result; the two must have one encoding and shape.
  /// A value that is new and has no reader yet is written straight to the old result, which so keeps its name and is
  /// verified. A graph output always stays, behind a RESHAPE if need be; this declines if that would gain nothing.
  Outcome replace(Op op, Tensor value) const;
  /// The same for each result. A null entry stands for a result that nothing uses.
  Outcome replace(Op op, std::span<const Tensor> values) const;

 private:
  PassContext* context_;
  int first_new_tensor_;
};

/// A rewrite and how users know it.
struct Rewrite {
  /// Such as `merge-transposes`: the name in `--explain` and in a pass's `disable` option.
  std::string name;
  std::string summary;
  /// The operators that it is offered; all, if this is empty.
  std::vector<OpCode> roots;
  std::function<Outcome(Op, Rewriter&)> apply;
};

}  // namespace tflpipe
