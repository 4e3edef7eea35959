// Passes that change the interface and know nothing of TFLITE_METADATA.

#include <tflpipe/plugin.h>

#include <algorithm>

namespace {

using namespace tflpipe;

void reverse_outputs(PassContext& context) {
  std::vector<Tensor> outputs = context.model().main().outputs();
  std::ranges::reverse(outputs);
  context.model().main().set_outputs(outputs);
}

void negate_input(PassContext& context) {
  const Graph graph = context.model().main();
  const Tensor old = graph.inputs()[0];
  const Tensor input = graph.add_tensor(old.type(), old.name());
  graph.replace_input(0, input);
  graph.add_op(OpCode::Neg, {&input, 1}, {&old, 1});
}

void skip_last_layer(PassContext& context) {
  const Graph graph = context.model().main();
  const Tensor old = graph.outputs()[0];
  const Tensor output = old.producer().input(0);
  output.set_name(old.name());
  graph.replace_output(0, output);
  graph.remove_dead_code();
}

}  // namespace

TFLPIPE_PLUGIN(registry) {
  for (const auto& [name, run] : {std::pair(std::string("reverse-outputs"), &reverse_outputs),
                                  std::pair(std::string("negate-input"), &negate_input),
                                  std::pair(std::string("skip-last-layer"), &skip_last_layer)}) {
    registry.add(
        {.name = name, .summary = "Changes the interface", .fidelity = Fidelity::ReshapesInterface, .run = run});
  }
}
