#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verify/loss.h"

namespace tflpipe {

/// Follows the lossy steps of one run, measures what they cost at the outputs, and applies the gates.
class LossMeter {
 public:
  LossMeter(const VerifySettings& settings, const RunOptions& options) : settings_(settings), options_(options) {}

  /// Notes a lossy step that found the model as `before`.
  void add_step(const std::string& pass, const Model& before, const PassClaims& claims);
  /// Has the gates applied against `reference` although no step was lossy.
  void add_reference(Model reference);
  /// Measures the steps noted since the last call, and returns what the figures do not cover. Throws CheckError.
  std::vector<std::string> measure(const Model& model);

  bool was_lossy() const { return was_lossy_; }
  /// Adds the figures to the report's `verification`.
  void report(Value& verification, bool keeps_interface) const;
  std::vector<std::string> warnings() const;

 private:
  /// A run of lossy steps, and the steps between them, that has yet to be measured.
  struct Stretch {
    Model reference;
    std::string passes;
    LossHints hints{};
  };

  const VerifySettings& settings_;
  const RunOptions& options_;
  std::optional<Stretch> stretch_;
  std::optional<Loss> loss_;
  bool was_lossy_ = false;
};

}  // namespace tflpipe
