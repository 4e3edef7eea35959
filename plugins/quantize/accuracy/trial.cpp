#include "accuracy/trial.h"

#include <algorithm>

#include "plan.h"

namespace tflpipe::quantizer {
namespace {

constexpr std::int64_t most_trial_bytes = std::int64_t{128} << 20;

std::int64_t bytes_per_sample(const Model& model) {
  std::int64_t bytes = 1;
  for (const Graph graph : entry_graphs(model)) {
    for (const Tensor input : graph.inputs()) bytes += input.type().byte_size();
    for (const Tensor output : graph.outputs()) bytes += 4 * output.shape().element_count();
  }
  return bytes;
}

}  // namespace

Trial make_trial(const Model& original, const Dataset& dataset, std::size_t count, const Settings& settings, int jobs) {
  const Dataset chosen =
      dataset.thinned(std::clamp<std::size_t>(most_trial_bytes / bytes_per_sample(original), 1, count));
  Trial trial(original,
              {chosen.size(), [chosen](std::size_t index) { return chosen[index]; }, dataset.fed_back(),
               settings.floor.names_classes(), settings.calibration ? settings.task : std::vector<std::string>()});
  trial.remember(jobs);
  return trial;
}

}  // namespace tflpipe::quantizer
