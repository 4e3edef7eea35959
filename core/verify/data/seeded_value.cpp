#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "tflpipe/samples.h"
#include "verify/data/domain.h"

namespace tflpipe {
namespace {

// The standard fixes this engine's output but not that of its distributions, so values are derived by hand.
using Engine = std::mt19937_64;

std::int64_t uniform(Engine& engine, IntegerRange range) {
  return range.min + static_cast<std::int64_t>(engine() % (std::max<std::int64_t>(range.max - range.min, 0) + 1));
}

/// The sum of four uniform numbers: close to normal, and cheap enough for large pictures.
float bell_shaped(Engine& engine) {
  const std::uint64_t bits = engine();
  const auto sum =
      static_cast<float>((bits & 0xFFFF) + ((bits >> 16) & 0xFFFF) + ((bits >> 32) & 0xFFFF) + (bits >> 48));
  constexpr float deviation = 37837.2F;  // 65536 * sqrt(4 / 12)
  return (sum - (2 * 65535.0F) + 0.5F) / deviation;
}

std::vector<float> reals(Engine& engine, std::size_t count, float spread, bool positive) {
  std::vector<float> values(count);
  for (float& value : values) value = spread * (positive ? std::abs(bell_shaped(engine)) + 0.05F : bell_shaped(engine));
  return values;
}

Array complex_numbers(Engine& engine, DType dtype, const Shape& shape, float spread) {
  const DType part = dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
  const std::vector<float> parts = reals(engine, 2 * shape.element_count(), spread, false);
  return {dtype, shape, Array::from_floats(part, shape.inserted(0, 2), parts).bytes()};
}

Array words(Engine& engine, const Shape& shape) {
  constexpr std::array<const char*, 8> vocabulary{"the", "a", "good", "bad", "model", "runs", "on a phone", ""};
  std::vector<std::string> values(shape.element_count());
  for (std::string& value : values) value = vocabulary[engine() % vocabulary.size()];
  return Array::from_strings(shape, values);
}

IntegerRange integer_range(const TensorType& type, bool positive) {
  if (type.dtype == DType::Bool) return {0, 1};
  IntegerRange range = range_of(type.dtype);
  if (bit_width(type.dtype) > 16) {
    // Small enough for a loop count, or for a bias that leaves room for its sum.
    range = type.is_quantized() ? IntegerRange{-1000, 1000} : IntegerRange{0, 9};
  }
  if (positive) range.min = std::min(type.quantization.zero_point() + 1, range.max);
  return range;
}

std::vector<std::int64_t> indices(Engine& engine, const data::Domain& domain, DType dtype, std::size_t count) {
  const std::int64_t largest = is_integer(dtype) && bit_width(dtype) < 64 ? range_of(dtype).max : INT32_MAX;
  std::vector<std::int64_t> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = uniform(engine, {0, std::min(domain.limits[i % domain.limits.size()] - 1, largest)});
  }
  if (domain.sorted) std::ranges::sort(values);
  return values;
}

}  // namespace

Array seeded_value(Tensor tensor, const Shape& shape, std::uint64_t seed, float spread) {
  const TensorType& type = tensor.type();
  const std::size_t count = shape.element_count();
  Engine engine(seed);
  if (type.dtype == DType::String) return words(engine, shape);
  if (type.dtype == DType::Complex64 || type.dtype == DType::Complex128) {
    return complex_numbers(engine, type.dtype, shape, spread);
  }
  if (type.dtype == DType::Resource || type.dtype == DType::Variant) return Array::zeros(type.dtype, shape);

  data::Domain domain = data::domain_of(tensor);
  if (type.dtype != DType::Bool && !type.is_quantized()) {
    if (domain.exactly) {
      domain.exactly->resize(count, 1);
      return Array::from_ints(type.dtype, shape, *domain.exactly);
    }
    if (!domain.limits.empty()) return Array::from_ints(type.dtype, shape, indices(engine, domain, type.dtype, count));
  }
  if (is_float(type.dtype)) return Array::from_floats(type.dtype, shape, reals(engine, count, spread, domain.positive));

  const IntegerRange range = integer_range(type, domain.positive);
  std::vector<std::int64_t> values(count);
  for (std::int64_t& value : values) value = uniform(engine, range);
  return Array::from_ints(type.dtype, shape, values);
}

}  // namespace tflpipe
