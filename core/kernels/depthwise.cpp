#include "kernels/depthwise.h"

#include <algorithm>

#define HWY_TARGET_INCLUDE "kernels/depthwise.cpp"
#include "kernels/each_target.h"

HWY_BEFORE_NAMESPACE();
namespace tflpipe::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Sums one vector of channels at `places` places, which share each load of weights and hide one another's latency.
template <int places, class D, class T>
HWY_INLINE void sum_tile(D d, const DepthwiseRun<T>& run, std::int64_t channel, std::int64_t first_place) {
  hn::Vec<D> tile[places];
#pragma GCC unroll 8
  for (int i = 0; i < places; ++i) tile[i] = hn::Zero(d);
  for (const DepthwiseTap<T>& tap : run.taps) {
    const auto weights = hn::LoadU(d, tap.weights + channel);
    const T* const data = tap.data + (first_place * run.data_stride) + channel;
#pragma GCC unroll 8
    for (int i = 0; i < places; ++i) {
      const auto values = hn::LoadU(d, data + (i * run.data_stride));
      if constexpr (std::is_same_v<T, float>) tile[i] = hn::MulAdd(values, weights, tile[i]);
      else tile[i] = hn::Add(tile[i], hn::Mul(values, weights));
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < places; ++i) hn::StoreU(tile[i], d, run.sums[first_place + i] + channel);
}

template <int places, class T>
HWY_INLINE void sum_places(const DepthwiseRun<T>& run, std::int64_t first_place) {
  const hn::ScalableTag<T> d;
  constexpr std::int64_t lanes = hn::MaxLanes(d);
  const std::int64_t channels = run.sums.stride;
  if (channels < lanes) {
    for (std::int64_t c = 0; c < channels; ++c) sum_tile<places>(hn::CappedTag<T, 1>(), run, c, first_place);
    return;
  }
  // The last vector overlaps the one before it.
  for (std::int64_t c = 0; c < channels; c += lanes)
    sum_tile<places>(d, run, std::min(c, channels - lanes), first_place);
}

template <class T>
void sum_run(const DepthwiseRun<T> run) {
  // A multiply-add takes four cycles on most CPUs.
  constexpr int tile_places = 4;
  const std::int64_t count = run.sums.count;
  if (count < tile_places) {
    for (std::int64_t place = 0; place < count; ++place) sum_places<1>(run, place);
    return;
  }
  for (std::int64_t place = 0; place < count; place += tile_places) {
    sum_places<tile_places>(run, std::min(place, count - tile_places));
  }
}

}  // namespace
}  // namespace tflpipe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tflpipe {

template <class T>
void sum_depthwise(const DepthwiseRun<T>& run) {
  TFLPIPE_DISPATCH(sum_run(run));
}

template void sum_depthwise(const DepthwiseRun<float>&);
template void sum_depthwise(const DepthwiseRun<std::int32_t>&);
template void sum_depthwise(const DepthwiseRun<std::int64_t>&);

}  // namespace tflpipe
#endif
