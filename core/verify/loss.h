#pragma once

// What lossy steps have cost, measured at the outputs.

#include <string>
#include <vector>

#include "verify/claims.h"
#include "verify/metrics/yardstick.h"
#include "verify/verify_settings.h"

namespace tflpipe {

/// What the lossy passes have said of how to measure them.
struct LossHints {
  /// In the types of the reference.
  PassClaims::SampleOffer samples{};
  std::vector<metrics::Feedback> fed_back{};
  decltype(metrics::Calling::conversions) conversions{};
  bool has_own_floor = false;
};

struct Loss {
  metrics::Score score{};
  /// Measured on seeded noise, which says little about real inputs.
  bool on_noise = false;
  bool is_closed_loop = false;
  /// What these figures do not cover.
  std::vector<std::string> gaps{};
  /// For the report.
  Value::List worst_samples{};
};

/// Runs both models on the pipeline's data, else on the offered samples, else on noise. Throws ModelError if either
/// cannot be evaluated, or no output has a finite value.
Loss measure_loss(const Model& reference, const Model& model, const VerifySettings& settings, const LossHints& hints,
                  const RunOptions& options);

/// Throws CheckError if the loss misses one of the settings' gates or, on data, the default floor.
void check_gates(const Loss& loss, const VerifySettings& settings, const LossHints& hints);

}  // namespace tflpipe
