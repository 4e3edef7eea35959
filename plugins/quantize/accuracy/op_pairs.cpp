#include "accuracy/op_pairs.h"

#include <fmt/core.h>

#include <unordered_map>

#include "tflpipe/format.h"

namespace tflpipe::quantizer {
namespace {

/// The operator with its constants, and with the DEQUANTIZE of any that is stored in fewer bits.
Bytes lone_operator(Op op) {
  const Model model;
  const Graph graph = model.main();
  std::unordered_map<Tensor, Tensor> copies;
  std::vector<Tensor> inputs = op.inputs();
  for (Tensor& input : inputs) {
    if (!input) continue;
    Tensor& copy = copies[input];
    if (!copy) {
      copy = graph.add_copy(input);
      const Op producer = input.producer();
      if (producer.is(OpCode::Dequantize) && producer.input(0).is_constant()) {
        const Tensor stored = graph.add_copy(producer.input(0));
        graph.add_copy(producer, {&stored, 1}, {&copy, 1});
      } else if (!copy.is_constant() && !copy.is_variable()) {
        graph.add_input(copy);
      }
    }
    input = copy;
  }
  std::vector<Tensor> outputs = op.outputs();
  for (Tensor& output : outputs) output = graph.add_copy(output);
  graph.add_copy(op, inputs, outputs);
  graph.set_outputs(outputs);
  return write_tflite(model);
}

}  // namespace

void add_op_pairs(PassContext& context, const Model& source, const Plan& plan) {
  const std::vector<Graph> graphs = context.model().graphs();
  for (std::size_t graph = 0; graph < graphs.size(); ++graph) {
    const std::vector<Op> ops = graphs[graph].ops();
    for (std::size_t index = 0; index < ops.size(); ++index) {
      const Op op = ops[index];
      if (!plan.contains(op) || op.is_any({OpCode::ReadVariable, OpCode::AssignVariable})) continue;
      const std::string stem =
          fmt::format(".ops/{}{:03}_{}", graph == 0 ? "" : fmt::format("graph{}_", graph), index, op.kind());
      context.add_product(stem + ".float.tflite", lone_operator(source.counterpart(op)));
      context.add_product(stem + ".quantized.tflite", lone_operator(op));
    }
  }
}

}  // namespace tflpipe::quantizer
