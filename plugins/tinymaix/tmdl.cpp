#include "tmdl.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "targets/source.h"

namespace tflpipe::tinymaix {
namespace {

constexpr std::int64_t file_header_bytes = 64;
constexpr std::int64_t layer_head_bytes = 48;

// These have no zero, subnormal or infinity: the exponent is clamped and the mantissa stays.
std::uint8_t to_fp8(float value, int mantissa_bits, int bias) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t rounded = ((bits & 0x7fffffffU) + (1U << (22 - mantissa_bits))) >> (23 - mantissa_bits);
  const int exponent = std::clamp(static_cast<int>(rounded >> mantissa_bits) - 127 + bias, 0, 127 >> mantissa_bits);
  return ((bits >> 31) << 7) | (exponent << mantissa_bits) | (rounded & ((1U << mantissa_bits) - 1));
}

/// Appends fields in the file's byte order.
class Fields {
 public:
  Fields(const Format& format, Op origin) : format_(format), origin_(origin) {}

  const std::string& bytes() const { return bytes_; }
  std::int64_t size() const { return std::ssize(bytes_); }

  template <class T>
  void integer(std::int64_t value, std::string_view what = "a size or offset") {
    if (!std::in_range<T>(value)) {
      const std::int64_t limit = std::numeric_limits<T>::max();
      lowering::refuse(runtime_name, origin_,
                       fmt::format("{} is {}, and the file holds at most {}", what, value, limit));
    }
    put(static_cast<std::uint32_t>(value), sizeof(T));
  }
  void real(float value) { put(std::bit_cast<std::uint32_t>(value), 4); }
  void align() { bytes_.resize(align8(size())); }

  void dims(const Dims& dims) {
    for (const std::int64_t size : {std::int64_t{dims.rank}, dims.height, dims.width, dims.channels}) {
      integer<std::uint16_t>(size, "a dimension");
    }
  }

  void encoding(const Operand& operand) {
    real(operand.scale);
    if (format_.is_int8()) integer<std::int32_t>(operand.zero_point);
    else real(0);
  }

  void elements(const std::vector<float>& values) {
    if (format_.type == ElementType::Fp16) halves(values);
    for (const float value : values) {
      if (format_.type == ElementType::Int8) integer<std::int8_t>(static_cast<std::int64_t>(value));
      else if (format_.type == ElementType::Fp32) real(value);
      else if (format_.type == ElementType::Fp8E4M3) put(to_fp8(value, 3, 9), 1);
      else if (format_.type == ElementType::Fp8E5M2) put(to_fp8(value, 2, 15), 1);
    }
    align();
  }

 private:
  void put(std::uint32_t bits, int width) {
    for (int i = 0; i < width; ++i) bytes_ += static_cast<char>(bits >> (8 * (format_.big_endian ? width - 1 - i : i)));
  }

  void halves(const std::vector<float>& values) {
    constexpr float first_overflow = 65520;
    if (std::ranges::any_of(values, [](float value) { return std::abs(value) >= first_overflow; })) {
      lowering::refuse(runtime_name, origin_, "a weight or bias is too large for fp16");
    }
    const Shape shape{std::ssize(values)};
    const Array bits(DType::UInt16, shape, Array::from_floats(DType::Float16, shape, values).bytes());
    for (const std::uint16_t half : bits.view<std::uint16_t>()) put(half, 2);
  }

  Format format_;
  Op origin_;
  std::string bytes_;
};

// The runtime multiplies raw inputs by the weights, so the bias takes the input's zero point out again.
void write_integer_bias(Fields& fields, const TmdlLayer& layer) {
  const std::int64_t depth = std::ssize(layer.weights) / std::ssize(layer.bias);
  auto row = layer.weights.begin();
  for (const double bias : layer.bias) {
    const double sum = std::accumulate(row, row + depth, 0.0);
    fields.integer<std::int32_t>(std::llround(bias - (layer.input.zero_point * sum)), "a bias");
    row += depth;
  }
  fields.align();
}

/// The offsets of the scales, weights and bias, then those arrays from `start` on.
void write_arrays(Fields& fields, const TmdlLayer& layer, const Format& format, std::int64_t start) {
  std::vector<float> scales = layer.scales;
  scales.resize(format.is_int8() ? layer.bias.size() : 0);
  const std::int64_t weights_start = start + align8(4 * std::ssize(scales));
  fields.integer<std::uint32_t>(start);
  fields.integer<std::uint32_t>(weights_start);
  fields.integer<std::uint32_t>(weights_start + align8(std::ssize(layer.weights) * format.element_bytes()));
  fields.align();

  for (const float scale : scales) fields.real(scale);
  fields.align();
  fields.elements(layer.weights);
  if (format.is_int8()) write_integer_bias(fields, layer);
  else fields.elements({layer.bias.begin(), layer.bias.end()});
}

void write_window(Fields& fields, const TmdlLayer& layer) {
  const Slide& x = layer.horizontal;
  const Slide& y = layer.vertical;
  for (const std::int64_t value : {x.size, y.size, x.stride, y.stride, x.dilation, y.dilation}) {
    fields.integer<std::uint8_t>(value, "its window, stride or dilation");
  }
  fields.integer<std::uint16_t>(static_cast<int>(layer.activation));
  for (const std::int64_t value : {y.pad_before, y.pad_after, x.pad_before, x.pad_after}) {
    fields.integer<std::uint8_t>(value, "its padding");
  }
  fields.integer<std::uint32_t>(layer.depth_multiplier);
  fields.integer<std::uint32_t>(0);
}

std::string layer_bytes(const TmdlLayer& layer, const Format& format) {
  Fields body(format, layer.origin);
  if (layer.is_convolution()) {
    write_window(body, layer);
    write_arrays(body, layer, format, layer_head_bytes + 32);
  } else if (layer.kind == LayerKind::Dense) {
    write_arrays(body, layer, format, layer_head_bytes + 16);
  } else if (layer.kind == LayerKind::Add) {
    body.integer<std::uint32_t>(layer.addend.offset);
    body.encoding(layer.addend);
    body.align();
  }

  Fields head(format, layer.origin);
  head.integer<std::uint16_t>(static_cast<int>(layer.kind));
  head.integer<std::uint16_t>(layer.is_output ? 1 : 0);
  head.integer<std::uint32_t>(layer_head_bytes + body.size());
  head.integer<std::uint32_t>(layer.input.offset);
  head.integer<std::uint32_t>(layer.output.offset);
  head.dims(layer.input.dims);
  head.dims(layer.output.dims);
  head.encoding(layer.input);
  head.encoding(layer.output);
  return head.bytes() + body.bytes();
}

std::string file_header(const Network& network) {
  const TmdlLayer& last = *std::ranges::find_if(network.layers, &TmdlLayer::is_output);
  Fields fields(network.format, last.origin);
  fields.integer<std::uint8_t>(static_cast<int>(network.format.type));
  fields.integer<std::uint8_t>(network.format.dequantize_output ? 1 : 0);
  fields.integer<std::uint16_t>(1);  // inputs
  fields.integer<std::uint16_t>(1);  // outputs
  fields.integer<std::uint16_t>(std::ssize(network.layers), "the number of layers");
  fields.integer<std::uint32_t>(network.buffer_bytes);
  fields.integer<std::uint32_t>(0);  // no second buffer
  fields.dims(network.layers.front().input.dims);
  fields.dims(last.output.dims);
  std::string header = "MAIX" + fields.bytes();
  header.resize(file_header_bytes);
  return header;
}

}  // namespace

Tmdl write_tmdl(const Network& network) {
  Tmdl file;
  for (const TmdlLayer& layer : network.layers) {
    const std::string bytes = layer_bytes(layer, network.format);
    file.layer_buffer_bytes = std::max(file.layer_buffer_bytes, file_header_bytes + std::ssize(bytes));
    file.bytes += bytes;
  }
  file.bytes.insert(0, file_header(network));
  return file;
}

}  // namespace tflpipe::tinymaix
