#include "format/metadata/normalization.h"

#include <algorithm>
#include <cmath>

#include "format/metadata/document.h"
#include "tflpipe/error.h"

namespace tflpipe::metadata {

bool Normalization::is_uniform() const {
  return std::ranges::min(mean) == std::ranges::max(mean) && std::ranges::min(std) == std::ranges::max(std);
}

std::optional<Normalization> normalization_in(const Value& tensor) {
  for (const Value& unit : items(tensor["process_units"])) {
    if (unit["options_type"] != "NormalizationOptions") continue;
    Normalization found{numbers(unit["options"]["mean"]), numbers(unit["options"]["std"])};
    const bool is_usable = !found.mean.empty() && !found.std.empty() &&
                           std::ranges::all_of(found.mean, [](double mean) { return std::isfinite(mean); }) &&
                           std::ranges::all_of(found.std, [](double std) { return std::isnormal(std); });
    if (is_usable) return found;
  }
  return std::nullopt;
}

std::optional<Normalization> input_normalization(Tensor input) {
  const Model& model = input.graph().model();
  const Metadata* entry = find_entry(model);
  if (entry == nullptr) return std::nullopt;
  const std::optional<Document> document = decode(entry->data);
  if (!document) {
    throw ModelError("TFLITE_METADATA is damaged, so it cannot say how inputs are scaled; give `mean` and `std`");
  }
  const std::vector<Graph> graphs = model.graphs();
  const Value::List described_graphs = items(document->root["subgraph_metadata"]);
  const auto graph = std::ranges::find(graphs, input.graph()) - graphs.begin();
  if (graph >= std::ssize(described_graphs)) return std::nullopt;

  const std::vector<Tensor> inputs = input.graph().inputs();
  const Value::List described = items(described_graphs[graph]["input_tensor_metadata"]);
  const auto place = std::ranges::find(inputs, input);
  // Descriptions go by position, so with another count none can be trusted.
  if (place == inputs.end() || described.size() != inputs.size()) return std::nullopt;
  return normalization_in(described[place - inputs.begin()]);
}

}  // namespace tflpipe::metadata
