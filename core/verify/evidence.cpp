#include "verify/evidence.h"

#include <fmt/core.h>

#include <algorithm>

#include "tflpipe/error.h"
#include "verify/region.h"

namespace tflpipe {

Gap cannot_evaluate(Op op, const std::string& failure) {
  // The evaluator's own errors start with the operator.
  const std::string name = describe(op);
  const std::string cause = failure.starts_with(name + ": ") ? failure.substr(name.size() + 2) : failure;
  return {fmt::format("{} changed, and cannot be evaluated: {}", name, cause), {op}};
}

void Evidence::add_gap(Gap gap) {
  // Names may repeat, and so may reasons for different operators.
  const Op op = gap.ops.empty() ? Op{} : gap.ops.front();
  if (reasons_.insert(fmt::format("{} {} {}", op ? op.graph().id() : 0, op.id(), gap.reason)).second)
    findings_.gaps.push_back(std::move(gap));
}

void Evidence::require_equal(Tensor tensor, const Comparison& comparison) {
  if (comparison.mismatch) throw CheckError(fmt::format("{} changed: {}", describe(tensor), *comparison.mismatch));
  findings_.max_error = std::max(findings_.max_error, comparison.relative_error);
}

Evidence::Compared& Evidence::entry(Tensor was, Tensor tensor) {
  count_compared(tensor);
  return compared_.try_emplace({tensor.graph().id(), tensor.id()}, Compared{was, tensor}).first->second;
}

void Evidence::note_compared(Tensor was, Tensor tensor, const Array& expected) {
  entry(was, tensor).variety.add(expected, tensor.type());
}

void Evidence::note_rounding_noise(Tensor was, Tensor tensor) { entry(was, tensor).was_noise = true; }

void Evidence::note_probed(Tensor tensor) { compared_.at({tensor.graph().id(), tensor.id()}).was_probed = true; }

std::vector<std::pair<Tensor, Tensor>> Evidence::blind() const {
  std::vector<std::pair<Tensor, Tensor>> pairs;
  VaryingTensors varying;
  for (const auto& [place, compared] : compared_) {
    const Tensor tensor = compared.tensor;
    if (compared.variety.is_informative() || compared.was_probed) continue;
    // Of a tensor that never has elements, the shape is all there is to compare.
    const bool is_always_empty = std::ranges::count(tensor.shape().dims(), Dim(0)) > 0;
    if (compared.was_noise || (varying.contains(tensor) && !is_always_empty)) pairs.emplace_back(compared.was, tensor);
  }
  return pairs;
}

StepFindings Evidence::conclude() {
  for (const auto& [was, tensor] : blind()) {
    const Compared& compared = entry(was, tensor);
    const char* const held = compared.was_noise              ? "only the rounding noise of far larger values"
                             : compared.variety.only_value() ? "only one value"
                                                             : "no finite value";
    std::vector<Op> writers{tensor.producer(), was.producer()};
    std::erase(writers, Op{});
    add_gap({fmt::format("{} held {}, so comparing it shows little", describe(tensor), held), writers});
  }
  findings_.tensors_compared = counted_.size();
  return std::move(findings_);
}

}  // namespace tflpipe
