// The task `mask`: intersection over union of all that is not background.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tflpipe/error.h"
#include "verify/metrics/tasks/planes.h"
#include "verify/metrics/tasks/task.h"
#include "verify/metrics/views.h"

namespace tflpipe::metrics {
namespace {

class Mask final : public Task {
 public:
  Mask(Graph graph, const TaskWords& words)
      : output_(words.output("output", graph).value_or(largest_output(graph))),
        threshold_(words.number("threshold", -1e9, 1e9)) {
    const Tensor output = graph.outputs()[output_];
    const Shape& shape = output.shape();
    if (shape.has_rank() && shape.rank() != 3 && shape.rank() != 4) {
      throw UsageError(fmt::format("task: {} is {}, which is no mask; name another with output=NAME", describe(output),
                                   to_string(shape)));
    }
    channels_first_ = Planes::are_channels_first(output);
    holds_class_numbers_ = !is_real(output.type());
  }

  std::vector<std::size_t> outputs() const override { return {output_}; }

  Counts compare(const Answers& answers) const override {
    const std::vector<int> expected = classes_of(answers, answers.expected);
    std::vector<int> actual = classes_of(answers, answers.actual);
    if (actual.size() != expected.size()) actual.assign(expected.size(), 0);
    Counts counts;
    for (std::size_t pixel = 0; pixel < expected.size(); ++pixel) {
      counts.expected += expected[pixel] != 0 ? 1 : 0;
      counts.actual += actual[pixel] != 0 ? 1 : 0;
      counts.kept += expected[pixel] != 0 && actual[pixel] == expected[pixel] ? 1 : 0;
    }
    return counts;
  }

  TaskScore score(const Counts& counts) const override {
    const double either = counts.expected + counts.actual - counts.kept;
    if (either == 0) return {"mask IoU", std::nullopt, "both models see only background"};
    return {"mask IoU", counts.kept / either};
  }

  Value view(const Answers& answers, const Outputs& shown) const override {
    const Planes planes(shown[output_], channels_first_);
    return mask_view(classes_of(answers, shown), planes.height, planes.width);
  }

 private:
  /// For each pixel; 0 is the background.
  std::vector<int> classes_of(const Answers& answers, const Outputs& side) const {
    const Planes planes(side[output_], channels_first_);
    const bool are_logits =
        std::ranges::any_of(answers.expected[output_].view<float>(), [](float value) { return value < -1; });
    const double threshold = threshold_.value_or(are_logits ? 0 : 0.5);
    std::vector<int> classes;
    for (std::int64_t entry = 0; entry < planes.batch; ++entry) {
      for (std::int64_t pixel = 0; pixel < planes.pixels(); ++pixel) {
        int best = 0;
        for (int channel = 1; channel < planes.channels; ++channel)
          best = planes.at(entry, pixel, channel) > planes.at(entry, pixel, best) ? channel : best;
        const float first = planes.at(entry, pixel, 0);
        if (planes.channels > 1) classes.push_back(best);
        else if (holds_class_numbers_ && !threshold_) classes.push_back(static_cast<int>(std::lround(first)));
        else classes.push_back(first > threshold ? 1 : 0);
      }
    }
    return classes;
  }

  std::size_t output_;
  std::optional<double> threshold_;
  bool channels_first_ = false;
  bool holds_class_numbers_ = false;
};

}  // namespace

std::unique_ptr<const Task> mask_task(Graph graph, const TaskWords& words) {
  return std::make_unique<Mask>(graph, words);
}

}  // namespace tflpipe::metrics
