#include "pipeline/evidence.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "tflpipe/error.h"

namespace tflpipe {
namespace {

// Whether a tensor's values should differ from one input to the next.
std::vector<bool> varying_tensors(Graph graph) {
  std::vector<bool> varies(graph.tensor_id_limit());
  for (const Tensor input : graph.inputs()) varies[input.id()] = true;
  for (const Op op : graph.ops()) {
    const auto carries_data = [&](Tensor input) { return input && varies[input.id()]; };
    const bool reads_only_shape = op.is_any({OpCode::Shape, OpCode::Rank, OpCode::ZerosLike});
    if (reads_only_shape || !std::ranges::any_of(op.inputs(), carries_data)) continue;
    for (const Tensor output : op.outputs()) varies[output.id()] = true;
  }
  return varies;
}

}  // namespace

void Evidence::add_gap(const std::string& gap) {
  if (std::ranges::count(findings_.gaps, gap) == 0 && findings_.gaps.size() < 100) findings_.gaps.push_back(gap);
}

void Evidence::require_equal(Tensor tensor, const Comparison& comparison) {
  if (comparison.mismatch) throw CheckError(fmt::format("{} changed: {}", describe(tensor), *comparison.mismatch));
  findings_.max_error = std::max(findings_.max_error, comparison.relative_error);
}

void Evidence::note_compared(Tensor tensor, const Array& expected) {
  const auto [entry, is_new] = compared_.try_emplace(tensor, std::nanf(""));
  findings_.tensors_compared += is_new ? 1 : 0;
  std::optional<float>& seen = entry->second;
  const bool is_real = is_float(tensor.dtype()) || tensor.type().is_quantized();
  if (!seen || expected.size() == 0) return;
  const auto value = is_real ? only_value(expected) : std::nullopt;
  if (!value || (!std::isnan(*value) && !std::isnan(*seen) && *value != *seen)) seen.reset();
  else if (!std::isnan(*value)) seen = value;
}

void Evidence::note_blind_comparisons() {
  std::map<std::pair<int, int>, std::string> blind;
  std::map<int, std::vector<bool>> varies;
  for (const auto& [tensor, seen] : compared_) {
    if (!seen) continue;
    const auto [entry, is_new] = varies.try_emplace(tensor.graph().id());
    if (is_new) entry->second = varying_tensors(tensor.graph());
    if (!entry->second[tensor.id()]) continue;
    blind[{tensor.graph().id(), tensor.id()}] =
        fmt::format("{} held {}, so comparing it shows little", describe(tensor),
                    std::isnan(*seen) ? "no finite value" : "only one value");
  }
  for (const auto& [place, gap] : blind) add_gap(gap);
}

StepFindings Evidence::conclude() {
  note_blind_comparisons();
  return std::move(findings_);
}

}  // namespace tflpipe
