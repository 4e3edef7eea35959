#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "targets/target.h"
#include "tflpipe/model.h"

namespace tflpipe::targets {

/// One reason why a target would not take an operator or a tensor.
struct Problem {
  enum class Kind : std::uint8_t {
    /// The target has this operator in int8, but not in float32.
    NeedsInt8,
    /// The target has this operator in int8, but not in uint8.
    NeedsSigned,
    /// The target has this operator in float32, but not in its quantised type.
    NeedsFloat,
    NeedsFixedShape,
    NeedsOneSignature,
    /// Only some kernel libraries refuse it.
    NeedsReferenceKernels,
    Other,
  };
  /// One of the two is set.
  Op op{};
  Tensor tensor{};
  Kind kind = Kind::Other;
  std::string reason{};
};

/// No problem, but a reason not to make this form.
bool is_slow(Op op, const Target& target);

std::vector<Problem> find_problems(Op op, const Target& target);
/// Those of all graphs' operators and shapes, in the order of execution.
std::vector<Problem> find_problems(const Model& model, const Target& target);

}  // namespace tflpipe::targets
