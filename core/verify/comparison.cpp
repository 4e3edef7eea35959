#include "verify/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace tflpipe {
namespace {

bool is_complex(DType dtype) { return dtype == DType::Complex64 || dtype == DType::Complex128; }

/// From here on a value is a mask, or is not finite.
constexpr float least_mask = 1e8F;

// The bits of magnitudes are ordered as they are, with NaN on top. Integers in fixed blocks compile to vector code.
template <class Element>
float largest_magnitude(std::size_t count, const Element& element) {
  constexpr std::size_t block = 32;
  const auto bits = [&](std::size_t index) { return std::bit_cast<std::int32_t>(std::abs(element(index))); };
  std::int32_t largest = 0;
  std::size_t start = 0;
  for (; start + block <= count; start += block) {
    for (std::size_t offset = 0; offset < block; ++offset) largest = std::max(largest, bits(start + offset));
  }
  for (; start < count; ++start) largest = std::max(largest, bits(start));
  return std::bit_cast<float>(largest);
}

float largest_magnitude(std::span<const float> values) {
  return largest_magnitude(values.size(), [&](std::size_t index) { return values[index]; });
}

// Against nothing but zeros, the rounding of ordinary values must still pass.
float usable_magnitude(float largest) {
  return largest > 0 ? std::max(largest, std::numeric_limits<float>::min() * 1e6F) : 1e-2F;
}

Comparison compare_reals(std::span<const float> expected, std::span<const float> actual, double relative,
                         double absolute) {
  if (const float largest = largest_magnitude(expected); largest < least_mask) {
    const float error =
        (largest_difference(expected, actual) - static_cast<float>(absolute)) / usable_magnitude(largest);
    if (error <= relative) return {.relative_error = std::max(error, 0.0F)};
  }
  const float magnitude = magnitude_of(expected);
  float worst = 0;
  std::size_t worst_index = 0;
  for (std::size_t index = 0; index < expected.size(); ++index) {
    const float old = expected[index];
    // A NaN promises nothing, and counts against the comparison's worth instead.
    if (old == actual[index] || std::isnan(old)) continue;
    float error = (std::abs(old - actual[index]) - static_cast<float>(absolute)) / std::max(magnitude, std::abs(old));
    if (std::isnan(error)) error = std::numeric_limits<float>::infinity();
    if (error > worst) {
      worst = error;
      worst_index = index;
    }
  }
  Comparison result{.relative_error = worst};
  if (worst > relative) {
    result.mismatch =
        fmt::format("element {} was {:.7g} and is now {:.7g} (off by {:.2g} of the largest value; {:g} is allowed)",
                    worst_index, expected[worst_index], actual[worst_index], worst, relative);
  }
  return result;
}

Comparison compare_integers(const Array& expected, const Array& actual, std::int64_t allowed) {
  const std::vector<std::int64_t> old = expected.to_ints();
  const std::vector<std::int64_t> now = actual.to_ints();
  Comparison result;
  std::size_t worst_index = 0;
  for (std::size_t index = 0; index < old.size(); ++index) {
    if (old[index] == now[index]) continue;
    const double steps = std::max(1.0, std::abs(static_cast<double>(old[index]) - static_cast<double>(now[index])));
    if (steps > result.steps) {
      result.steps = steps;
      worst_index = index;
    }
  }
  if (result.steps > static_cast<double>(allowed)) {
    result.mismatch = fmt::format("element {} was {} and is now {} (off by {:g}; {} is allowed)", worst_index,
                                  old[worst_index], now[worst_index], result.steps, allowed);
  }
  return result;
}

double coarsest_step(const TensorType& type) {
  return type.is_quantized() ? std::ranges::max(type.quantization.scales) : 0;
}

// Half floats round far more than the tolerance, which is meant for float32.
double rounding_of(DType dtype) { return dtype == DType::Float16 ? 0x1p-10 : dtype == DType::BFloat16 ? 0x1p-7 : 0; }

}  // namespace

float magnitude_of(std::span<const float> values) {
  if (const float plain = largest_magnitude(values); plain < least_mask) return usable_magnitude(plain);
  float largest = 0;
  float largest_unmasked = 0;
  for (const float value : values) {
    const float magnitude = std::abs(value);
    if (magnitude > largest && std::isfinite(magnitude)) largest = magnitude;
    if (magnitude > largest_unmasked && magnitude < least_mask) largest_unmasked = magnitude;
  }
  if (largest >= least_mask && largest_unmasked > 0 && largest_unmasked < largest * 1e-5F) return largest_unmasked;
  return usable_magnitude(largest);
}

float largest_difference(std::span<const float> first, std::span<const float> second) {
  return largest_magnitude(first.size(), [&](std::size_t index) { return first[index] - second[index]; });
}

Comparison compare(const Array& expected, const TensorType& expected_type, const Array& actual,
                   const TensorType& actual_type, const Tolerance& tolerance) {
  if (expected.shape() != actual.shape()) {
    return {fmt::format("its shape was {} and is now {}", to_string(expected.shape()), to_string(actual.shape()))};
  }
  const bool same_encoding = expected_type.same_encoding(actual_type) && expected.dtype() == actual.dtype();
  if (same_encoding && expected == actual) return {};
  if (is_complex(expected.dtype()) && same_encoding)
    return compare_reals(expected.to_floats(), actual.to_floats(), tolerance.relative, 0);
  const auto is_countable = [](DType dtype) { return is_integer(dtype) || dtype == DType::Bool; };
  const bool both_plain = !holds_reals(expected_type) && !holds_reals(actual_type);
  if (is_countable(expected.dtype()) && is_countable(actual.dtype()) && (same_encoding || both_plain)) {
    return compare_integers(expected, actual, both_plain ? 0 : tolerance.steps);
  }
  if (both_plain) return {"its elements differ"};
  const ErrorMargin margin = margin_between(expected_type, actual_type, tolerance);
  return compare_reals(dequantize(expected, expected_type.quantization).view<float>(),
                       dequantize(actual, actual_type.quantization).view<float>(), margin.relative, margin.absolute);
}

ErrorMargin margin_between(const TensorType& expected, const TensorType& actual, const Tolerance& tolerance) {
  if (!holds_reals(expected) && !holds_reals(actual)) return {};
  const double step = std::max(coarsest_step(expected), coarsest_step(actual));
  const auto steps = static_cast<double>(tolerance.steps);
  // Such values differ by whole steps, so half of one only takes up the rounding of their real values.
  if (expected.is_quantized() && expected.same_encoding(actual)) return {0, step * (steps + 0.5)};
  return {std::max({tolerance.relative, rounding_of(expected.dtype), rounding_of(actual.dtype)}), step * steps};
}

bool holds_reals(const TensorType& type) { return is_float(type.dtype) || type.is_quantized(); }

bool fits(const Shape& actual, const Shape& stored) {
  const auto same_size = [](Dim given, Dim wanted) { return wanted.dynamic || given.size == wanted.size; };
  return !stored.has_rank() || std::ranges::equal(actual.dims(), stored.dims(), same_size);
}

bool fits(const Array& value, const TensorType& type) {
  return value.dtype() == type.dtype && fits(value.shape(), type.shape);
}

void Variety::add(const Array& values, const TensorType& type) {
  // Nearly every tensor shows two values within its first few elements.
  constexpr std::int64_t glance = 64;
  if (!holds_reals(type) && values.size() > 0) is_informative_ = true;
  if (!is_informative_ && std::ssize(values) > glance) add(Array(values.dtype(), {glance}, values.bytes()), type);
  if (is_informative_ || values.size() == 0) return;
  for (const float value : values.to_floats()) {
    if (!std::isfinite(value)) continue;
    is_informative_ = is_informative_ || value != only_value_.value_or(value);
    only_value_ = value;
  }
}

}  // namespace tflpipe
