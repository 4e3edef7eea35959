#include "runtime.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include "tflpipe/error.h"

namespace tflpipe::tinymaix {
namespace {

// The numbers of tinymaix.h.
enum : std::uint8_t { TmInt8 = 0, TmFp32 = 2, TmFp16, TmFp8E4M3, TmFp8E5M2 };
enum : std::uint8_t { TmConv, TmGap, TmFc, TmSoftmax, TmReshape, TmDwConv, TmAdd };
enum : std::uint8_t { TmRelu = 1, TmRelu6 = 3 };
constexpr std::int64_t first_layer = 64;

void expect(bool holds, const char* fault) {
  if (!holds) throw ModelError(fault);
}

/// A float of one or two bytes. Only the latter has subnormal numbers.
struct SmallFloat {
  int exponent_bits;
  int mantissa_bits;
  int bias;

  static SmallFloat of(std::uint32_t type) {
    return type == TmFp16 ? SmallFloat{5, 10, 15} : type == TmFp8E4M3 ? SmallFloat{4, 3, 9} : SmallFloat{5, 2, 15};
  }
  bool is_half() const { return mantissa_bits == 10; }

  float value_of(std::uint32_t bits) const {
    const int exponent = static_cast<int>(bits >> mantissa_bits) % (1 << exponent_bits);
    const float fraction = std::ldexp(static_cast<float>(bits % (1U << mantissa_bits)), -mantissa_bits);
    const float magnitude = std::ldexp(is_half() && exponent == 0 ? 2 * fraction : 1 + fraction, exponent - bias);
    return (bits >> (exponent_bits + mantissa_bits)) != 0 ? -magnitude : magnitude;
  }

  // One byte keeps its mantissa when its exponent is clamped.
  float nearest(float value) const {
    if (!std::isfinite(value)) return value;
    if (is_half()) {
      const int unit = std::max(std::ilogb(value), 1 - bias) - mantissa_bits;
      const float half = std::ldexp(std::rint(std::ldexp(value, -unit)), unit);
      return std::abs(half) < 0x1p16F ? half : half * INFINITY;
    }
    if (value == 0) return std::ldexp(1.0F, -bias);
    const int unit = std::ilogb(value) - mantissa_bits;
    const float rounded = std::ldexp(std::round(std::ldexp(value, -unit)), unit);
    const int exponent = std::ilogb(rounded);
    return std::ldexp(rounded, std::clamp(exponent, -bias, (1 << exponent_bits) - 1 - bias) - exponent);
  }
};

double dot(const float* a, const float* b, std::int64_t count) { return std::transform_reduce(a, a + count, b, 0.0); }

}  // namespace

/// The one buffer, as the stretches that still hold what was last written to them.
class Runtime::MainBuffer {
 public:
  MainBuffer(std::int64_t size, int element_bytes) : size_(size), element_bytes_(element_bytes) {}

  void spoil(std::int64_t offset, std::int64_t bytes) {
    expect(offset % 8 == 0 && offset + bytes <= size_, "it writes outside the buffer, or off its alignment");
    std::erase_if(held_, [&](const auto& entry) {
      return entry.first < offset + bytes && offset < entry.first + (std::ssize(entry.second) * element_bytes_);
    });
  }
  void write(std::int64_t offset, const Numbers& values) {
    spoil(offset, std::ssize(values) * element_bytes_);
    held_[offset] = values;
  }
  Numbers read(std::int64_t offset, std::int64_t count) const {
    const auto found = held_.find(offset);
    expect(found != held_.end() && std::ssize(found->second) >= count,
           "it reads what is overwritten, or never written");
    return {found->second.begin(), found->second.begin() + count};
  }

 private:
  std::int64_t size_;
  int element_bytes_;
  std::map<std::int64_t, Numbers> held_;
};

Runtime::Runtime(std::string file, Build build)
    : file_(std::move(file)),
      build_(build),
      type_(field(4, 1)),
      element_bytes_(type_ == TmFp32   ? 4
                     : type_ == TmFp16 ? 2
                                       : 1) {
  expect(file_.starts_with("MAIX") && type_ != 1 && type_ <= TmFp8E5M2, "it is no TinyMaix model");
  expect(field(6, 2) == 1 && field(8, 2) == 1, "it must have one input and one output");
}

std::uint32_t Runtime::field(std::int64_t position, int bytes) const {
  expect(position % bytes == 0 && position + bytes <= std::ssize(file_),
         "it reads outside the file, or off its alignment");
  std::uint32_t value = 0;
  for (int index = 0; index < bytes; ++index)
    value = (value << 8) | static_cast<std::uint8_t>(file_[position + (build_.big_endian ? index : bytes - 1 - index)]);
  return value;
}

Runtime::Matrix Runtime::matrix(std::int64_t offset, std::int64_t dims_at, std::int64_t encoding_at) const {
  Matrix result{offset, field(dims_at + 2, 2), field(dims_at + 4, 2), field(dims_at + 6, 2), 1, 0};
  expect(result.count() > 0, "a tensor is empty");
  if (type_ != TmInt8) return result;
  result.scale = std::bit_cast<float>(field(encoding_at, 4));
  result.zero_point = static_cast<float>(static_cast<std::int32_t>(field(encoding_at + 4, 4)));
  return result;
}

Runtime::Numbers Runtime::elements(std::int64_t position, std::int64_t count) const {
  Numbers values;
  for (std::int64_t index = 0; index < count; ++index) {
    const std::uint32_t bits = field(position + (index * element_bytes_), element_bytes_);
    if (type_ == TmInt8) values.push_back(static_cast<std::int8_t>(bits));
    else values.push_back(type_ == TmFp32 ? std::bit_cast<float>(bits) : SmallFloat::of(type_).value_of(bits));
  }
  return values;
}

float Runtime::narrowed(float value) const {
  if (type_ != TmInt8) return type_ == TmFp32 ? value : SmallFloat::of(type_).nearest(value);
  expect(std::abs(value) < 0x1p31F, "a result is far out of range");
  return static_cast<std::int8_t>(static_cast<std::int32_t>(value));
}

Runtime::Weights Runtime::weights(std::int64_t layer, std::int64_t fields, std::int64_t units,
                                  std::int64_t depth) const {
  const std::int64_t bias_at = layer + field(fields + 8, 4);
  Weights result{Numbers(units, 1), elements(layer + field(fields + 4, 4), units * depth), {}};
  for (std::int64_t unit = 0; unit < units; ++unit) {
    if (type_ != TmInt8) {
      result.bias.push_back(elements(bias_at + (unit * element_bytes_), 1)[0]);
      continue;
    }
    result.scales[unit] = std::bit_cast<float>(field(layer + field(fields, 4) + (4 * unit), 4));
    result.bias.push_back(static_cast<std::int32_t>(field(bias_at + (4 * unit), 4)));
  }
  return result;
}

float Runtime::postprocess(double sum, float weight_scale, std::uint32_t activation, const Matrix& in,
                           const Matrix& out) const {
  // The float builds but those of one byte take RELU6 for RELU.
  const float high = activation == TmRelu6 && element_bytes_ == 1 ? 6 : INFINITY;
  const float low = activation == TmRelu || activation == TmRelu6 ? 0 : -INFINITY;
  if (type_ != TmInt8) return narrowed(std::clamp(static_cast<float>(sum), low, high));
  expect(std::abs(sum) < (build_.fast_scale ? 0x1p23 : 0x1p31), "a sum overflows");
  if (!build_.fast_scale) {
    const float real = std::clamp(static_cast<float>(sum) * (weight_scale * in.scale), low, high);
    return narrowed((real * (1 / out.scale)) + out.zero_point);
  }
  const double in_256ths =
      std::clamp<double>(std::trunc(sum * 256 / std::trunc(1.0 / weight_scale / in.scale)), 256 * low, 256 * high);
  return narrowed(static_cast<float>(std::floor(in_256ths * std::trunc(256 / out.scale) / 0x1p16)) + out.zero_point);
}

Runtime::Numbers Runtime::convolve(std::int64_t layer, const Matrix& in, const Numbers& x, const Matrix& out) const {
  const auto byte = [&](int position) -> std::int64_t { return field(layer + position, 1); };
  const std::int64_t width = byte(48);
  const std::int64_t taps = width * byte(49);
  const std::int64_t multiplier = field(layer + 60, 4);
  const std::uint32_t activation = field(layer + 54, 2);
  expect(byte(52) == 1 && byte(53) == 1 && taps > 0, "the runtime has no dilated or empty window");
  expect(taps > 1 || (multiplier == 0 && field(layer + 56, 4) == 0),
         "the runtime has no padded or depthwise 1x1 window");
  expect(multiplier == 0 || multiplier * in.channels == out.channels, "its depth multiplier does not fit its channels");
  const std::int64_t depth = multiplier == 0 ? taps * in.channels : taps;
  const auto [scales, filters, bias] = weights(layer, layer + 68, out.channels, depth);

  Numbers result;
  Numbers patch(taps * in.channels);
  for (std::int64_t pixel = 0; pixel < out.rows * out.columns; ++pixel) {
    const std::int64_t top = (pixel / out.columns * byte(51)) - byte(56);
    const std::int64_t left = (pixel % out.columns * byte(50)) - byte(58);
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      const std::int64_t row = top + (tap / width);
      const std::int64_t column = left + (tap % width);
      const bool is_inside = row >= 0 && row < in.rows && column >= 0 && column < in.columns;
      expect(is_inside || taps > 1, "it reads outside its input");
      for (std::int64_t channel = 0; channel < in.channels; ++channel)
        patch[(channel * taps) + tap] =
            is_inside ? x[(((row * in.columns) + column) * in.channels) + channel] : in.zero_point;
    }
    for (std::int64_t unit = 0; unit < out.channels; ++unit) {
      const double sum = dot(&patch[multiplier == 0 ? 0 : unit / multiplier * taps], &filters[unit * depth], depth);
      result.push_back(postprocess(sum + bias[unit], scales[unit], activation, in, out));
    }
  }
  return result;
}

// This and the softmax read only the first row.
Runtime::Numbers Runtime::dense(std::int64_t layer, const Matrix& in, const Numbers& x, const Matrix& out) const {
  const auto [scales, rows, bias] = weights(layer, layer + 48, out.channels, in.channels);
  Numbers result;
  for (std::int64_t unit = 0; unit < out.channels; ++unit) {
    const auto sum = static_cast<float>(dot(x.data(), &rows[unit * in.channels], in.channels) + bias[unit]);
    result.push_back(narrowed((sum * in.scale * scales[0] / out.scale) + out.zero_point));
  }
  return result;
}

Runtime::Numbers Runtime::mean(const Matrix& in, const Numbers& x, const Matrix& out) const {
  expect(in.channels == out.channels, "a mean changes the channels");
  std::vector<double> sums(out.channels);
  for (std::size_t index = 0; index < x.size(); ++index) sums[index % sums.size()] += x[index];
  Numbers result;
  for (const double sum : sums) {
    const double average = sum / static_cast<double>(in.rows * in.columns);
    const auto stored = static_cast<float>(type_ == TmInt8 ? std::trunc(average) : average);
    result.push_back(narrowed((in.real(stored) / out.scale) + out.zero_point));
  }
  return result;
}

Runtime::Numbers Runtime::softmax(const Matrix& in, Numbers x, const Matrix& out) const {
  x.resize(in.channels);
  for (float& value : x) value = in.real(value);
  const float largest = std::ranges::max(x);
  float sum = 0;
  for (float& value : x) sum += value = std::exp(value - largest);
  const float below_one = type_ < TmFp8E4M3 ? 1e-6F : 0;
  for (float& value : x) value = narrowed(((value - below_one) / sum / out.scale) + out.zero_point);
  return x;
}

Runtime::Numbers Runtime::preprocess(Numbers reals) const {
  const Matrix in = matrix(0, 20, first_layer + 32);
  for (float& value : reals)
    value = type_ == TmInt8 ? std::trunc(std::clamp((value / in.scale) + in.zero_point, -128.0F, 127.0F)) : value;
  return reals;
}

Runtime::Numbers Runtime::run_layer(std::int64_t layer, MainBuffer& buffer) const {
  const std::uint32_t kind = field(layer, 2);
  // The first layer is given the input as the file's header describes it.
  const Matrix in =
      layer == first_layer ? matrix(0, 20, layer + 32) : matrix(field(layer + 8, 4), layer + 16, layer + 32);
  const Matrix other = kind == TmAdd ? matrix(field(layer + 48, 4), layer + 16, layer + 52) : in;
  const Matrix out = matrix(field(layer + 12, 4), layer + 24, layer + 40);
  expect(kind <= TmAdd, "the runtime has no such layer");
  if (kind == TmReshape) return buffer.read(out.offset, out.count());

  // A layer that reads an element just before it writes the same one may lie on its operand. Any other spoils it.
  const bool is_scalar_map =
      kind == TmConv && field(layer + 48, 2) == 0x101 && in.channels == 1 && in.count() == out.count();
  if (!(kind == TmAdd || is_scalar_map) || (out.offset != in.offset && out.offset != other.offset))
    buffer.spoil(out.offset, out.count() * (kind == TmSoftmax ? 4 : element_bytes_));
  Numbers x = buffer.read(in.offset, in.count());
  switch (kind) {
    case TmGap: x = mean(in, x, out); break;
    case TmFc: x = dense(layer, in, x, out); break;
    case TmSoftmax: x = softmax(in, x, out); break;
    case TmAdd:
      std::ranges::transform(x, buffer.read(other.offset, in.count()), x.begin(), [&](float a, float b) {
        return narrowed(((in.real(a) + other.real(b)) / out.scale) + out.zero_point);
      });
      break;
    default: x = convolve(layer, in, x, out);
  }
  buffer.write(out.offset, x);
  return buffer.read(out.offset, out.count());
}

std::vector<Runtime::Numbers> Runtime::run(Numbers input) const {
  expect(matrix(0, 20, first_layer + 32).count() == std::ssize(input), "its input has another size");
  MainBuffer buffer(field(12, 4), element_bytes_);
  for (float& value : input) value = narrowed(value);
  buffer.write(0, input);

  std::vector<Numbers> results;
  Numbers output;
  for (std::int64_t layer = first_layer; results.size() < field(10, 2); layer += field(layer + 4, 4)) {
    try {
      results.push_back(run_layer(layer, buffer));
    } catch (const ModelError& error) {
      throw ModelError(fmt::format("layer {}: {}", results.size(), error.what()));
    }
    if (field(layer + 2, 2) == 0) continue;
    const Matrix out = matrix(field(layer + 12, 4), 28, layer + 40);
    expect(output.empty() && out.count() == std::ssize(results.back()), "its header has another output");
    for (const float stored : results.back()) output.push_back(out.real(stored));
    // The floats are put after the elements.
    if (field(5, 1) != 0 && type_ != TmFp32)
      buffer.spoil((out.offset + (out.count() * element_bytes_) + 7) / 8 * 8, 4 * out.count());
  }
  expect(!output.empty(), "no layer gives the output");
  results.push_back(std::move(output));
  return results;
}

}  // namespace tflpipe::tinymaix
