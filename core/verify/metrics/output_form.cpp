#include "verify/metrics/output_form.h"

#include <algorithm>
#include <unordered_map>

#include "ops/definition.h"
#include "tflpipe/error.h"
#include "tflpipe/eval.h"
#include "tflpipe/facts.h"

namespace tflpipe::metrics {
namespace {

// A head is a few operators deep. The limit bounds the recursion.
constexpr int most_moves = 64;
constexpr std::int64_t most_traced_elements = std::int64_t{1} << 24;

bool keeps_order(Op op) { return has_trait(op, Trait::Reshapes) || has_property(op, Property::Converts); }

Tensor before_reshapes(Tensor tensor) {
  while (keeps_order(tensor.producer())) tensor = tensor.producer().input(0);
  return tensor;
}

Source source_from(Tensor tensor) {
  const Shape& shape = tensor.shape();
  return {describe(tensor), tensor.producer() ? tensor.producer().code() : OpCode::Custom,
          shape.rank() > 0 ? shape[-1] : 1};
}

/// Whether the operator puts float values in places that are known before the model runs.
bool moves_in_fixed_ways(Op op) {
  if (!has_trait(op, Trait::MovesData) || op.output().dtype() != DType::Float32) return false;
  if (op.get(attr::activation) != Activation::None) return false;
  const std::vector<int> data = data_inputs(op);
  for (int index = 0; index < op.input_count(); ++index) {
    if (op.input(index).is_constant() == (std::ranges::count(data, index) > 0)) return false;
  }
  return true;
}

/// Fills each source with its number, and runs the operators that move it.
class Tracer {
 public:
  Array trace(Tensor tensor, int moves_left) {
    if (const auto known = traced_.find(tensor); known != traced_.end()) return known->second;
    const Tensor origin = before_reshapes(tensor);
    const Shape shape = tensor.shape().fixed();
    if (shape.element_count() > most_traced_elements) throw ModelError("too large to trace");
    if (origin != tensor) return traced_[tensor] = trace(origin, moves_left).reshaped(shape);

    const Op op = tensor.producer();
    if (moves_left == 0 || !moves_in_fixed_ways(op)) {
      const std::vector<float> numbers(shape.element_count(), static_cast<float>(sources.size()));
      sources.push_back(source_from(tensor));
      return traced_[tensor] = Array::from_floats(DType::Float32, shape, numbers);
    }
    std::vector<Array> inputs;
    for (const Tensor input : op.inputs())
      inputs.push_back(input.is_constant() ? input.value() : trace(input, moves_left - 1));
    const std::vector<Array> results = evaluate(op, inputs);
    for (int index = 0; index < op.output_count(); ++index) traced_[op.output(index)] = results[index];
    return traced_[tensor];
  }

  std::vector<Source> sources;

 private:
  std::unordered_map<Tensor, Array> traced_;
};

bool has_one_row(Tensor output) {
  const Shape& shape = output.shape();
  if (shape.rank() <= 0) return false;
  const std::int64_t rows = shape.without(-1).element_count();
  const auto is_batch = [&](Tensor input) { return input.shape().rank() > 1 && input.shape()[0] == rows; };
  return rows == 1 || (rows == shape[0] && std::ranges::any_of(output.graph().inputs(), is_batch));
}

}  // namespace

OutputForm::OutputForm(Tensor output) : is_one_row(has_one_row(output)) {
  try {
    Tracer tracer;
    const Array numbers = tracer.trace(output, most_moves);
    if (tracer.sources.size() > 1) source_of = numbers.to_ints();
    sources = std::move(tracer.sources);
  } catch (const Error&) {
    // Stored shapes need not be the real ones. The values can still show the parts.
    sources = {source_from(before_reshapes(output))};
  }
}

bool OutputForm::ends_in_softmax() const {
  return sources.size() == 1 && sources[0].channels > 1 &&
         (sources[0].producer == OpCode::Softmax || sources[0].producer == OpCode::LogSoftmax);
}

}  // namespace tflpipe::metrics
