#include "verify/metrics/worst_samples.h"

#include <algorithm>

#include "verify/metrics/tasks/task.h"
#include "verify/metrics/views.h"

namespace tflpipe::metrics {
namespace {

Value input_view(const WorstSample& sample, Graph graph, bool is_bgr) {
  for (std::size_t index = 0; const Tensor input : graph.inputs()) {
    const Array& stored = sample.inputs[index++];
    if (!holds_numbers(input.dtype())) continue;
    const Array values = dequantize(stored, input.quantization());
    if (Value view = picture_view(values, values, is_bgr); !view.is_null()) return view;
  }
  return {};
}

Value output_view(const WorstSample& sample, const Outputs& shown) {
  const Array& values = shown[sample.output];
  if (sample.holds_classes) return classes_view(values);
  const Array& expected = sample.answers.expected[sample.output];
  const Value picture = picture_view(values, expected);
  return picture.is_null() ? curve_view(values, expected, sample.answers.actual[sample.output]) : picture;
}

}  // namespace

void keep_worst(std::vector<WorstSample>& worst, WorstSample sample, std::size_t count) {
  const auto rank = [](const WorstSample& own) {
    return std::tuple(own.task ? own.task->value.value_or(HUGE_VAL) : HUGE_VAL, own.sqnr_db, own.index);
  };
  const auto place = std::ranges::upper_bound(worst, rank(sample), {}, rank);
  worst.insert(place, std::move(sample));
  if (worst.size() > count) worst.pop_back();
}

Value worst_sample_entry(const WorstSample& sample, Graph graph, const Task* task, bool is_bgr) {
  const auto view_of = [&](const Outputs& shown) {
    return task != nullptr ? task->view(sample.answers, shown) : output_view(sample, shown);
  };
  return Value::Map{{"index", sample.index},
                    {"label", sample.answers.label ? Value(*sample.answers.label) : Value()},
                    {"output", graph.outputs().at(sample.output).name()},
                    {"sqnr_db", sample.sqnr_db},
                    {"task", sample.task ? to_value(*sample.task) : Value()},
                    {"input", input_view(sample, graph, is_bgr)},
                    {"original", view_of(sample.answers.expected)},
                    {"result", view_of(sample.answers.actual)}};
}

}  // namespace tflpipe::metrics
