#include "accuracy/op_pairs.h"

#include <fmt/core.h>

#include "integer/variables.h"
#include "tflpipe/format.h"
#include "transform/transplant.h"

namespace tflpipe::quantizer {
namespace {

/// The operator with its constants, and with the DEQUANTIZE of any that is stored in fewer bits.
Bytes lone_operator(Op op) {
  const Model model;
  const Graph graph = model.main();
  Transplant transplant(graph);
  for (const Tensor input : op.inputs()) {
    const Tensor copy = transplant.copy(input);
    if (!copy || copy.is_constant() || copy.is_variable() || copy.producer() || copy.is_graph_input()) continue;
    const Op producer = input.producer();
    if (producer.is(OpCode::Dequantize) && producer.input(0).is_constant()) transplant.copy(producer);
    else graph.add_input(copy);
  }
  transplant.copy(op);
  graph.set_outputs(transplant.copy(op.outputs()));
  return write_tflite(model);
}

}  // namespace

void add_op_pairs(PassContext& context, const Model& source, const Plan& plan) {
  const std::vector<Graph> graphs = context.model().graphs();
  for (std::size_t graph = 0; graph < graphs.size(); ++graph) {
    const std::vector<Op> ops = graphs[graph].ops();
    for (std::size_t index = 0; index < ops.size(); ++index) {
      const Op op = ops[index];
      if (!plan.contains(op) || variable_value(op)) continue;
      const std::string stem =
          fmt::format(".ops/{}{:03}_{}", graph == 0 ? "" : fmt::format("graph{}_", graph), index, op.kind());
      context.add_product(stem + ".float.tflite", lone_operator(source.counterpart(op)));
      context.add_product(stem + ".quantized.tflite", lone_operator(op));
    }
  }
}

}  // namespace tflpipe::quantizer
