// The task `audio`: the signal-to-noise ratio of one output as a whole.

#include "verify/metrics/tasks/task.h"
#include "verify/metrics/views.h"

namespace tflpipe::metrics {
namespace {

class Audio final : public Task {
 public:
  explicit Audio(std::size_t output) : output_(output) {}

  std::vector<std::size_t> outputs() const override { return {output_}; }

  Counts compare(const Answers& answers) const override {
    const Energy energy =
        Energy::between(answers.expected[output_].view<float>(), answers.actual[output_].view<float>());
    return {.expected = energy.signal, .error = energy.noise};
  }

  TaskScore score(const Counts& counts) const override {
    const bool is_silent = counts.expected == 0 && counts.error == 0;
    const Energy energy{.signal = counts.expected, .noise = counts.error};
    return {.metric = "audio SNR",
            .value = is_silent ? std::nullopt : std::optional(energy.decibels()),
            .detail = is_silent ? "both models are silent" : "",
            .in_decibels = true};
  }

  Value view(const Answers& answers, const Outputs& shown) const override {
    return curve_view(shown[output_], answers.expected[output_], answers.actual[output_]);
  }

 private:
  std::size_t output_;
};

}  // namespace

std::unique_ptr<const Task> audio_task(Graph graph, const TaskWords& words) {
  return std::make_unique<Audio>(words.output("output", graph).value_or(0));
}

}  // namespace tflpipe::metrics
