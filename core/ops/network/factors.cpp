#include "ops/network/factors.h"

#include <algorithm>

#include "ops/network/operands.h"

namespace tflpipe::network {

template <class T>
Factors<T> centered(const Array& values, std::int32_t zero_point) {
  Scratch<T> result = scratch<T>(values.size());
  T* const target = result.get();
  target[values.size()] = 0;
  if (bit_width(values.dtype()) < 8) {
    std::ranges::transform(values.to_ints(), target, [&](std::int64_t x) { return static_cast<T>(x - zero_point); });
  } else {
    visit_quantized(values.dtype(),
                    [&]<class Stored>(Stored) { subtract_zero_point(values.view<Stored>(), zero_point, target); });
  }
  return {target, std::move(result)};
}

template Factors<std::int16_t> centered(const Array&, std::int32_t);
template Factors<std::int32_t> centered(const Array&, std::int32_t);
template Factors<std::int64_t> centered(const Array&, std::int32_t);

Factors<float> rounded(std::span<const float> values, std::int64_t length, InputRounding rounding) {
  if (rounding == InputRounding::None || length == 0) return {values.data()};
  Scratch<float> result = scratch<float>(values.size());
  float* const target = result.get();
  for (std::size_t start = 0; start + length <= values.size(); start += length) {
    round_batch(values.subspan(start, length), rounding, target + start);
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
