#include "verify/metrics/choices.h"

#include <algorithm>

#include "format/custom_options.h"
#include "ops/definition.h"

namespace tflpipe::metrics {
namespace {

bool chooses(Op op) { return has_property(op, Property::Chooses) || op.custom_name() == custom_ops::Detection::name; }

}  // namespace

std::vector<Op> choices_in(Graph graph) {
  std::vector<Op> ops = graph.ops();
  std::erase_if(ops, [](Op op) { return !chooses(op); });
  return ops;
}

std::vector<int> candidate_inputs(Op choice) {
  std::vector<int> indices;
  for (int index = 0; index < choice.input_count(); ++index) {
    const Tensor input = choice.input(index);
    if (input.producer() && (is_float(input.dtype()) || input.type().is_quantized())) indices.push_back(index);
  }
  return indices;
}

bool is_same_choice(Op choice, Op other) {
  return other.is(choice.code()) && other.attributes() == choice.attributes() &&
         other.input_count() == choice.input_count() && other.output_count() == choice.output_count() &&
         std::ranges::equal(other.custom_options().span(), choice.custom_options().span());
}

void dictate(Op choice) {
  const Graph graph = choice.graph();
  for (int index = 0; index < choice.output_count(); ++index) {
    const Tensor result = choice.output(index);
    choice.set_output(index, graph.add_tensor(result.type()));
    graph.add_input(result);
  }
}

}  // namespace tflpipe::metrics
