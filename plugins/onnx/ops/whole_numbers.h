#pragma once

// LiteRT's integer arithmetic, bit for bit, on int64 values of the graph. State would keep any difference in rounding.

#include "converter.h"
#include "kernels/fixed_point.h"
#include "term.h"

namespace tflpipe::onnx {

/// `x / 2^bits`, with halves rounded away from zero.
Term rounded_shift(Term x, int bits);
/// `x * factor`, rounded twice as by a quantised multiplier.
Term rescaled(Term x, double factor);
Term rescaled(Term x, Multiplier by);
/// `x / sqrt(y)`.
Term over_square_root(Term x, Term y);
Term saturated(Term x, IntegerRange range);

/// From int16 in steps of 2^-12, to steps of 2^-15.
Term fixed_logistic(Term x);
/// From int16 in steps of 2^power, which is from -15 to -9, to steps of 2^-15.
Term fixed_tanh(Term x, int power);

/// The stored value of a tensor, in int64.
Term whole_numbers(Converter& c, Tensor tensor);
/// Weights [units, depth] as `integer_product` takes them.
Wire integer_matrix(Converter& c, Tensor weights);
/// The int64 sums of `(rows - zero_point) * weights`.
Term integer_product(Term rows, std::int64_t zero_point, Wire matrix);

}  // namespace tflpipe::onnx
