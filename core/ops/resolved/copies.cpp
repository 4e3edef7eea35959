#include "ops/resolved/copies.h"

#include <algorithm>

#include "ops/definition.h"
#include "tflpipe/error.h"

namespace tflpipe {

std::optional<Copies> resolve_copies(Op op) {
  const OpDefinition& definition = definition_of(op.code());
  if (definition.copies == nullptr || bit_width(op.output().dtype()) < 8) return std::nullopt;

  // The rule reads only the shapes of the data and the results.
  const auto stand_in = [](Tensor tensor) { return Array::uninitialized(tensor.dtype(), tensor.shape().fixed()); };
  const std::vector<int> data = data_inputs(op);
  std::vector<Array> inputs(op.input_count());
  for (int index = 0; index < op.input_count(); ++index) {
    const Tensor input = op.input(index);
    if (std::ranges::count(data, index) > 0) inputs[index] = stand_in(input);
    else if (input && input.is_constant()) inputs[index] = input.value();
    else if (input) return std::nullopt;
  }
  std::vector<Array> outputs;
  for (const Tensor output : op.outputs()) outputs.push_back(stand_in(output));

  Copies copies = definition.copies(op, inputs, outputs);
  std::erase_if(copies, [](const Copy& copy) { return copy.to.is_empty(); });
  for (const Copy& copy : copies) {
    const bool is_read_inside = copy.input < 0 || copy.from.is_inside(std::ssize(inputs[copy.input]));
    if (!is_read_inside || !copy.to.is_inside(std::ssize(outputs[copy.output])))
      throw ModelError("it reaches outside a tensor");
  }
  return copies;
}

}  // namespace tflpipe
