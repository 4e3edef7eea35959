#include "tflpipe/type.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <boost/algorithm/string/case_conv.hpp>
#include <limits>

#include "tflpipe/error.h"

namespace tflpipe {
namespace {

enum class Family : std::uint8_t { Float, Signed, Unsigned, Other };

struct DTypeFacts {
  std::string_view name;
  std::string_view short_name;
  int bits;
  Family family;
};

// Indexed by the type's number.
constexpr auto dtypes = std::to_array<DTypeFacts>({
    {"float32", "f32", 32, Family::Float},       {"float16", "f16", 16, Family::Float},
    {"int32", "i32", 32, Family::Signed},        {"uint8", "u8", 8, Family::Unsigned},
    {"int64", "i64", 64, Family::Signed},        {"string", "string", 0, Family::Other},
    {"bool", "bool", 8, Family::Other},          {"int16", "i16", 16, Family::Signed},
    {"complex64", "c64", 64, Family::Other},     {"int8", "i8", 8, Family::Signed},
    {"float64", "f64", 64, Family::Float},       {"complex128", "c128", 128, Family::Other},
    {"uint64", "u64", 64, Family::Unsigned},     {"resource", "resource", 32, Family::Other},
    {"variant", "variant", 0, Family::Other},    {"uint32", "u32", 32, Family::Unsigned},
    {"uint16", "u16", 16, Family::Unsigned},     {"int4", "i4", 4, Family::Signed},
    {"bfloat16", "bf16", 16, Family::Float},     {"int2", "i2", 2, Family::Signed},
    {"uint4", "u4", 4, Family::Unsigned},        {"float8_e4m3fn", "f8e4m3", 8, Family::Float},
    {"float8_e5m2", "f8e5m2", 8, Family::Float},
});

const DTypeFacts& facts_of(DType dtype) {
  const auto index = static_cast<std::size_t>(dtype);
  if (index >= dtypes.size()) throw ModelError(fmt::format("unknown element type {}", static_cast<int>(dtype)));
  return dtypes[index];
}

}  // namespace

std::string_view to_string(DType dtype) { return facts_of(dtype).name; }

std::optional<DType> parse_dtype(std::string_view name) {
  const std::string lower_case = boost::to_lower_copy(std::string(name));
  for (std::size_t index = 0; index < dtypes.size(); ++index) {
    if (dtypes[index].name == lower_case || dtypes[index].short_name == name) {
      return static_cast<DType>(index);
    }
  }
  return std::nullopt;
}

int bit_width(DType dtype) { return facts_of(dtype).bits; }

bool is_float(DType dtype) { return facts_of(dtype).family == Family::Float; }

bool is_integer(DType dtype) {
  const Family family = facts_of(dtype).family;
  return family == Family::Signed || family == Family::Unsigned;
}

IntegerRange range_of(DType dtype) {
  if (dtype == DType::Bool) return {0, 1};
  if (!is_integer(dtype)) throw ModelError(fmt::format("{} is not an integer type", to_string(dtype)));
  const bool is_signed = facts_of(dtype).family == Family::Signed;
  const int value_bits = std::min(bit_width(dtype) - (is_signed ? 1 : 0), 63);
  const std::int64_t max = std::numeric_limits<std::int64_t>::max() >> (63 - value_bits);
  return {is_signed ? -max - 1 : 0, max};
}

float Quantization::scale(std::int64_t channel) const {
  return scales.empty() ? 1.0F : scales.at(scales.size() == 1 ? 0 : channel);
}

std::int64_t Quantization::zero_point(std::int64_t channel) const {
  return zero_points.empty() ? 0 : zero_points.at(zero_points.size() == 1 ? 0 : channel);
}

bool Quantization::operator==(const Quantization& other) const {
  if (scales.size() != other.scales.size() || (is_per_axis() && axis != other.axis)) return false;
  for (std::int64_t channel = 0; channel < std::ssize(scales); ++channel) {
    const bool same_scale =
        std::bit_cast<std::uint32_t>(scale(channel)) == std::bit_cast<std::uint32_t>(other.scale(channel));
    if (!same_scale || zero_point(channel) != other.zero_point(channel)) return false;
  }
  return true;
}

bool TensorType::same_encoding(const TensorType& other) const {
  return dtype == other.dtype && (!is_integer(dtype) || quantization == other.quantization);
}

std::int64_t TensorType::byte_size() const { return ((shape.element_count() * bit_width(dtype)) + 7) / 8; }

std::string to_string(const TensorType& type) {
  std::string plain = std::string(facts_of(type.dtype).short_name) + to_string(type.shape);
  const Quantization& quantization = type.quantization;
  if (quantization.empty()) return plain;
  if (!quantization.is_per_axis())
    return fmt::format("{}<{},{}>", plain, quantization.scale(), quantization.zero_point());
  return fmt::format("{}<[{}],[{}],{}>", plain, fmt::join(quantization.scales, ","),
                     fmt::join(quantization.zero_points, ","), quantization.axis);
}

}  // namespace tflpipe
