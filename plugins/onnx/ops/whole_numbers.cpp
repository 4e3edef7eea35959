#include "ops/whole_numbers.h"

#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <algorithm>
#include <array>

namespace tflpipe::onnx {
namespace {

constexpr std::int64_t two_to(int power) { return std::int64_t{1} << power; }

/// With halves rounded away from zero. The divisor is a power of two.
Term rounded_quotient(Term x, Term divisor) {
  const Term half = divisor / 2;
  return (x < 0).choose(x - half, x + half) / divisor;
}

/// `a * b / 2^31`, with halves rounded up.
Term high_product(Term a, Term b) {
  const Term nudged = (a * b) + two_to(30);
  return (nudged - (nudged % two_to(31))) / two_to(31);
}

template <int integer_bits>
using Fixed = gemmlowp::FixedPoint<std::int16_t, integer_bits>;

/// For a function with `f(x) + f(-x) = mirror`, which so needs a table of its lower half, as far as that changes.
Term looked_up(Term x, std::int16_t (*function)(std::int16_t), std::int64_t mirror) {
  Ints table;
  for (int step = 0; step >= INT16_MIN; --step) table.push_back(function(static_cast<std::int16_t>(step)));
  while (table.back() == table[table.size() - 2]) table.pop_back();
  const Term entries(x.net(), x.net().constant(Array::from_ints(DType::Int16, {std::ssize(table)}, table)));
  const Term lower = entries[x.apply("Abs").with("Min", std::ssize(table) - 1)].as(DType::Int64);
  return (x > 0).choose(x.like(mirror) - lower, lower);
}

template <int... integer_bits>
constexpr std::array tanh_by_format{+[](std::int16_t x) { return tanh(Fixed<integer_bits>::FromRaw(x)).raw(); }...};

}  // namespace

Term rounded_shift(Term x, int bits) { return bits == 0 ? x : rounded_quotient(x, x.like(two_to(bits))); }

Term rescaled(Term x, Multiplier by) {
  if (by.exponent > 30) unsupported("its scales give a multiplier that integers cannot hold");
  if (by.fraction == 0) return x * 0;
  const Term shifted = by.exponent > 0 ? x * two_to(by.exponent) : x;
  return rounded_shift(high_product(shifted, x.like(by.fraction)), std::max(-by.exponent, 0));
}

Term rescaled(Term x, double factor) { return rescaled(x, Multiplier::of(std::clamp(factor, -0x1p30, 0x1p30))); }

// Powers of four bring y between 2^27 and 2^29. Five of Newton's steps follow, on numbers with 28 fractional bits.
Term over_square_root(Term x, Term y) {
  Network& net = x.net();
  Ints powers;
  for (int power = 0; power <= 28; ++power) powers.push_back(two_to(power));
  const Term two_to_the(net, net.ints(powers));

  const Term is_large = y >= two_to(29);
  const Term reduced = is_large.choose(y / 4, y);
  Term fours = y.like(0);
  for (int power = 3; power <= 27; power += 2) fours = fours + (reduced < two_to(power)).as(DType::Int64);
  const Term half = rounded_shift(reduced * two_to_the[fours * 2] / 2, 1);
  Term root = y.like(two_to(28));
  for (int step = 0; step < 5; ++step) {
    const Term cube = high_product(high_product(root, root), root) * 64;
    root = (high_product(y.like(3 * two_to(27)), root) - high_product(half, cube)) * 8;
  }

  constexpr std::int64_t half_root_two = 1518500250;
  const Term exponent = fours - is_large.as(DType::Int64) - 11;
  const Term fraction = high_product(root, y.like(half_root_two)) * two_to_the[exponent.with("Max", 0)];
  const Term quotient = rounded_quotient(high_product(x, fraction), two_to_the[exponent.apply("Neg").with("Max", 0)]);
  return (y > 1).choose(quotient, x);
}

Term saturated(Term x, IntegerRange range) {
  return {x.net(), x.net().minimum(x.net().maximum(x, x.like(range.min)), x.like(range.max))};
}

Term fixed_logistic(Term x) {
  return looked_up(x, [](std::int16_t step) { return logistic(Fixed<3>::FromRaw(step)).raw(); }, INT16_MAX);
}

Term fixed_tanh(Term x, int power) { return looked_up(x, tanh_by_format<0, 1, 2, 3, 4, 5, 6>.at(15 + power), 0); }

Term whole_numbers(Converter& c, Tensor tensor) { return Term(c.net, c.stored(tensor)).as(DType::Int64); }

Wire integer_matrix(Converter& c, Tensor weights) {
  if (weights.dtype() != DType::Int8 || weights.quantization().scales.size() != 1) {
    unsupported("its weights must be int8, with one scale");
  }
  return c.net.cast(c.stored(weights, {1, 0}), DType::Int32);
}

Term integer_product(Term rows, std::int64_t zero_point, Wire matrix) {
  return (rows.as(DType::Int32) - zero_point).with("MatMul", matrix).as(DType::Int64);
}

}  // namespace tflpipe::onnx
