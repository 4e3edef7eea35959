#include "ops/network/factors.h"

#include <algorithm>
#include <cmath>

#include "ops/network/operands.h"
#include "ops/network/vectorized.h"

namespace tflpipe::network {
namespace {

/// `real = scale * (q - zero_point)`, for `q` from `lowest` to 127.
struct Grid {
  float scale = 0;
  float inverse_scale = 0;
  float zero_point = 0;
  float lowest = -127;
};

Grid grid_for(std::span<const float> values, InputRounding rounding) {
  float low = 0;
  float high = 0;
  for (const float value : values) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  if (low == high) return {};
  if (rounding == InputRounding::Symmetric) {
    const float range = std::max(-low, high);
    return {range / 127, 127 / range};
  }
  const double scale = (double{high} - low) / 255;
  // The end that is nearer to zero gives the zero point with the smaller error.
  const double zero_point = 128 - (low / scale) < 127 + (high / scale) ? -128 - (low / scale) : 127 - (high / scale);
  const auto narrow_scale = static_cast<float>(scale);
  return {narrow_scale, 1 / narrow_scale, static_cast<float>(std::clamp(std::round(zero_point), -128.0, 127.0)), -128};
}

/// As `std::round`, in a form that compilers vectorise.
float round_half_away(float x) { return std::trunc(x + std::copysign(0.49999997F, x)); }

}  // namespace

template <class T>
Factors<T> centered(const Array& values, std::int32_t zero_point) {
  Scratch<T> result = scratch<T>(values.size());
  T* const target = result.get();
  target[values.size()] = 0;
  if (bit_width(values.dtype()) < 8) {
    std::ranges::transform(values.to_ints(), target, [&](std::int64_t x) { return static_cast<T>(x - zero_point); });
  } else {
    visit_quantized(values.dtype(), [&]<class Stored>(Stored) {
      vectorized([source = values.view<Stored>(), target, zero_point] {
        std::ranges::transform(source, target, [zero_point](Stored x) { return static_cast<T>(x - zero_point); });
      });
    });
  }
  return {target, std::move(result)};
}

template Factors<std::int16_t> centered(const Array&, std::int32_t);
template Factors<std::int32_t> centered(const Array&, std::int32_t);
template Factors<std::int64_t> centered(const Array&, std::int32_t);

InputRounding input_rounding(Op op, Tensor weights) {
  if (is_float(weights.dtype())) return InputRounding::None;
  const bool asymmetric = op.get(attr::asymmetric_quantize_inputs) || weights.block_quantization();
  return asymmetric ? InputRounding::Asymmetric : InputRounding::Symmetric;
}

Factors<float> rounded(std::span<const float> values, std::int64_t length, InputRounding rounding) {
  if (rounding == InputRounding::None || length == 0) return {values.data()};
  Scratch<float> result = scratch<float>(values.size());
  float* const target = result.get();
  for (std::size_t start = 0; start + length <= values.size(); start += length) {
    const std::span<const float> run = values.subspan(start, length);
    vectorized([run, target = target + start, grid = grid_for(run, rounding)] {
      std::ranges::transform(run, target, [grid](float x) {
        const float step = round_half_away(grid.zero_point + (x * grid.inverse_scale));
        return (std::min(std::max(step, grid.lowest), 127.0F) - grid.zero_point) * grid.scale;
      });
    });
  }
  return {target, std::move(result)};
}

Array real_weights(Tensor tensor, const Array& stored) {
  if (stored.dtype() == DType::Float32) return stored;
  if (tensor.block_quantization()) return tensor.real_value();
  // Dynamic-range kernels ignore zero points, and early converters marked their int8 weights as uint8.
  Quantization symmetric = tensor.quantization();
  std::ranges::fill(symmetric.zero_points, 0);
  const bool is_mislabelled = stored.dtype() == DType::UInt8;
  return dequantize(is_mislabelled ? Array(DType::Int8, stored.shape(), stored.bytes()) : stored, symmetric);
}

}  // namespace tflpipe::network
