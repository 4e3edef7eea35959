#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tflpipe/error.h"
#include "verify/loss_meter.h"
#include "verify/product_verifier.h"
#include "verify/step_check.h"

namespace tflpipe {

/// The verification of one run, step by step. Each check throws CheckError if it fails.
class Verifier {
 public:
  Verifier(const VerifySettings& settings, const RunOptions& options)
      : settings_(settings), options_(options), trials_(settings, options), loss_(settings, options) {}

  /// A step that is wrong throws Counterexample.
  /// Unless the pipeline accepts `partial`, a step with gaps fails. If it `can_be_undone`, the gaps are returned
  /// instead, and the next step to be checked must start from the same model.
  std::vector<Gap> check(const std::string& pass, const ModelChange& change, const PassClaims& claims,
                         bool can_be_undone);
  void check_product(const ProductCheck& check, PassContext& context) {
    noting_failure([&] { products_.check(check, context); });
  }
  /// Entries for the report's `left_out`.
  void note_left_out(const Value::List& omissions);
  /// Reads the written file back, measures what lossy steps cost, applies the gates, and asks LiteRT if that was
  /// chosen.
  void finish(const Bytes& original, const Model& model, const Bytes& written);

  /// The report's `verification`.
  Value report(bool run_failed) const;
  std::vector<std::string> warnings() const { return loss_.warnings(); }

 private:
  StepResult check_step(const std::string& pass, const Promises& promises);
  void check_result(const Bytes& original, const Model& model, const Bytes& written);
  /// Runs a check, and remembers if it fails.
  void noting_failure(const std::function<void()>& check);
  StepResult check_values(const Promises& promises);
  /// Throws CheckError unless the pipeline accepts gaps.
  void accept_gaps(const std::vector<std::string>& gaps);
  void measure(const Model& model);
  void ask_litert(const Bytes& original, const Model& model, const Bytes& written);
  std::string status() const;

  const VerifySettings& settings_;
  const RunOptions& options_;
  TrialSeries trials_;
  LossMeter loss_;
  ProductVerifier products_{settings_, options_};
  std::vector<std::string> gaps_;
  Value::List left_out_;
  std::size_t tensors_compared_ = 0;
  hunt::Record hunted_;
  double max_error_ = 0;
  std::size_t samples_ = 0;
  bool keeps_interface_ = true;
  std::string litert_;
  Value metric_;
  std::optional<std::string> failure_;
};

}  // namespace tflpipe
