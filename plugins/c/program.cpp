#include "program.h"

namespace tflpipe::c {

int Program::state(const std::string& key, const Array& initial) {
  const auto [entry, is_new] = state_numbers_.try_emplace(key, static_cast<int>(states_.size()));
  if (is_new) states_.push_back(initial);
  return entry->second;
}

std::optional<int> Program::own_place_of(Tensor output) {
  if (!keeps_inputs() || !root_of(output).is_graph_input()) return std::nullopt;
  return state("output " + std::to_string(output.id()), Array::zeros(output.dtype(), output.shape().fixed()));
}

Tensor Program::root_of(Tensor tensor) const {
  const auto found = roots_.find(tensor);
  return found == roots_.end() ? tensor : found->second;
}

}  // namespace tflpipe::c
