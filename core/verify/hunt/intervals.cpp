#include "verify/hunt/intervals.h"

#include "verify/comparison.h"

namespace tflpipe::hunt {

Interval hull(const Intervals& intervals) {
  Interval all;
  for (const Interval& interval : intervals) all.include(interval);
  return all;
}

bool holds_numbers(const TensorType& type) {
  return is_float(type.dtype) || is_integer(type.dtype) || type.dtype == DType::Bool;
}

Interval interval_of(const TensorType& type) {
  constexpr double largest_half = 65504;
  constexpr Interval reals{-largest_real, largest_real};
  if (type.dtype == DType::Bool) return {0, 1};
  if (type.dtype == DType::Float16) return {-largest_half, largest_half};
  if (!is_integer(type.dtype) || type.quantization.is_per_axis()) return reals;
  const IntegerRange range = range_of(type.dtype);
  const auto real = [&](std::int64_t stored) {
    return type.quantization.scale() *
           (static_cast<double>(stored) - static_cast<double>(type.quantization.zero_point()));
  };
  return reals.clamp({real(range.min), real(range.max)});
}

std::vector<double> numbers_in(const Array& array, const TensorType& type) {
  if (!holds_reals(type)) {
    const std::vector<std::int64_t> whole = array.to_ints();
    return {whole.begin(), whole.end()};
  }
  const Array real = array.dtype() == DType::Float32 ? array : dequantize(array, type.quantization);
  return {real.view<float>().begin(), real.view<float>().end()};
}

Array array_of(std::span<const double> numbers, const TensorType& type, const Shape& shape) {
  if (!holds_reals(type)) {
    std::vector<std::int64_t> whole(numbers.size());
    std::ranges::transform(numbers, whole.begin(), [](double number) { return std::llround(number); });
    return Array::from_ints(type.dtype, shape, whole);
  }
  Array real = Array::uninitialized(DType::Float32, shape);
  std::ranges::transform(numbers, real.mutable_view<float>().begin(),
                         [](double number) { return static_cast<float>(number); });
  return type.dtype == DType::Float32 ? real : quantize(real, type.dtype, type.quantization);
}

}  // namespace tflpipe::hunt
