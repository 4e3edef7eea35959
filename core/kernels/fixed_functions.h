#pragma once

// Functions in the runtimes' fixed-point arithmetic, bit for bit.

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "kernels/fixed_point.h"

namespace tflpipe {

/// Brings an int16 input to steps of 1 / (3 * 4096): `x * multiplier / 2^shift`, rounded.
struct SigmoidInput {
  std::int32_t multiplier = 3;
  int shift = 0;

  static SigmoidInput of(float scale);
};

/// The runtimes' values of 65536 * logistic(i / 24), which the next two interpolate. No formula gives them.
extern const std::array<std::uint16_t, 256> sigmoid_table;
/// The results are in steps of 2^-15.
std::int16_t logistic_int16(std::int16_t x, SigmoidInput input);
std::int16_t tanh_int16(std::int16_t x, SigmoidInput input);

/// A function from int16 to int16 as 512 straight pieces, sampled in float. The result's zero point is 0.
class Int16Pieces {
 public:
  Int16Pieces(float input_scale, int input_zero_point, float output_scale, const std::function<float(float)>& real);
  /// `x` is first saturated.
  std::int16_t operator()(std::int64_t x) const;
  /// With `i = 256 + (x >> 7)`, the result is `knots[i] + ((int16(knots[i + 1] - knots[i]) * (x & 127) + 64) >> 7)`.
  std::span<const std::int16_t> knots() const { return knots_; }

 private:
  static constexpr int pieces = 512;
  std::array<std::int16_t, pieces + 1> knots_{};
};

/// `1 / sqrt(x)`; just under 1 for an `x` under 2.
Multiplier inverse_square_root(std::int32_t x);

}  // namespace tflpipe
