#include "pipeline/loss_meter.h"

#include <fmt/core.h>

#include <cmath>

#include "tflpipe/error.h"

namespace tflpipe {
namespace {

constexpr double alarming_sqnr_db = 15;

}  // namespace

void LossMeter::add_step(const std::string& pass, const Model& before, const PassClaims& claims) {
  was_lossy_ = true;
  if (!stretch_) stretch_ = {before, pass, claims.samples};
  else if (stretch_->passes != pass) stretch_->passes += " and " + pass;
}

void LossMeter::add_reference(Model reference) { stretch_ = {std::move(reference), "the last pass", {}}; }

std::vector<std::string> LossMeter::measure(const Model& model) {
  if (!stretch_) return {};
  const Stretch stretch = std::move(*stretch_);
  stretch_.reset();
  std::vector<std::string> gaps;
  try {
    const Loss loss = measure_loss(stretch.reference, model, settings_, stretch.samples, options_);
    if (!loss_ || loss.sqnr_db <= loss_->sqnr_db) loss_ = loss;
    for (const std::string& gap : loss.gaps) gaps.push_back(fmt::format("after {}, {}", stretch.passes, gap));
    check_gates(loss, settings_);
  } catch (const CheckError& error) {
    throw CheckError(fmt::format("verification failed after {}: {}", stretch.passes, error.what()));
  } catch (const ModelError& error) {
    const std::string gap = fmt::format("the loss of {} cannot be measured: {}", stretch.passes, error.what());
    if (settings_.has_gate()) throw CheckError("the gates cannot be applied, since " + gap);
    gaps.push_back(gap);
  }
  return gaps;
}

void LossMeter::report(Value& verification, bool keeps_interface) const {
  if (!loss_) return;
  verification.set("samples", loss_->samples);
  verification.set("measured_on", loss_->on_noise ? "noise" : "data");
  if (std::isfinite(loss_->sqnr_db)) verification.set("sqnr_db", loss_->sqnr_db);
  // After a change of interface that lost nothing, the model was its own reference.
  if (loss_->top1_agreement && (was_lossy_ || keeps_interface))
    verification.set("top1_agreement", *loss_->top1_agreement);
  if (loss_->accuracy) verification.set("accuracy", *loss_->accuracy);
  if (loss_->reference_accuracy) verification.set("accuracy_before", *loss_->reference_accuracy);
}

std::vector<std::string> LossMeter::warnings() const {
  if (!loss_ || loss_->sqnr_db >= alarming_sqnr_db || settings_.has_gate()) return {};
  const std::string finding =
      fmt::format("the output {} has only {:.1f} dB of signal over noise", loss_->worst_output, loss_->sqnr_db);
  if (!loss_->on_noise) return {"THE MODEL MAY BE RUINED: " + finding};
  return {finding + " on seeded inputs, which say little of real ones; measure it with --set verify.data=SAMPLES"};
}

}  // namespace tflpipe
