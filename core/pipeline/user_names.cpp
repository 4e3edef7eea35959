#include "pipeline/user_names.h"

#include <fmt/core.h>

#include "pipeline/lineage.h"
#include "tflpipe/error.h"
#include "tflpipe/format.h"

namespace tflpipe {
namespace {

std::map<std::string, std::string> names_by_result(const Model& original, const std::vector<const Model*>& models) {
  std::map<std::string, std::string> names;
  for (const Graph graph : original.graphs()) {
    for (const Tensor tensor : graph.tensors()) names.emplace(tensor.name(), tensor.name());
  }
  for (const Model* model : models) {
    const Lineage lineage(original, *model);
    for (const Graph graph : model->graphs()) {
      for (const Op op : graph.ops()) {
        if (op.output()) names.emplace(op.output().name(), lineage.name_of(op));
      }
    }
  }
  return names;
}

bool is_layer_entry(const Value& entry) {
  return entry["name"].kind() == Value::Kind::String && !entry["type"].is_null();
}

}  // namespace

std::string UserNames::known_as(const std::string& name) {
  if (!names_) names_ = names_by_result(read_tflite(original_), models_);
  // The step may have added a word to the name since, as in `mul#258_gate_int8`.
  const auto longer = names_->lower_bound(name + '_');
  if (names_->contains(name)) return names_->at(name);
  return longer != names_->end() && longer->first.starts_with(name + '_') ? longer->second : name;
}

std::string UserNames::in_text(std::string text) {
  for (std::size_t mark = text.find('#'); mark != std::string::npos; mark = text.find('#', mark + 1)) {
    const std::size_t open = text.rfind('\'', mark);
    const std::size_t close = text.find('\'', mark);
    if (open == std::string::npos || close == std::string::npos) continue;
    const std::string own = text.substr(open + 1, close - open - 1);
    const std::string known = known_as(own);
    if (known == own) continue;
    // Converters join the names of all that they fuse.
    const std::string head = fmt::format("{:.64}", printable(known));
    const std::string shown = head == printable(known) ? head : head + "...";
    text.replace(open + 1, own.size(), shown);
    mark = open + shown.size();
  }
  return text;
}

Value UserNames::in_layers(const Value& detail) {
  if (detail.kind() != Value::Kind::List) return detail;
  Value::List entries = detail.as_list();
  for (Value& entry : entries) {
    if (!is_layer_entry(entry)) continue;
    const std::string own = entry["name"].as_string();
    if (known_as(own) == own) continue;
    entry.set("name", known_as(own));
    entry.set("result", own);
  }
  return entries;
}

void UserNames::apply_to(detail::StepState& step) {
  for (std::string& note : step.notes) note = in_text(note);
  for (std::string& warning : step.warnings) warning = in_text(warning);
  if (step.details.is_null()) return;
  Value::Map details = step.details.as_map();
  for (auto& [key, detail] : details) detail = in_layers(detail);
  step.details = std::move(details);
}

}  // namespace tflpipe
