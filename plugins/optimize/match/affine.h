#pragma once

#include <optional>
#include <vector>

#include "match/operands.h"

namespace tflpipe::optimize {

/// A sum is rounded to about 1e-7 of its largest term. Activations are near 1, so a shift up to this size may join a
/// sum at another place. A larger one may be what cancels an offset in the data, or what rounds it on purpose.
inline constexpr float largest_foldable_shift = 128;
bool are_foldable_shifts(const std::vector<float>& shifts);

/// A float32 ADD, SUB, MUL or DIV with a constant, seen as `x * scale + shift`. The result has the shape of `x`.
class Affine {
 public:
  static std::optional<Affine> of(Op op);

  Tensor x() const { return x_; }
  /// As stored, so it may be of another type.
  Tensor constant() const { return constant_; }
  bool scales() const { return code_ == OpCode::Mul || code_ == OpCode::Div || negates_; }
  bool shifts() const { return code_ == OpCode::Add || code_ == OpCode::Sub; }
  /// The constant with which it would do nothing, if there is one.
  std::optional<float> neutral() const;

  /// The scales, and the shifts, that these values of the constant stand for.
  std::vector<float> scales_of(std::vector<float> values) const;
  std::vector<float> shifts_of(std::vector<float> values) const;
  /// The constant's value for each index of an axis that is counted from the end, if it varies along no other,
  /// and all are of modest size.
  std::optional<std::vector<float>> per_channel(std::int64_t channels, int axis = -1) const;
  /// Whether these values can be multiplied into weights with no risk of overflow.
  bool is_modest(const std::vector<float>& values) const;

 private:
  Affine(OpCode code, Tensor x, Tensor constant, bool negates)
      : code_(code), x_(x), constant_(constant), negates_(negates) {}

  OpCode code_;
  Tensor x_;
  Tensor constant_;
  bool negates_;
};

}  // namespace tflpipe::optimize
