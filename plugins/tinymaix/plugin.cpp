#include "tflpipe/plugin.h"

#include <fmt/core.h>

#include <map>

#include "buffer.h"
#include "check.h"
#include "compatible.h"
#include "header.h"
#include "targets/header_product.h"
#include "targets/source.h"
#include "transform/exporting.h"
#include "translate.h"

namespace tflpipe::tinymaix {
namespace {

/// Both passes take it.
Option<std::optional<std::string>> type_option() {
  return Option<std::optional<std::string>>("type", "The runtime's TM_MDL_TYPE; by default the model's own")
      .with_words({"int8", "fp32", "fp16", "fp8_143", "fp8_152"});
}

std::string profile_name(const PassContext& context) {
  return context.get(type_option()).value_or("").starts_with("fp8") ? "tinymaix-fp8" : "tinymaix";
}

struct ExportOptions {
  Option<bool> dequantize_output{"dequantize_output", "Have the runtime give the output as float32", true};
  Option<bool> big_endian{"big_endian", "Write the file for a big-endian processor", false};
  Option<bool> fast_scale{"fast_scale", "Write an int8 file for a runtime that is built with TM_FASTSCALE", false};
  Option<bool> compatible{"compatible", "Write what TinyMaix's own converter would, faults included", false};
};

ElementType element_type(const PassContext& context, Tensor input) {
  const std::map<std::string, ElementType> types{{"int8", ElementType::Int8},
                                                 {"fp32", ElementType::Fp32},
                                                 {"fp16", ElementType::Fp16},
                                                 {"fp8_143", ElementType::Fp8E4M3},
                                                 {"fp8_152", ElementType::Fp8E5M2}};
  const bool quantized = input.dtype() == DType::Int8;
  const std::string name = context.get(type_option()).value_or(quantized ? "int8" : "fp32");
  if (name == "int8" && !quantized) throw ModelError("type int8 needs an int8 model; quantise this one first");
  if (name != "int8" && quantized) {
    throw ModelError(fmt::format("type {} needs a float model; add --set dequantize=true", name));
  }
  return types.at(name);
}

void publish(PassContext& context, const Network& network, const Tmdl& file, const std::string& header) {
  for (const Limit& limit : runtime_limits(network)) {
    if (!limit.must_be_raised()) continue;
    context.warn(fmt::format("{} needs {} raised from {} to {} in tm_port.h", describe(limit.origin), limit.macro,
                             limit.stock, limit.needed));
  }
  context.note(fmt::format("TinyMaix: {} layers in {}, and a buffer of {}", network.layers.size(),
                           to_string(ByteSize{std::ssize(file.bytes)}), to_string(ByteSize{network.buffer_bytes})));
  context.report("layers", network.layers.size());
  context.report("buffer_bytes", network.buffer_bytes);
  context.add_product(".tmdl", Bytes::copy_of(file.bytes));
  targets::add_header(context, header);
}

void export_like_original(PassContext& context, Graph graph, const Format& format) {
  const CompatibleNetwork converted = convert_like_original(graph, format);
  for (const std::string& fault : converted.faults) context.warn("a fault of TinyMaix's converter is kept: " + fault);
  const Tmdl file = write_tmdl(converted.network);
  publish(context, converted.network, file, original_c_header(converted, file));
  context.note("the file is not compared with the model, since it keeps the faults of TinyMaix's converter");
}

// tm_preprocess quantises floats and takes 128 from bytes. It cannot change a scale.
void require_preprocessing(Tensor layers_input) {
  const Op first = layers_input.producer();
  if (!first || first.input(0).dtype() == DType::Float32) return;
  const Quantization& steps = layers_input.quantization();
  const TensorType shifted{DType::UInt8, {}, Quantization::per_tensor(steps.scale(), steps.zero_point() + 128)};
  if (first.input(0).type().same_encoding(shifted)) return;
  lowering::refuse(runtime_name, first,
                   fmt::format("tm_preprocess cannot convert {}; change the input's type with set-io-type first",
                               to_string(first.input(0).type())));
}

void export_correctly(PassContext& context, const Interface& interface, const Format& format) {
  require_preprocessing(interface.input);
  Network network = translate(interface.input.graph(), targets::load_target(profile_name(context)), format);
  plan_buffer(network);
  for (const Tensor end : {interface.input, interface.output}) {
    if (end.is_graph_input() || end.is_graph_output()) continue;
    context.note(fmt::format("the {} of the layers is {}; tm_preprocess and the runtime's float output convert",
                             end == interface.input ? "input" : "output", to_string(end.type())));
  }
  if (needs_input_in_buffer(network))
    context.note("write the input where tm_load points it, not in an array of your own");
  const Tmdl file = write_tmdl(network);
  publish(context, network, file, c_header(network, file, context.stem()));
  check_tmdl(context, file.bytes, network);
}

void export_tinymaix(PassContext& context) {
  const ExportOptions options;
  const Model model = lowering::model_to_export(context);
  const Interface interface = Interface::of(model.main());
  const Format format{.type = element_type(context, interface.input),
                      .dequantize_output = context.get(options.dequantize_output),
                      .big_endian = context.get(options.big_endian),
                      .fast_scale = context.get(options.fast_scale)};
  if (context.get(options.compatible)) export_like_original(context, model.main(), format);
  else export_correctly(context, interface, format);
}

}  // namespace
}  // namespace tflpipe::tinymaix

TFLPIPE_PLUGIN(registry) {
  using namespace tflpipe::tinymaix;
  const ExportOptions options;
  tflpipe::Pass lowering = tflpipe::targets::lowering_pass("lower-tinymaix", runtime_name, profile_name);
  lowering.options = {type_option()};
  registry.add(lowering);
  registry.add({.name = "export-tinymaix",
                .summary = "Writes <stem>.tmdl and the C header <stem>.h for TinyMaix",
                .options = {type_option(), options.dequantize_output, options.big_endian, options.fast_scale,
                            options.compatible},
                .run = export_tinymaix});
}
