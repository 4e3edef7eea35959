#include "runtimes.h"

#include <fmt/core.h>

#include <algorithm>

#include "targets/problems.h"

namespace tflpipe::optimize {
namespace {

using targets::Target;

bool takes(const Target& target, std::span<const Op> ops) {
  return std::ranges::all_of(ops, [&](Op op) { return find_problems(op, target).empty(); });
}

std::vector<Target> load_targets(const std::vector<std::string>& names) {
  std::vector<Target> loaded;
  for (const std::string& name : names) {
    loaded.push_back(targets::load_target(name));
    if (!loaded.back().has_kernel_libraries()) continue;
    // What only CMSIS-NN refuses still ran on the reference kernels.
    loaded.push_back(loaded.back());
    loaded.back().kernels = placement::Kernels::Reference;
  }
  return loaded;
}

}  // namespace

Runtimes::Runtimes(const std::optional<std::string>& target) {
  if (target) targets_ = load_targets({*target});
}

const std::vector<Target>& Runtimes::all() const {
  if (targets_.empty()) targets_ = load_targets({"tflite-micro", "xnnpack", "xnnpack-2.19", "gpu"});
  return targets_;
}

std::optional<std::string> Runtimes::objection(std::span<const Op> added, std::span<const Op> replaced) const {
  if (added.empty()) return std::nullopt;
  for (const Target& target : all()) {
    const auto refused = std::ranges::find_if(added, [&](Op op) { return !takes(target, {&op, 1}); });
    if (refused == added.end() || !takes(target, replaced)) continue;
    return fmt::format("{} would not take the {}: {}", target.name, refused->kind(),
                       find_problems(*refused, target).front().reason);
  }
  for (const Target& target : all()) {
    const auto is_slow_here = [&](Op op) { return is_slow(op, target); };
    const auto slow = std::ranges::find_if(added, is_slow_here);
    if (slow == added.end() || std::ranges::any_of(replaced, is_slow_here) || gains_elsewhere(added, replaced, target))
      continue;
    return fmt::format("{} would run the {} more slowly", target.name, slow->kind());
  }
  return std::nullopt;
}

bool Runtimes::gains_elsewhere(std::span<const Op> added, std::span<const Op> replaced, const Target& loser) const {
  return std::ranges::any_of(all(), [&](const Target& target) {
    if (!takes(target, added)) return false;
    return !takes(target, replaced) || (target.name != loser.name && added.size() < replaced.size());
  });
}

bool Runtimes::has_too_many_inputs(Op op) const {
  return std::ranges::any_of(all(), [&](const Target& target) {
    const targets::Limits* limits = target.limits_for(op);
    return limits != nullptr && limits->max_inputs && op.input_count() > *limits->max_inputs;
  });
}

}  // namespace tflpipe::optimize
