#include "kernels/bilinear.h"

#include <cmath>

#define HWY_TARGET_INCLUDE "kernels/bilinear.cpp"
#include "kernels/each_target.h"

HWY_BEFORE_NAMESPACE();
namespace tflpipe::HWY_NAMESPACE {
namespace {

/// Takes a sum of four products, each with two weights, back to the element type.
template <class T, class Weight>
T blended(Weight sum) {
  if constexpr (std::is_same_v<T, float>) {
    return sum;
  } else if constexpr (std::is_same_v<Weight, float>) {
    return static_cast<T>(static_cast<std::int32_t>(std::floor(sum + 0.5F)));
  } else {
    constexpr Weight one = bilinear_unit * bilinear_unit;
    return static_cast<T>((sum + (sum > 0 ? one / 2 : -one / 2)) / one);
  }
}

template <class T, class Weight>
void blend_cells(const T* top, const T* bottom, Weight down, std::span<const BetweenCells<Weight>> columns,
                 std::int64_t channels, T* __restrict target) {
  constexpr Weight one = std::is_same_v<Weight, float> ? 1 : bilinear_unit;
  const Weight up = one - down;
  for (const auto [low, high, right] : columns) {
    const Weight left = one - right;
    const std::int64_t a = low * channels;
    const std::int64_t b = high * channels;
    for (std::int64_t c = 0; c < channels; ++c) {
      target[c] = blended<T>((top[a + c] * up * left) + (bottom[a + c] * down * left) + (top[b + c] * up * right) +
                             (bottom[b + c] * down * right));
    }
    target += channels;
  }
}

}  // namespace
}  // namespace tflpipe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tflpipe {

template <class T, class Weight>
void blend_row(const T* top, const T* bottom, Weight down, std::span<const BetweenCells<Weight>> columns,
               std::int64_t channels, T* target) {
  TFLPIPE_DISPATCH(blend_cells(top, bottom, down, columns, channels, target));
}

template void blend_row(const float*, const float*, float, std::span<const BetweenCells<float>>, std::int64_t, float*);
template void blend_row(const std::uint8_t*, const std::uint8_t*, float, std::span<const BetweenCells<float>>,
                        std::int64_t, std::uint8_t*);
template void blend_row(const std::int8_t*, const std::int8_t*, std::int32_t,
                        std::span<const BetweenCells<std::int32_t>>, std::int64_t, std::int8_t*);
template void blend_row(const std::int16_t*, const std::int16_t*, std::int64_t,
                        std::span<const BetweenCells<std::int64_t>>, std::int64_t, std::int16_t*);

}  // namespace tflpipe
#endif
