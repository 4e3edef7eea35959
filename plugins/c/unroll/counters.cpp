#include "unroll/counters.h"

#include <algorithm>

#include "tflpipe/eval.h"

namespace tflpipe::c {
namespace {

/// Enough for a shape or the bounds of a slice.
constexpr std::int64_t most_counter_elements = 16;

bool can_count(Tensor tensor) {
  const DType dtype = tensor.dtype();
  return (dtype == DType::Int32 || dtype == DType::Int64 || dtype == DType::Bool) && tensor.quantization().empty() &&
         tensor.shape().element_count() <= most_counter_elements;
}

/// An absent array for each that is not known.
std::vector<Array> values_among(const std::vector<Tensor>& tensors, const KnownValues& known) {
  std::vector<Array> values;
  values.reserve(tensors.size());
  for (const Tensor tensor : tensors) {
    if (const auto found = known.find(tensor); found != known.end()) values.push_back(found->second);
    else values.push_back(tensor.is_constant() && can_count(tensor) ? tensor.value() : Array());
  }
  return values;
}

KnownValues foresee_call(Graph graph, const std::vector<Array>& arguments) {
  KnownValues known;
  const auto learn = [&](const std::vector<Tensor>& tensors, const std::vector<Array>& values) {
    for (std::size_t index = 0; index < tensors.size(); ++index) {
      // The format cannot store an empty constant.
      if (values.at(index).size() > 0) known[tensors[index]] = values[index];
    }
  };
  learn(graph.inputs(), arguments);
  for (const Op op : graph.ops()) {
    if (op.has_effects() || !std::ranges::all_of(op.outputs(), can_count)) continue;
    const std::vector<Array> inputs = values_among(op.inputs(), known);
    if (std::ranges::all_of(inputs, &Array::operator bool)) learn(op.outputs(), evaluate(op, inputs));
  }
  return known;
}

}  // namespace

std::optional<std::vector<KnownValues>> foresee_turns(Op loop, std::size_t most_turns) {
  const Graph condition = loop.subgraph(attr::cond_subgraph);
  const Graph body = loop.subgraph(attr::body_subgraph);
  std::vector<KnownValues> turns;
  for (std::vector<Array> carried = values_among(loop.inputs(), {}); turns.size() <= most_turns;) {
    const Array goes_on = values_among(condition.outputs(), foresee_call(condition, carried)).at(0);
    if (goes_on.size() != 1) break;
    if (goes_on.to_ints()[0] == 0) return turns;
    carried = values_among(body.outputs(), turns.emplace_back(foresee_call(body, carried)));
  }
  return std::nullopt;
}

}  // namespace tflpipe::c
