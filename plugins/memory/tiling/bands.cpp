#include "tiling/bands.h"

#include <algorithm>
#include <cmath>

#include "tiling/cost.h"

namespace tflpipe::memory {
namespace {

/// Follows the largest peak, but also falls with those just below it.
double unevenness(const StageCost& cost) {
  double sum = 0;
  for (const std::int64_t peak : cost.band_peaks) sum += std::pow(static_cast<double>(peak), 16);
  return sum;
}

}  // namespace

void cut_evenly(const Network& network, Stage& stage, int count) {
  const std::int64_t rows = network.images[network.layers[stage.last].result].size[0];
  stage.bands.resize(count);
  for (int band = 0; band < count; ++band) stage.bands[band] = ((band + 1) * rows / count) - (band * rows / count);
}

std::int64_t balance(const Network& network, Stage& stage) {
  std::optional<StageCost> best = estimate(network, stage);
  std::int64_t effort = 0;
  for (std::int64_t rows = best ? std::max<std::int64_t>(stage.bands.front() / 4, 1) : 0; rows > 0;) {
    const Stage from = stage;
    const auto fullest = std::ranges::max_element(best->band_peaks) - best->band_peaks.begin();
    for (int band = 0; band < std::ssize(from.bands) && from.bands[fullest] > rows; ++band) {
      Stage next = from;
      next.bands[fullest] -= rows;
      next.bands[band] += rows;
      std::optional<StageCost> cost = estimate(network, next);
      effort += best->steps;
      if (!cost || unevenness(*cost) >= unevenness(*best)) continue;
      stage = next;
      best = std::move(cost);
    }
    if (stage == from) rows /= 2;
  }
  return effort;
}

}  // namespace tflpipe::memory
