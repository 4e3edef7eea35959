// The task `classes`: the top class, against the original's or against labels.

#include <fmt/core.h>

#include "tflpipe/error.h"
#include "verify/metrics/tasks/task.h"
#include "verify/metrics/views.h"

namespace tflpipe::metrics {
namespace {

class TopClass final : public Task {
 public:
  TopClass(Graph graph, const TaskWords& words)
      : output_(words.output("output", graph).value_or(0)),
        scores_(is_real(graph.outputs()[output_].type()) ? ClassScores::Logits : ClassScores::ClassNumbers),
        against_labels_(words.has("labels")) {}

  std::vector<std::size_t> outputs() const override { return {output_}; }

  Counts compare(const Answers& answers) const override {
    ClassTally tally;
    tally.add(scores_, answers.expected[output_], answers.actual[output_], answers.label);
    if (tally.rows() == 0) return {.expected = answers.expected[output_].size() > 0 ? 1.0 : 0.0};
    const auto rows = static_cast<double>(tally.rows());
    if (!against_labels_) return {.expected = rows, .kept = rows * tally.agreement()};
    const auto right = tally.accuracy();
    if (!right) throw UsageError("task: labels needs data with labels, and an output that gives one class a sample");
    return {.expected = 1, .kept = *right, .confirmed = tally.original_accuracy().value_or(0)};
  }

  TaskScore score(const Counts& counts) const override {
    if (counts.expected == 0) return {"top-1 agreement", std::nullopt, "the output is empty"};
    if (!against_labels_) return {"top-1 agreement", counts.share_kept()};
    return {"top-1 accuracy", counts.share_kept(),
            fmt::format("the original has {:.1f}%", 100 * counts.confirmed / counts.expected)};
  }

  Value view(const Answers& answers, const Outputs& shown) const override {
    if (scores_ != ClassScores::ClassNumbers) return classes_view(shown[output_]);
    return curve_view(shown[output_], answers.expected[output_], answers.actual[output_]);
  }

 private:
  std::size_t output_;
  ClassScores scores_;
  bool against_labels_;
};

}  // namespace

std::unique_ptr<const Task> classes_task(Graph graph, const TaskWords& words) {
  return std::make_unique<TopClass>(graph, words);
}

}  // namespace tflpipe::metrics
