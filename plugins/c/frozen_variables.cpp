#include "frozen_variables.h"

#include <algorithm>

#include "ops/definition.h"
#include "ops/variable_tensors.h"

namespace tflpipe::c {
namespace {

void freeze_variables(PassContext& context) {
  const Graph graph = context.model().main();
  const auto may_write = [](const Use& use) {
    return has_property(use.op, Property::Recurrent) || use.op.is(OpCode::Custom);
  };
  for (const Tensor tensor : graph.tensors()) {
    if (!tensor.is_variable() || tensor.producer() || tensor.is_graph_input()) continue;
    const std::vector<Use> uses = tensor.uses();
    if (uses.empty() || std::ranges::any_of(uses, may_write)) continue;
    const Tensor constant = graph.add_constant(reset_value(tensor), tensor.quantization(), tensor.name());
    for (const Use& use : uses) use.op.set_input(use.index, constant);
  }
}

}  // namespace

Pass freezing_pass() {
  return {.name = "freeze-variables",
          .summary = "Makes constants of the variable tensors that no operator writes",
          .run = freeze_variables};
}

}  // namespace tflpipe::c
