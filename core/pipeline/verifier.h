#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pipeline/loss_meter.h"
#include "pipeline/step_check.h"
#include "tflpipe/error.h"

namespace tflpipe {

/// The verification of one run, step by step. Each check throws CheckError if it fails.
class Verifier {
 public:
  Verifier(const VerifySettings& settings, const RunOptions& options)
      : settings_(settings), options_(options), loss_(settings, options) {}

  void check(const std::string& pass, const ModelChange& change, const PassClaims& claims);
  /// Reads the written file back, measures what lossy steps cost, applies the gates, and asks LiteRT if that was
  /// chosen.
  void finish(const Bytes& original, const Model& model, const Bytes& written);

  /// The report's `verification`.
  Value report(bool run_failed) const;
  std::vector<std::string> warnings() const { return loss_.warnings(); }

 private:
  void check_step(const std::string& pass, const ModelChange& change, const PassClaims& claims);
  void check_result(const Bytes& original, const Model& model, const Bytes& written);
  /// Runs a check, and remembers if it fails.
  void noting_failure(const std::function<void()>& check);
  void check_values(const std::string& pass, const ModelChange& change, const PassClaims& claims);
  void measure(const Model& model);
  void ask_litert(const Bytes& original, const Model& model, const Bytes& written);
  std::string status() const;

  const VerifySettings& settings_;
  const RunOptions& options_;
  std::vector<Trial> trials_;
  LossMeter loss_;
  StepFindings findings_;
  std::size_t samples_ = 0;
  bool keeps_interface_ = true;
  std::string litert_;
  std::optional<std::string> failure_;
};

}  // namespace tflpipe
