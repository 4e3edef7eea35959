#pragma once

// The runtimes that a model must stay fit for. Fewer operators is not enough: one that TFLite Micro lacks stops the
// model from running there, and one that a delegate lacks runs on a plain kernel and cuts the delegated graph in two.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "targets/target.h"

namespace tflpipe::optimize {

class Runtimes {
 public:
  /// A shipped target, or the path of a profile. With none, each runtime that a `.tflite` file commonly meets.
  explicit Runtimes(const std::optional<std::string>& target);

  /// Why `added` must not take the place of `replaced`: a runtime takes all of the latter but not of the former,
  /// or is slow at the former while no other runtime gains.
  std::optional<std::string> objection(std::span<const Op> added, std::span<const Op> replaced) const;
  /// For any of the runtimes.
  bool has_too_many_inputs(Op op) const;

 private:
  /// The usual profiles are read when first asked, since that takes longer than all else for a small, tidy model.
  const std::vector<targets::Target>& all() const;
  bool gains_elsewhere(std::span<const Op> added, std::span<const Op> replaced, const targets::Target& loser) const;

  mutable std::vector<targets::Target> targets_;
};

}  // namespace tflpipe::optimize
