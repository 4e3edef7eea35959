#pragma once

#include "accuracy/trial.h"
#include "scheme.h"
#include "settings.h"

namespace tflpipe::quantizer {

/// Finds few layers to keep in 16 bits or float so that the model reaches an accuracy floor.
class FloorSearch {
 public:
  /// The floor must hold on each of `trials`. Throws UsageError if they cannot measure what it asks for.
  FloorSearch(const Model& source, const Scheme& scheme, const Floor& floor, std::vector<Trial> trials,
              PassContext& context);

  /// The layers to quantise. Throws CheckError, with what was reached, if the floor is out of reach.
  Plan run(const std::map<OpId, double>& sensitivities) const;

 private:
  Score measure(const Plan& layers, const Trial& trial) const;
  bool reaches(const Plan& layers, double margin_db) const;
  /// The first `count` of `ranked` at the widest type allowed.
  Plan widened(const std::vector<OpId>& ranked, std::size_t count) const;
  Plan narrowed(Plan layers, std::vector<OpId> wide, double margin_db) const;
  [[noreturn]] void fail(const Plan& best) const;

  const Model& source_;
  const Scheme& scheme_;
  Floor floor_;
  std::vector<Trial> trials_;
  PassContext& context_;
};

}  // namespace tflpipe::quantizer
