#include "match/affine.h"

#include <algorithm>
#include <cmath>

namespace tflpipe::optimize {

bool are_foldable_shifts(const std::vector<float>& shifts) {
  return std::ranges::all_of(shifts, [](float shift) { return std::abs(shift) <= largest_foldable_shift; });
}

std::optional<Affine> Affine::of(Op op) {
  if (!op.is_any({OpCode::Add, OpCode::Sub, OpCode::Mul, OpCode::Div}) || !is_float32(op.output())) return std::nullopt;
  for (const int side : {1, 0}) {
    const Tensor constant = stored_constant(op.input(side));
    const Tensor x = op.input(1 - side);
    if (!constant || stored_constant(x) || (side == 0 && op.is(OpCode::Div))) continue;
    if (broadcasts_into(constant.shape(), x.shape()))
      return Affine(op.code(), x, constant, side == 0 && op.is(OpCode::Sub));
  }
  return std::nullopt;
}

std::optional<float> Affine::neutral() const {
  if (negates_) return std::nullopt;
  return shifts() ? 0.0F : 1.0F;
}

std::vector<float> Affine::scales_of(std::vector<float> values) const {
  if (shifts()) std::ranges::fill(values, negates_ ? -1.0F : 1.0F);
  if (code_ == OpCode::Div) std::ranges::transform(values, values.begin(), [](float value) { return 1 / value; });
  return values;
}

std::vector<float> Affine::shifts_of(std::vector<float> values) const {
  if (!shifts()) std::ranges::fill(values, 0.0F);
  if (code_ == OpCode::Sub && !negates_) std::ranges::transform(values, values.begin(), std::negate());
  return values;
}

std::optional<std::vector<float>> Affine::per_channel(std::int64_t channels, int axis) const {
  const Shape& shape = constant_.shape();
  std::vector<float> values;
  if (shape.rank() >= -axis && shape[axis] == channels && shape.element_count() == channels) {
    values = constant_.real_value().to_floats();
  } else if (const auto uniform = uniform_value(constant_)) {
    values.assign(channels, *uniform);
  }
  return !values.empty() && is_modest(values) ? std::optional(std::move(values)) : std::nullopt;
}

bool Affine::is_modest(const std::vector<float>& values) const {
  // About the square root of float's largest value, so that a product of two stays finite.
  constexpr float largest = 1e18F;
  return std::ranges::all_of(values, [&](float value) {
    return std::abs(value) < largest && (code_ != OpCode::Div || std::abs(value) > 1 / largest);
  });
}

}  // namespace tflpipe::optimize
