#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "tflpipe/model.h"
#include "verify/metrics/score.h"
#include "verify/metrics/state.h"

namespace tflpipe::metrics {

/// One call of each graph that has data.
struct Sample {
  struct Call {
    int graph = 0;
    std::vector<Array> inputs;
  };
  std::vector<Call> calls;
  std::optional<std::int64_t> label{};
};

/// What two models are compared on.
struct Exam {
  std::size_t count = 0;
  /// In the original's types. Called from several threads.
  std::function<Sample(std::size_t)> sample{};
  /// After the first sample, each model takes these inputs from its own last results.
  std::vector<Feedback> fed_back{};
  /// The user takes the first output for class scores, whatever the graph shows.
  bool asks_for_classes = false;
  /// The words of the option `task`, if the user has named one.
  std::vector<std::string> task{};
};

/// How a changed model is called, beyond what its types say.
struct Calling {
  int jobs = 1;
  /// By position in the main graph: makes the model's input from the original's.
  std::map<std::size_t, std::function<Array(const Array&)>> conversions{};
  /// Called from several threads with the number of samples done.
  std::function<void(std::size_t)> on_progress{};
  /// How many of the worst samples to keep.
  std::size_t worst_samples = 0;
};

/// The same real values in another type.
Array recoded(const Array& value, const TensorType& from, const TensorType& to);

/// An original model and samples, against which changed copies of it are measured. Copies are cheap.
class Yardstick {
 public:
  /// Throws UsageError if the exam's task does not suit the model.
  Yardstick(const Model& original, Exam exam);

  std::size_t size() const { return exam_.count; }
  Sample sample(std::size_t index) const;
  bool is_closed_loop() const { return !exam_.fed_back.empty(); }
  /// Null if none is named.
  const Task* task() const { return task_.get(); }
  /// Keeps the samples and the original's results in memory, for many measurements.
  void remember(int jobs);
  Yardstick first(std::size_t count) const;

  /// Inputs and outputs correspond by position, and may differ in type. Throws ModelError if the original cannot be
  /// evaluated or the model has no kernel, and CheckError if the model does not run.
  Score measure(const Model& model, const Calling& calling) const;

  struct Original;
  struct Answer;
  /// By graph and compared tensor: the mean of each element over the remembered samples.
  using Means = std::map<std::pair<int, std::size_t>, std::vector<float>>;

 private:
  std::shared_ptr<const Original> original_;
  Exam exam_;
  std::shared_ptr<const Task> task_;
  std::shared_ptr<const std::vector<Answer>> answers_;
  std::shared_ptr<const Means> means_ = std::make_shared<Means>();
};

}  // namespace tflpipe::metrics
