// Between an array's stored elements and floats, integers, strings and real values.

#include <fmt/core.h>

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstring>

#include "ir/nearest_step.h"
#include "tflpipe/array.h"
#include "tflpipe/error.h"

namespace tflpipe {
namespace {

// Calls `visit` with a value of the C++ type that holds one element.
template <class Visitor>
void with_element_type(DType dtype, Visitor visit) {
  switch (dtype) {
    case DType::Float32:
    case DType::Complex64: return visit(float{});
    case DType::Float64:
    case DType::Complex128: return visit(double{});
    case DType::Float16: return visit(Eigen::half{});
    case DType::BFloat16: return visit(Eigen::bfloat16{});
    case DType::Int8: return visit(std::int8_t{});
    case DType::Int16: return visit(std::int16_t{});
    case DType::Int32:
    case DType::Resource: return visit(std::int32_t{});
    case DType::Int64: return visit(std::int64_t{});
    case DType::Bool:
    case DType::UInt8: return visit(std::uint8_t{});
    case DType::UInt16: return visit(std::uint16_t{});
    case DType::UInt32: return visit(std::uint32_t{});
    case DType::UInt64: return visit(std::uint64_t{});
    default: throw NoKernelError(fmt::format("{} elements cannot be converted to or from numbers", to_string(dtype)));
  }
}

bool is_sub_byte(DType dtype) { return is_integer(dtype) && bit_width(dtype) < 8; }

std::int64_t truncated(double value) {
  return std::isnan(value) ? 0 : static_cast<std::int64_t>(std::clamp(value, -0x1p63, 0x1p63 - 1024));
}

template <class To, class From>
To converted(From value) {
  if constexpr (!std::is_arithmetic_v<From>) return converted<To>(static_cast<float>(value));
  else if constexpr (!std::is_arithmetic_v<To>) return To(static_cast<float>(value));
  else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) return static_cast<To>(truncated(value));
  else return static_cast<To>(value);
}

// A complex element is two numbers.
std::size_t number_count(const Array& array) {
  if (!array) throw ModelError("a required input is absent");
  std::size_t count = array.size();
  if (!is_sub_byte(array.dtype()))
    with_element_type(array.dtype(), [&]<class Stored>(Stored) { count = array.bytes().size() / sizeof(Stored); });
  return count;
}

template <class To>
void convert_elements(const Array& array, std::span<To> target) {
  if (is_sub_byte(array.dtype())) {
    const int bits = bit_width(array.dtype());
    const int sign = range_of(array.dtype()).min < 0 ? 1 << (bits - 1) : 0;
    for (std::size_t index = 0; index < target.size(); ++index) {
      const int field =
          (std::to_integer<int>(array.bytes().data()[index * bits / 8]) >> (index * bits % 8)) & ((1 << bits) - 1);
      target[index] = static_cast<To>((field ^ sign) - sign);
    }
    return;
  }
  with_element_type(array.dtype(), [&]<class From>(From) {
    const auto* first = reinterpret_cast<const From*>(array.bytes().data());
    std::transform(first, first + target.size(), target.begin(), [](From value) { return converted<To>(value); });
  });
}

template <class To>
std::vector<To> elements_as(const Array& array) {
  std::vector<To> result(number_count(array));
  convert_elements<To>(array, result);
  return result;
}

void require_count(const Shape& shape, std::size_t needed, std::size_t given) {
  if (needed != given)
    throw Error(fmt::format("the shape {} takes {} values, not {}", to_string(shape), needed, given));
}

template <class From>
Array array_of(DType dtype, const Shape& shape, std::span<const From> values) {
  Array array = Array::uninitialized(dtype, shape);
  const std::span<std::byte> bytes = array.mutable_bytes();
  with_element_type(dtype, [&]<class To>(To) {
    require_count(shape, bytes.size() / sizeof(To), values.size());
    auto* target = reinterpret_cast<To*>(bytes.data());
    if (dtype == DType::Bool)
      std::ranges::transform(values, target, [](From value) { return converted<To>(value != 0); });
    else std::ranges::transform(values, target, [](From value) { return converted<To>(value); });
  });
  return array;
}

// Calls `visit(first, count, channel)` for each run of elements that share a scale.
template <class Visitor>
void for_each_channel_run(const Shape& shape, const Quantization& quantization, Visitor visit) {
  const std::int64_t total = shape.element_count();
  if (!quantization.is_per_axis()) return visit(0, total, 0);
  const int axis = shape.normalize(quantization.axis);
  if (shape[axis] != std::ssize(quantization.scales)) {
    throw ModelError(
        fmt::format("{} scales do not fit axis {} of {}", quantization.scales.size(), axis, to_string(shape)));
  }
  std::int64_t run = 1;
  for (int inner = axis + 1; inner < shape.rank(); ++inner) run *= shape[inner];
  for (std::int64_t first = 0; first < total; first += run) visit(first, run, first / run % shape[axis]);
}

// Weights go this way: with no wider copy in between, in a loop that is vectorised.
template <class Step>
Array narrow_steps(const Array& real, IntegerRange range, const Quantization& quantization) {
  constexpr std::int64_t farthest_zero = 1 << 19;
  Array result = Array::uninitialized(dtype_of<Step>(), real.shape());
  const std::span<const float> values = real.view<float>();
  const std::span<Step> steps = result.mutable_view<Step>();
  for_each_channel_run(real.shape(), quantization, [&](std::int64_t first, std::int64_t count, std::int64_t channel) {
    const auto zero_point =
        static_cast<int>(std::clamp(quantization.zero_point(channel), -farthest_zero, farthest_zero));
    const auto step_of = [scale = quantization.scale(channel), zero_point, low = static_cast<int>(range.min),
                          high = static_cast<int>(range.max)](float value) {
      const float scaled = value / scale;
      const int step = std::min(std::max(nearest_step(scaled) + zero_point, low), high);
      return static_cast<Step>(std::isnan(scaled) ? 0 : step);
    };
    std::ranges::transform(values.subspan(first, count), steps.begin() + first, step_of);
  });
  return result;
}

}  // namespace

std::vector<float> Array::to_floats() const { return elements_as<float>(*this); }

std::vector<std::int64_t> Array::to_ints() const { return elements_as<std::int64_t>(*this); }

Array Array::from_floats(DType dtype, const Shape& shape, std::span<const float> values) {
  if (!is_integer(dtype)) return array_of(dtype, shape, values);
  const IntegerRange range = range_of(dtype);
  std::vector<std::int64_t> rounded(values.size());
  std::ranges::transform(values, rounded.begin(),
                         [&](float value) { return std::clamp(truncated(std::round(value)), range.min, range.max); });
  return from_ints(dtype, shape, rounded);
}

Array Array::from_ints(DType dtype, const Shape& shape, std::span<const std::int64_t> values) {
  if (!is_sub_byte(dtype)) return array_of(dtype, shape, values);
  Array array = zeros(dtype, shape);
  require_count(shape, array.size(), values.size());
  const int bits = bit_width(dtype);
  const std::span<std::byte> bytes = array.mutable_bytes();
  for (std::size_t index = 0; index < values.size(); ++index) {
    bytes[index * bits / 8] |= static_cast<std::byte>((values[index] & ((1 << bits) - 1)) << (index * bits % 8));
  }
  return array;
}

// Strings are stored as an int32 count, count + 1 int32 offsets from the start, and the characters.
Array Array::from_strings(const Shape& shape, std::span<const std::string> values) {
  require_count(shape, shape.element_count(), values.size());
  std::vector<std::int32_t> header{static_cast<std::int32_t>(values.size())};
  header.push_back(static_cast<std::int32_t>((values.size() + 2) * sizeof(std::int32_t)));
  for (const std::string& value : values) header.push_back(header.back() + static_cast<std::int32_t>(value.size()));
  std::string packed(reinterpret_cast<const char*>(header.data()), header.size() * sizeof(std::int32_t));
  for (const std::string& value : values) packed += value;
  return {DType::String, shape, Bytes::copy_of(packed)};
}

std::vector<std::string> Array::to_strings() const {
  require(DType::String);
  const auto offset = [&](std::size_t index) -> std::size_t {
    std::uint32_t value = 0;
    std::memcpy(&value, bytes_.slice((index + 1) * sizeof value, sizeof value).data(), sizeof value);
    return value;
  };
  std::vector<std::string> result;
  result.reserve(std::min(size_, bytes_.size()));
  for (std::size_t index = 0; index < size_; ++index) {
    result.emplace_back(bytes_.slice(offset(index), offset(index + 1) - offset(index)).text());
  }
  return result;
}

Array dequantize(const Array& array, const Quantization& quantization) {
  if (array.dtype() == DType::Float32) return array;
  require_count(array.shape(), array.size(), number_count(array));
  Array real = Array::uninitialized(DType::Float32, array.shape());
  const std::span<float> values = real.mutable_view<float>();
  convert_elements(array, values);
  if (is_integer(array.dtype()) && !quantization.empty()) {
    for_each_channel_run(array.shape(), quantization,
                         [&](std::int64_t first, std::int64_t count, std::int64_t channel) {
                           const float scale = quantization.scale(channel);
                           const auto zero_point = static_cast<float>(quantization.zero_point(channel));
                           for (float& value : values.subspan(first, count)) value = scale * (value - zero_point);
                         });
  }
  return real;
}

Array quantize(const Array& real, DType dtype, const Quantization& quantization) {
  const std::span<const float> values = real.view<float>();
  if (!is_integer(dtype)) return dtype == DType::Float32 ? real : Array::from_floats(dtype, real.shape(), values);
  const IntegerRange range = range_of(dtype);
  if (dtype == DType::Int8) return narrow_steps<std::int8_t>(real, range, quantization);
  if (dtype == DType::UInt8) return narrow_steps<std::uint8_t>(real, range, quantization);
  if (dtype == DType::Int16) return narrow_steps<std::int16_t>(real, range, quantization);
  std::vector<std::int64_t> steps(values.size());
  for_each_channel_run(real.shape(), quantization, [&](std::int64_t first, std::int64_t count, std::int64_t channel) {
    const float scale = quantization.scale(channel);
    const auto zero_point = static_cast<double>(quantization.zero_point(channel));
    for (std::int64_t index = first; index < first + count; ++index) {
      steps[index] = std::clamp(truncated(std::round(values[index] / scale) + zero_point), range.min, range.max);
    }
  });
  return Array::from_ints(dtype, real.shape(), steps);
}

}  // namespace tflpipe
