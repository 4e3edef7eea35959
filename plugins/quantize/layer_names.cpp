#include "layer_names.h"

#include <deque>
#include <unordered_set>
#include <vector>

#include "tflpipe/facts.h"

namespace tflpipe::quantizer {
namespace {

/// A tensor that is added with no name gets one such as `mul#258`.
bool is_made_up(const std::string& name) {
  const std::size_t mark = name.find_last_not_of("0123456789");
  return name.empty() || (mark != std::string::npos && mark + 1 < name.size() && name[mark] == '#');
}

}  // namespace

std::string name_for_user(Op op) {
  if (!op.output()) return {};
  std::deque<Tensor> reached{op.output()};
  std::unordered_set<Tensor> seen{op.output()};
  const auto reach = [&](const std::vector<Tensor>& tensors) {
    for (const Tensor tensor : tensors) {
      if (tensor && !tensor.is_constant() && seen.insert(tensor).second) reached.push_back(tensor);
    }
  };
  for (; !reached.empty(); reached.pop_front()) {
    const Tensor tensor = reached.front();
    if (!is_made_up(tensor.name())) return tensor.name();
    // Of two that are as near, a layer with weights goes by what it leads to, and any other by what it follows.
    if (tensor.producer() && macs(op) == 0) reach(tensor.producer().inputs());
    for (const Use& use : tensor.uses()) reach(use.op.outputs());
    if (tensor.producer()) reach(tensor.producer().inputs());
  }
  return op.output().name();
}

}  // namespace tflpipe::quantizer
