#include "runtimes.h"

#include <fmt/core.h>

#include <algorithm>

#include "targets/problems.h"

namespace tflpipe::optimize {

Runtimes::Runtimes(const std::optional<std::string>& target) {
  const std::vector<std::string> usual{"tflite-micro", "xnnpack", "xnnpack-2.19", "gpu"};
  for (const std::string& name : target ? std::vector{*target} : usual) {
    targets_.push_back(targets::load_target(name));
    if (!targets_.back().has_kernel_libraries()) continue;
    // What only CMSIS-NN refuses still ran on the reference kernels.
    targets_.push_back(targets_.back());
    targets_.back().kernels = placement::Kernels::Reference;
  }
}

std::optional<std::string> Runtimes::objection(std::span<const Op> added, std::span<const Op> replaced) const {
  for (const targets::Target& target : targets_) {
    for (const Op op : added) {
      const std::vector<targets::Problem> problems = find_problems(op, target);
      if (problems.empty()) continue;
      if (!std::ranges::all_of(replaced, [&](Op old) { return find_problems(old, target).empty(); })) break;
      return fmt::format("{} would not take the {}: {}", target.name, op.kind(), problems.front().reason);
    }
  }
  return std::nullopt;
}

bool Runtimes::has_too_many_inputs(Op op) const {
  return std::ranges::any_of(targets_, [&](const targets::Target& target) {
    const targets::Limits* limits = target.limits_for(op);
    return limits != nullptr && limits->max_inputs && op.input_count() > *limits->max_inputs;
  });
}

}  // namespace tflpipe::optimize
