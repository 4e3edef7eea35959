#include "kernels/pooling.h"

#include <cmath>
#include <limits>
#include <vector>

#define HWY_TARGET_INCLUDE "kernels/pooling.cpp"
#include "kernels/each_target.h"

HWY_BEFORE_NAMESPACE();
namespace tflpipe::HWY_NAMESPACE {
namespace {

template <class T>
struct Maximum {
  using Total = T;
  static constexpr T start = std::numeric_limits<T>::lowest();
  static T add(T total, T x) { return std::max(total, x); }
  static T finish(T total, PoolTotal<T> /*count*/) { return total; }
};

template <class T>
struct Average {
  using Total = PoolTotal<T>;
  static constexpr Total start = 0;
  static Total add(Total total, T x) { return total + x; }
  static Total finish(Total total, Total count) {
    if constexpr (std::is_same_v<T, float>) return total / count;
    else return (total > 0 ? total + (count / 2) : total - (count / 2)) / count;
  }
};

struct RootMeanSquare {
  using Total = float;
  static constexpr float start = 0;
  static float add(float total, float x) { return total + (x * x); }
  static float finish(float total, float count) { return std::sqrt(total / count); }
};

template <class Pool, class T>
HWY_FLATTEN void pool_with(const Sliding& sliding, const T* image, std::int64_t channels, Clamp<PoolTotal<T>> clamp,
                           std::span<T> output) {
  std::vector<typename Pool::Total> memory(channels);
  auto* __restrict const totals = memory.data();
  WindowCursor cursor(sliding);
  for (T* target = output.data(); target != output.data() + output.size(); target += channels, cursor.advance()) {
    std::fill_n(totals, channels, Pool::start);
    std::int32_t count = 0;
    cursor.for_each_tap([&](std::int64_t /*tap*/, std::int64_t cell) HWY_ATTR {
      const T* const source = image + (cell * channels);
      for (std::int64_t c = 0; c < channels; ++c) totals[c] = Pool::add(totals[c], source[c]);
      ++count;
    });
    count = std::max(count, 1);
    for (std::int64_t c = 0; c < channels; ++c) target[c] = static_cast<T>(clamp(Pool::finish(totals[c], count)));
  }
}

template <class T>
void pool_of_kind(Pooling kind, const Sliding& sliding, const T* image, std::int64_t channels,
                  Clamp<PoolTotal<T>> clamp, std::span<T> output) {
  if (kind == Pooling::Maximum) pool_with<Maximum<T>>(sliding, image, channels, clamp, output);
  else if (kind == Pooling::Average) pool_with<Average<T>>(sliding, image, channels, clamp, output);
  else if constexpr (std::is_same_v<T, float>) pool_with<RootMeanSquare>(sliding, image, channels, clamp, output);
}

}  // namespace
}  // namespace tflpipe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tflpipe {

template <class T>
void pool(Pooling kind, const Sliding& sliding, const T* image, std::int64_t channels, Clamp<PoolTotal<T>> clamp,
          std::span<T> output) {
  TFLPIPE_DISPATCH(pool_of_kind(kind, sliding, image, channels, clamp, output));
}

template void pool(Pooling, const Sliding&, const float*, std::int64_t, Clamp<float>, std::span<float>);
template void pool(Pooling, const Sliding&, const std::int8_t*, std::int64_t, Clamp<std::int32_t>,
                   std::span<std::int8_t>);
template void pool(Pooling, const Sliding&, const std::uint8_t*, std::int64_t, Clamp<std::int32_t>,
                   std::span<std::uint8_t>);
template void pool(Pooling, const Sliding&, const std::int16_t*, std::int64_t, Clamp<std::int32_t>,
                   std::span<std::int16_t>);

}  // namespace tflpipe
#endif
