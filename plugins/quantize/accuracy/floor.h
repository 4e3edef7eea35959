#pragma once

#include "accuracy/trial.h"
#include "scheme.h"
#include "settings.h"

namespace tflpipe::quantizer {

/// Finds few layers to keep in 16 bits or float so that the model reaches the user's floor, or else the default one.
class FloorSearch {
 public:
  /// The floor must hold on each of `trials`.
  FloorSearch(const Model& source, const Scheme& scheme, const Settings& settings, std::vector<Trial> trials,
              PassContext& context);

  /// Whether the floor holds with every layer quantised, and with some to spare.
  bool is_needless() const;
  /// The layers to quantise; nothing if the floor is out of reach.
  std::optional<Plan> run(const std::map<OpId, double>& sensitivities) const;
  /// What the narrowest and the widest choice reach.
  std::string what_was_reached(const std::map<OpId, double>& sensitivities) const;

 private:
  /// A search stops at the first choice that passes, and so would fit the luck of its samples. It aims higher.
  struct Margins {
    double users_db = 0;
    double default_db = 0;
  };

  double users_margin_db() const;
  bool reaches(const Plan& layers, Margins margins) const;
  /// The layers that may be widened, the most sensitive first.
  std::vector<OpId> ranked(const std::map<OpId, double>& sensitivities) const;
  /// With these layers at the widest type allowed.
  Plan widened(std::span<const OpId> wide) const;
  Plan narrowed(Plan layers, std::span<const OpId> wide, Margins margins) const;

  const Model& source_;
  const Scheme& scheme_;
  metrics::Floor floor_;
  bool allows_float_;
  std::vector<Trial> trials_;
  PassContext& context_;
};

}  // namespace tflpipe::quantizer
