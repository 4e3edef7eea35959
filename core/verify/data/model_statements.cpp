#include "verify/data/model_statements.h"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "format/metadata/attachments.h"
#include "format/metadata/descriptions.h"
#include "tflpipe/error.h"

namespace tflpipe::data {
namespace {

Value description_of(metadata::Side side, Tensor tensor) {
  metadata::Descriptions descriptions(tensor.graph().model());
  const metadata::TensorDescription* description = descriptions.find(side, tensor);
  return description == nullptr ? Value() : description->fields();
}

}  // namespace

int stated_sample_rate(Tensor input) {
  constexpr std::int64_t highest_rate = 768'000;
  const Value rate = description_of(metadata::Side::Input, input)["content"]["content_properties"]["sample_rate"];
  return rate == Value() || rate.as_int() > highest_rate ? 0 : static_cast<int>(rate.as_int());
}

std::optional<std::string> attached_class_list(Tensor output) try {
  const std::vector<Metadata> attached = metadata::read_attachments(output.graph().model().appended_zip());
  for (const Value& file : metadata::items(description_of(metadata::Side::Output, output)["associated_files"])) {
    const auto named = std::ranges::find(attached, metadata::text_of(file["name"]), &Metadata::name);
    if (file["type"] == "TENSOR_AXIS_LABELS" && named != attached.end()) return std::string(named->data.text());
  }
  // A list may be attached with no description.
  if (attached.size() == 1 && boost::icontains(attached[0].name, "label")) return std::string(attached[0].data.text());
  return std::nullopt;
} catch (const ModelError&) {
  return std::nullopt;
}

}  // namespace tflpipe::data
