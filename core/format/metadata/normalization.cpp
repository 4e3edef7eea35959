#include "format/metadata/normalization.h"

#include <algorithm>
#include <cmath>

#include "format/metadata/descriptions.h"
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
  if (!decode(entry->data)) {
    throw ModelError("TFLITE_METADATA is damaged, so it cannot say how inputs are scaled; give `mean` and `std`");
  }
  Descriptions descriptions(model);
  const TensorDescription* description = descriptions.find(Side::Input, input);
  return description != nullptr ? normalization_in(description->fields()) : std::nullopt;
}

}  // namespace tflpipe::metadata
