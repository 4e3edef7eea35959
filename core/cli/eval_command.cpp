#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "cli/command.h"
#include "cli/data_flags.h"
#include "cli/named_model.h"
#include "cli/npz_output.h"
#include "tflpipe/error.h"
#include "tflpipe/eval.h"
#include "tflpipe/samples.h"
#include "verify/data/sample_source.h"
#include "verify/metrics/state.h"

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

/// The values of some tensors in each call.
class Record {
 public:
  explicit Record(std::vector<Tensor> tensors) : tensors_(std::move(tensors)), values_(tensors_.size()) {}

  void add(const std::vector<Array>& call) {
    for (std::size_t i = 0; i < call.size(); ++i) values_[i].push_back(call[i]);
  }
  /// Keyed `PREFIX_0`, ... Calls lie along a new axis, or along a first one that has `batch` entries.
  std::vector<NamedArray> arrays(std::string_view prefix, std::int64_t batch, bool has_sample_axis) const {
    std::vector<NamedArray> arrays;
    arrays.reserve(tensors_.size());
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      const Array& first = values_[i].front();
      const bool along_batch = !has_sample_axis && first.shape().rank() > 0 && first.shape()[0] == batch;
      arrays.push_back({fmt::format("{}_{}", prefix, i),
                        values_[i].size() == 1 ? first : stacked(values_[i], along_batch, tensors_[i])});
    }
    return arrays;
  }

 private:
  std::vector<Tensor> tensors_;
  std::vector<std::vector<Array>> values_;
};

data::SampleSource samples_of(const data::DataFiles& files, Graph graph, const Arguments& arguments,
                              std::span<const metrics::Feedback> fed_back) try {
  std::optional<PictureScaling> scaling = preparation_of(arguments);
  // One file of arrays may hold the very values that the model is to get.
  if (!scaling && (files.is_folder || files.form != data::Form::Arrays)) scaling.emplace();
  return {files, graph, scaling, metrics::fed_inputs(graph, fed_back)};
} catch (const data::UnknownScaling& question) {
  throw question.with_flags();
}

/// The samples' classes, and for a folder their files.
void add_notes(std::vector<NamedArray>& arrays, const data::SampleSource& samples, const data::DataFiles& files) {
  const Shape shape{static_cast<std::int64_t>(samples.size())};
  if (const auto& labels = samples.labels())
    arrays.push_back({"labels", Array::from_ints(DType::Int64, shape, *labels)});
  if (!files.is_folder) return;
  std::vector<std::string> names(samples.size());
  for (std::size_t index = 0; index < names.size(); ++index)
    names[index] = std::filesystem::path(samples.file_of(index)).lexically_relative(files.path);
  arrays.push_back({"files", Array::from_strings(shape, names)});
}

void list(const std::vector<NamedArray>& arrays, const std::vector<Tensor>& tensors) {
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const auto& [name, array] = arrays[i];
    fmt::print("{}  {}{}{}\n", name, to_string(array.dtype()), to_string(array.shape()),
               i < tensors.size() ? "  " + printable(tensors[i].name()) : "");
  }
}

std::optional<NpzOutput> inputs_output(const Arguments& arguments, const InputFiles& sources) {
  if (!arguments.has("--save-inputs")) return std::nullopt;
  const auto place = [&](const char* flag) {
    std::error_code unreachable;  // Writing it will say why.
    return std::filesystem::weakly_canonical(std::filesystem::absolute(arguments.get(flag)), unreachable);
  };
  if (!place("--output").empty() && place("--output") == place("--save-inputs"))
    throw UsageError("-o and --save-inputs name the same file");
  return NpzOutput("--save-inputs", arguments.get("--save-inputs"), sources);
}

int run_eval(const Arguments& arguments) {
  const PassLibrary library(arguments.all("--plugin-path"));
  const data::DataFiles files(arguments.get("--input"));
  InputFiles sources;
  sources.add_all(library.files());
  sources.add_all(files.files);
  sources.add(arguments.get("MODEL"));
  const NpzOutput npz("-o", arguments.get("--output"), sources);
  const std::optional<NpzOutput> inputs_npz = inputs_output(arguments, sources);
  const Model model = NamedModel(arguments.get("MODEL"), library).model;
  const Graph graph = chosen_graph(model, arguments);
  const std::vector<metrics::Feedback> fed_back = metrics::read_feedback(graph, arguments.all("--state"));
  const data::SampleSource samples = samples_of(files, graph, arguments, fed_back);

  Evaluator evaluator(model);
  Record inputs(graph.inputs());
  Record outputs(graph.outputs());
  std::int64_t batch = 1;
  std::vector<Array> results;
  for (std::size_t call = 0; call < samples.size(); ++call) {
    std::vector<Array> sample = samples[call];
    if (call > 0) {
      for (const auto& [output, input] : fed_back) metrics::feed(sample[input], results[output]);
    }
    if (!sample.empty() && sample[0].shape().rank() > 0) batch = sample[0].shape()[0];
    if (inputs_npz) inputs.add(sample);
    results = evaluator.run(graph, sample);
    outputs.add(results);
  }

  const std::vector<NamedArray> arrays = outputs.arrays("output", batch, samples.has_sample_axis());
  if (inputs_npz) {
    std::vector<NamedArray> made = inputs.arrays("input", batch, samples.has_sample_axis());
    add_notes(made, samples, files);
    inputs_npz->write(made);
    list(made, graph.inputs());
  }
  npz.write(arrays);
  list(arrays, graph.outputs());
  return 0;
}

}  // namespace

Command eval_command() {
  return {
      "eval",
      "Run a model on samples, with the arithmetic of TFLite Micro",
      {{"MODEL", "", "The model", Count::Required},
       {"--input", "DATA",
        "Arrays, pictures, sound, CSV or raw .bin files; several samples are several calls, in order", Count::Required},
       {"-o,--output", "OUT.npz", "Where to write the arrays output_0, ...", Count::Required},
       mean_parameter(),
       std_parameter(),
       prepare_parameter(),
       {"--state", "OUTPUT=INPUT", "Feed an output back to an input, as the app does", Count::Any},
       {"--save-inputs", "IN.npz", "Also write the tensors that were made of the data, with its labels"},
       {"--signature", "KEY", "The signature to call, rather than the main graph"},
       plugin_path_parameter()},
      run_eval,
      {"model.tflite --input in.npz -o out.npz"}};
}

}  // namespace tflpipe::cli
