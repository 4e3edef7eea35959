#pragma once

// What an app makes of a model's outputs, and how much of that a changed model keeps.

#include <memory>
#include <optional>
#include <vector>

#include "tflpipe/value.h"
#include "verify/metrics/score.h"
#include "verify/metrics/tasks/words.h"

namespace tflpipe::metrics {

/// Sums over samples of what a task counts: boxes, pixels, marks, answers or energy.
struct Counts {
  /// What the original gives, and how much of it the changed model gives too.
  double expected = 0;
  double kept = 0;
  /// The same the other way round.
  double actual = 0;
  double confirmed = 0;
  double error = 0;

  Counts& operator+=(const Counts& other);
  /// Nothing if the original gave nothing.
  std::optional<double> share_kept() const { return expected > 0 ? std::optional(kept / expected) : std::nullopt; }
};

class Task {
 public:
  virtual ~Task() = default;

  /// The positions of the outputs that it reads.
  virtual std::vector<std::size_t> outputs() const = 0;
  /// Throws UsageError if the original's outputs cannot be what the user has said.
  virtual Counts compare(const Answers& answers) const = 0;
  virtual TaskScore score(const Counts& counts) const = 0;
  /// A view (see views.h) of `shown`, which is one side of `answers`.
  virtual Value view(const Answers& answers, const Outputs& shown) const = 0;
};

/// The task of a main graph. Throws UsageError if the words do not suit it.
std::unique_ptr<const Task> read_task(Graph graph, std::span<const std::string> words);

/// One for each name.
std::unique_ptr<const Task> audio_task(Graph graph, const TaskWords& words);
std::unique_ptr<const Task> boxes_task(Graph graph, const TaskWords& words);
std::unique_ptr<const Task> classes_task(Graph graph, const TaskWords& words);
std::unique_ptr<const Task> landmarks_task(Graph graph, const TaskWords& words);
std::unique_ptr<const Task> mask_task(Graph graph, const TaskWords& words);

/// The position of the output with the most elements.
std::size_t largest_output(Graph graph);

}  // namespace tflpipe::metrics
