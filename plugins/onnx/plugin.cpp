#include "tflpipe/plugin.h"

#include <fmt/core.h>

#include <algorithm>

#include "check.h"
#include "targets/source.h"
#include "tflpipe/samples.h"

namespace tflpipe::onnx {
namespace {

struct Options {
  Option<std::string> io_layout =
      Option<std::string>("io_layout", "The order of the axes of 4-D inputs and outputs", "nhwc")
          .with_words({"nhwc", "nchw"});
  Option<std::string> weight_type =
      Option<std::string>("weight_type",
                          "How int8 weights are stored; ONNX Runtime overflows on int8 ones on x86 without VNNI",
                          "uint8")
          .with_words({"uint8", "int8"});
  Option<std::string> dynamic_range =
      Option<std::string>("dynamic_range",
                          "Whether float data that meets int8 weights is rounded as LiteRT does, or stays float",
                          "rounded")
          .with_words({"rounded", "float"});
};

void publish_state(PassContext& context, const std::vector<StatePair>& state) {
  std::vector<NamedArray> initial;
  Value::List pairs;
  for (const StatePair& pair : state) {
    initial.push_back({pair.input, pair.initial});
    pairs.emplace_back(Value::Map{{"input", pair.input}, {"output", pair.output}, {"variable", pair.variable}});
  }
  context.note(
      fmt::format("state is in the last {} of the inputs and of the outputs: start from {}.state.npz, then feed each "
                  "next_state_N back as state_N",
                  state.size(), printable(context.stem())));
  context.report("state", pairs);
  context.add_product(".state.npz", write_npz(initial));
}

void export_onnx(PassContext& context) {
  const Options options;
  const Model copy = lowering::model_to_export(context);
  Conversion conversion{{.channels_first = context.get(options.io_layout) == "nchw",
                         .unsigned_weights = context.get(options.weight_type) == "uint8",
                         .round_hybrid_inputs = context.get(options.dynamic_range) == "rounded"},
                        State(copy.main())};
  const MainGraph main = convert_main_graph(copy.main(), conversion);
  const std::vector<Node>& nodes = main.body.nodes;

  for (const std::string& warning : conversion.warnings) context.warn(warning);
  const auto transposes = std::ranges::count(nodes, "Transpose", &Node::type);
  context.note(fmt::format("ONNX opset {}: {} nodes, {} of them transposes", opset, nodes.size(), transposes));
  context.report("nodes", nodes.size());
  context.report("transposes", transposes);
  const OnnxFile file = write_onnx(conversion.network, main.body);
  conversion.network = {};
  context.add_product(".onnx", file.bytes);
  if (!main.state.empty()) publish_state(context, main.state);
  check_onnx(context, file, main, conversion.options);
}

}  // namespace
}  // namespace tflpipe::onnx

TFLPIPE_PLUGIN(registry) {
  const tflpipe::onnx::Options options;
  registry.add(
      {.name = "export-onnx",
       .summary = "Writes <stem>.onnx, with quantised tensors in QDQ form and state as further inputs and outputs",
       .options = {options.io_layout, options.weight_type, options.dynamic_range},
       .run = tflpipe::onnx::export_onnx});
}
