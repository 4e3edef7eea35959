#pragma once

// Quantised elementwise operators and sums, bit for bit as in TFLite Micro, or in LiteRT where only that has one.

#include <functional>
#include <variant>

#include "kernels/fixed_functions.h"
#include "kernels/strided.h"
#include "ops/resolved/activation.h"
#include "tflpipe/graph.h"

namespace tflpipe {

/// A result of so many steps is stored as `clamp(steps + zero_point)`.
struct ResolvedOutput {
  std::int32_t zero_point = 0;
  Clamp<std::int32_t> clamp{};
};
/// With its fused activation, if it has one.
ResolvedOutput resolve_output(Op op);

/// With `x` and `y` the steps of the two broadcast inputs, and each multiplier standing for its `apply`:
///
///   ADD, SUB            result(a(x << headroom) +/- b(y << headroom))
///   SQUARED_DIFFERENCE  result((a(x << headroom) - b(y << headroom))^2)
///   MUL                 result(x * y)
///   PRELU               x >= 0 ? a(x) : result(x * y)
///   DIV                 `result` on a fixed-point quotient
///   MAXIMUM, MINIMUM    x or y. All three zero points are the output's, as the runtimes ignore the scales.
struct ResolvedArithmetic {
  std::int32_t a_zero_point = 0;
  std::int32_t b_zero_point = 0;
  int headroom = 0;
  Multiplier a;
  Multiplier b;
  Multiplier result;
  ResolvedOutput output;
};
ResolvedArithmetic resolve_arithmetic(Op op);

/// With `x` a real value or steps, the result is `round(x / scale)` from float, with halves away from zero,
/// `scale * x` to float, and `multiplier.apply(x)` between integers.
struct ResolvedConversion {
  std::int32_t input_zero_point = 0;
  float scale = 0;
  Multiplier multiplier;
  ResolvedOutput output;
};
/// For a QUANTIZE or DEQUANTIZE whose integers are int8, uint8, int16 or int32 with one scale.
ResolvedConversion resolve_conversion(Op op);

/// The result is `multiplier.apply(sum of the terms' steps)`. The sum has 32 bits and wraps around.
struct ResolvedSum {
  std::int32_t input_zero_point = 0;
  /// A MEAN's division is part of it.
  Multiplier multiplier;
  ResolvedOutput output;
};
/// For a quantised SUM or MEAN with so many terms in each result.
ResolvedSum resolve_sum(Op op, std::int64_t terms);
/// For any reduction: the result that each element of its input goes into.
StridedView reduction_targets(const Shape& input, const Array& axes);

// The forms of a function of one value. Each takes the input's steps to the output's.

/// The RELUs.
struct ClampedRescale {
  Multiplier multiplier;
  Clamp<std::int32_t> clamp;
  std::int32_t operator()(std::int32_t x) const { return clamp(multiplier.apply(x)); }
};
/// LEAKY_RELU.
struct LeakyRescale {
  Multiplier above;
  Multiplier below;
  int sign_below;
  std::int32_t operator()(std::int32_t x) const { return x >= 0 ? above.apply(x) : sign_below * below.apply(x); }
};
/// ABS.
struct AbsoluteRescale {
  Multiplier multiplier;
  std::int32_t operator()(std::int32_t x) const { return multiplier.apply(x < 0 ? -x : x); }
};
/// LOGISTIC and TANH in int16.
struct Int16Sigmoid {
  bool is_tanh;
  SigmoidInput input;
  std::int32_t operator()(std::int32_t x) const {
    return (is_tanh ? tanh_int16 : logistic_int16)(static_cast<std::int16_t>(x), input);
  }
};
/// SQRT, and the forms that only 8 bits have: a table of all results stands in for these.
using StepFunction = std::function<std::int32_t(std::int32_t)>;

struct ResolvedFunction {
  /// `Int16Pieces` is for EXP, LOG, RSQRT and all others in int16.
  using Form = std::variant<ClampedRescale, LeakyRescale, AbsoluteRescale, Int16Sigmoid, Int16Pieces, StepFunction>;

  std::int32_t input_zero_point = 0;
  Form form;
  ResolvedOutput output;

  /// From stored value to stored value.
  std::int32_t operator()(std::int32_t value) const;
};
/// For a quantised function of one value.
ResolvedFunction resolve_function(Op op);

}  // namespace tflpipe
