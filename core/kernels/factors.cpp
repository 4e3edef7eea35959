#include "kernels/factors.h"

#include <algorithm>
#include <cmath>

#define HWY_TARGET_INCLUDE "kernels/factors.cpp"
#include "kernels/each_target.h"

HWY_BEFORE_NAMESPACE();
namespace tflpipe::HWY_NAMESPACE {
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
/// The constant is the float below 0.5, since adding 0.5 to that float would round up to 1.
float round_half_away(float x) { return std::trunc(x + std::copysign(0.49999997F, x)); }

void round_to_grid(std::span<const float> values, InputRounding rounding, float* result) {
  const Grid grid = grid_for(values, rounding);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const float step = round_half_away(grid.zero_point + (values[i] * grid.inverse_scale));
    result[i] = (std::min(std::max(step, grid.lowest), 127.0F) - grid.zero_point) * grid.scale;
  }
}

template <class Stored, class T>
void widen_and_subtract(std::span<const Stored> values, std::int32_t zero_point, T* __restrict result) {
  for (std::size_t i = 0; i < values.size(); ++i) result[i] = static_cast<T>(values[i] - zero_point);
}

}  // namespace
}  // namespace tflpipe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tflpipe {

template <class Stored, class T>
void subtract_zero_point(std::span<const Stored> values, std::int32_t zero_point, T* result) {
  TFLPIPE_DISPATCH(widen_and_subtract(values, zero_point, result));
}

template void subtract_zero_point(std::span<const std::int8_t>, std::int32_t, std::int16_t*);
template void subtract_zero_point(std::span<const std::int8_t>, std::int32_t, std::int32_t*);
template void subtract_zero_point(std::span<const std::int8_t>, std::int32_t, std::int64_t*);
template void subtract_zero_point(std::span<const std::uint8_t>, std::int32_t, std::int16_t*);
template void subtract_zero_point(std::span<const std::uint8_t>, std::int32_t, std::int32_t*);
template void subtract_zero_point(std::span<const std::uint8_t>, std::int32_t, std::int64_t*);
template void subtract_zero_point(std::span<const std::int16_t>, std::int32_t, std::int16_t*);
template void subtract_zero_point(std::span<const std::int16_t>, std::int32_t, std::int32_t*);
template void subtract_zero_point(std::span<const std::int16_t>, std::int32_t, std::int64_t*);

void round_batch(std::span<const float> values, InputRounding rounding, float* result) {
  TFLPIPE_DISPATCH(round_to_grid(values, rounding, result));
}

}  // namespace tflpipe
#endif
