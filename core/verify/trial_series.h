#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "verify/user_inputs.h"

namespace tflpipe {

/// The calls on which steps are checked. Every graph is called on each of the user's samples, or else on seeded inputs:
/// twice, or three times in a row if the model has state. It is also called at a second size if it can run at one.
///
/// A few trials that fit in `memory` together are held from step to step. Otherwise each step runs the model again for
/// each trial in turn, and keeps only the tensors that it compares.
class TrialSeries {
 public:
  /// Returns whether to go on.
  using Visit = std::function<bool(Trial)>;

  TrialSeries(const VerifySettings& settings, const RunOptions& options) : settings_(settings), options_(options) {}

  /// Visits the trials of the model before a step, in order. Throws OutOfRoom if not even one fits.
  void for_each(const Promises& promises, const Visit& visit);
  bool is_held() const { return !held_.empty(); }
  /// Goes on to the model after a step. `carried` are its trials; none if they must be recorded afresh.
  void advance(const Promises& promises, std::vector<Trial> carried);
  void release() { held_.clear(); }
  /// How many different inputs the latest step was tried on.
  std::size_t samples() const { return samples_; }

 private:
  std::size_t call_count(const Model& model) const;
  void try_to_hold(const Model& model);
  /// Holding them all, trials share the memory; with `kept`, each has it to itself.
  void record(const Model& model, const TensorFilter& kept, const Visit& visit);

  const VerifySettings& settings_;
  const RunOptions& options_;
  std::optional<UserInputs> data_;
  std::vector<Trial> held_;
  bool is_too_large_to_hold_ = false;
  std::size_t samples_ = 0;
};

}  // namespace tflpipe
