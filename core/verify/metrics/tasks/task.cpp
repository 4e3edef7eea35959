#include "verify/metrics/tasks/task.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "tflpipe/error.h"

namespace tflpipe::metrics {

Counts& Counts::operator+=(const Counts& other) {
  expected += other.expected;
  kept += other.kept;
  actual += other.actual;
  confirmed += other.confirmed;
  error += other.error;
  return *this;
}

std::unique_ptr<const Task> read_task(Graph graph, std::span<const std::string> words) {
  const TaskWords checked(words);
  if (graph.outputs().empty()) throw UsageError("task needs a model with an output");
  const std::map<std::string, decltype(&audio_task)> makers{{"audio", audio_task},
                                                            {"boxes", boxes_task},
                                                            {"classes", classes_task},
                                                            {"landmarks", landmarks_task},
                                                            {"mask", mask_task}};
  std::unique_ptr<const Task> task = makers.at(checked.task())(graph, checked);
  for (const std::size_t position : task->outputs()) {
    const Tensor output = graph.outputs()[position];
    if (!holds_numbers(output.dtype()))
      throw UsageError(fmt::format("task: {} holds no numbers; name another with output=NAME", describe(output)));
  }
  return task;
}

std::size_t largest_output(Graph graph) {
  const std::vector<Tensor> outputs = graph.outputs();
  return std::ranges::max_element(outputs, {}, [](Tensor output) { return output.shape().element_count(); }) -
         outputs.begin();
}

}  // namespace tflpipe::metrics
