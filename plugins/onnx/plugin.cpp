#include "tflpipe/plugin.h"

#include <fmt/core.h>

#include <algorithm>

#include "file.h"
#include "interface.h"
#include "lowering/source.h"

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

void export_onnx(PassContext& context) {
  const Options options;
  const Model copy = lowering::model_to_export(context);
  Conversion conversion{{.channels_first = context.get(options.io_layout) == "nchw",
                         .unsigned_weights = context.get(options.weight_type) == "uint8",
                         .round_hybrid_inputs = context.get(options.dynamic_range) == "rounded"}};
  const Body main = convert_main_graph(copy.main(), conversion);

  for (const std::string& warning : conversion.warnings) context.warn(warning);
  const auto transposes = std::ranges::count(main.nodes, "Transpose", &Node::type);
  context.note(fmt::format("ONNX opset {}: {} nodes, {} of them transposes", opset, main.nodes.size(), transposes));
  context.report("nodes", main.nodes.size());
  context.report("transposes", transposes);
  context.add_product(".onnx", Bytes::copy_of(write_onnx(conversion.network, main)));
}

}  // namespace
}  // namespace tflpipe::onnx

TFLPIPE_PLUGIN(registry) {
  const tflpipe::onnx::Options options;
  registry.add({.name = "export-onnx",
                .summary = "Writes <stem>.onnx, channels first inside and with quantised tensors in QDQ form",
                .options = {options.io_layout, options.weight_type, options.dynamic_range},
                .run = tflpipe::onnx::export_onnx});
}
