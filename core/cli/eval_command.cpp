#include <fmt/core.h>

#include <algorithm>

#include "cli/command.h"
#include "cli/named_model.h"
#include "cli/npz_output.h"
#include "tflpipe/error.h"
#include "tflpipe/eval.h"
#include "tflpipe/samples.h"
#include "verify/data/input_arrays.h"

namespace tflpipe::cli {
namespace {

Graph chosen_graph(const Model& model, const Arguments& arguments) {
  if (!arguments.has("--signature")) return model.main();
  const std::string key = arguments.get("--signature");
  std::vector<std::string> keys;
  for (const Signature& signature : model.signatures()) {
    if (signature.key == key) return signature.graph;
    keys.push_back(signature.key);
  }
  throw UsageError(fmt::format("the model has no signature '{}'{}", printable(key), did_you_mean(key, keys)));
}

/// The results of several calls, joined as the inputs were: along the batch axis, or along a new one.
Array stacked(std::vector<Array> results, bool along_batch, Tensor output) {
  const Shape shape = results.front().shape();
  if (std::ranges::any_of(results, [&](const Array& result) { return result.shape() != shape; })) {
    throw UsageError(fmt::format("{} changes its shape from sample to sample; give one at a time", describe(output)));
  }
  for (Array& result : results) {
    if (!along_batch) result = result.reshaped(shape.inserted(0, 1));
  }
  return Array::concatenated(results, 0);
}

int run_eval(const Arguments& arguments) {
  const PassLibrary library(arguments.all("--plugin-path"));
  InputFiles sources;
  sources.add_all(library.files());
  for (const char* key : {"MODEL", "--input"}) sources.add(arguments.get(key));
  const NpzOutput npz("-o", arguments.get("--output"), sources);
  const Model model = NamedModel(arguments.get("MODEL"), library).model;
  const Graph graph = chosen_graph(model, arguments);
  const data::InputArrays inputs(arguments.get("--input"), graph, data::InputArrays::DynamicBatch::AllRows);
  const std::vector<Tensor> outputs = graph.outputs();

  Evaluator evaluator(model);
  std::vector<std::vector<Array>> results(outputs.size());
  std::int64_t batch = 1;
  for (std::size_t call = 0; call < inputs.size(); ++call) {
    const std::vector<Array> sample = inputs[call];
    if (!sample.empty() && sample[0].shape().rank() > 0) batch = sample[0].shape()[0];
    const std::vector<Array> values = evaluator.run(graph, sample);
    for (std::size_t i = 0; i < values.size(); ++i) results[i].push_back(values[i]);
  }

  std::vector<NamedArray> arrays;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Array& first = results[i].front();
    const bool along_batch = !inputs.has_sample_axis() && first.shape().rank() > 0 && first.shape()[0] == batch;
    arrays.push_back(
        {fmt::format("output_{}", i), inputs.size() == 1 ? first : stacked(results[i], along_batch, outputs[i])});
  }
  npz.write(arrays);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Array& array = arrays[i].array;
    fmt::print("{}  {}{}  {}\n", arrays[i].name, to_string(array.dtype()), to_string(array.shape()),
               printable(outputs[i].name()));
  }
  return 0;
}

}  // namespace

Command eval_command() {
  return {"eval",
          "Run a model on NumPy arrays, with the arithmetic of TFLite Micro",
          {{"MODEL", "", "The model", Count::Required},
           {"--input", "IN.npz", "Arrays keyed input_0, ... or by name; several rows are several calls, in order",
            Count::Required},
           {"-o,--output", "OUT.npz", "Where to write the arrays output_0, ...", Count::Required},
           {"--signature", "KEY", "The signature to call, rather than the main graph"},
           plugin_path_parameter()},
          run_eval,
          {"model.tflite --input in.npz -o out.npz"}};
}

}  // namespace tflpipe::cli
