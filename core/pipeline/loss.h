#pragma once

// What lossy steps have cost, measured at the outputs.

#include <optional>
#include <string>
#include <vector>

#include "pipeline/step_state.h"
#include "pipeline/verify_settings.h"

namespace tflpipe {

struct Loss {
  std::size_t samples = 0;
  /// Measured on seeded noise, which says little about real inputs.
  bool on_noise = false;
  /// Of the worst output, over all samples; infinite if nothing changed.
  double sqnr_db = 0;
  std::string worst_output{};
  /// For models whose first output has classes along its last axis.
  std::optional<double> top1_agreement{};
  std::optional<double> accuracy{};
  std::optional<double> reference_accuracy{};
  /// What these figures do not cover.
  std::vector<std::string> gaps{};
};

/// Runs both models on the pipeline's data, else on the offered samples, else on noise. Their inputs and outputs
/// correspond by position, and may differ in type. Throws ModelError if either cannot be evaluated, or no output has a
/// finite value.
Loss measure_loss(const Model& reference, const Model& model, const VerifySettings& settings,
                  const PassClaims::SampleOffer& offer, const RunOptions& options);

/// Throws CheckError for the first of the settings' gates that the loss does not pass.
void check_gates(const Loss& loss, const VerifySettings& settings);

}  // namespace tflpipe
