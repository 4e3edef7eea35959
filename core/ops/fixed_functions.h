#pragma once

// Functions in the runtimes' fixed-point arithmetic, bit for bit.

#include <cstdint>

#include "ops/fixed_point.h"

namespace tflpipe {

/// Brings an int16 input to steps of 1 / (3 * 4096): `x * multiplier / 2^shift`, rounded.
struct SigmoidInput {
  std::int32_t multiplier = 3;
  int shift = 0;

  static SigmoidInput of(float scale);
};

/// The results are in steps of 2^-15.
std::int16_t logistic_int16(std::int16_t x, SigmoidInput input);
std::int16_t tanh_int16(std::int16_t x, SigmoidInput input);

/// `1 / sqrt(x)`; just under 1 for an `x` under 2.
Multiplier inverse_square_root(std::int32_t x);

}  // namespace tflpipe
