#include "format/metadata/subgraph.h"

#include "format/metadata/document.h"
#include "format/metadata/tensor_description.h"

namespace tflpipe::metadata {

Value plain_subgraph(Graph graph) {
  Value fields;
  for (const Side side : both_sides) {
    Value::List tensors;
    for (const Tensor tensor : tensors_on(side, graph)) tensors.push_back(TensorDescription(side, tensor).fields());
    fields.set(tensors_key(side), tensors);
  }
  return fields;
}

Value::List regrouped(const Value& groups, const std::map<std::string, std::string>& new_names) {
  Value::List kept;
  for (Value group : items(groups)) {
    Value::List members;
    for (const Value& member : items(group["tensor_names"])) {
      if (new_names.contains(member.as_string())) members.emplace_back(new_names.at(member.as_string()));
    }
    group.set("tensor_names", members);
    if (!members.empty()) kept.push_back(group);
  }
  return kept;
}

}  // namespace tflpipe::metadata
