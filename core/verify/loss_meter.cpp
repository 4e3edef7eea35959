#include "verify/loss_meter.h"

#include <fmt/core.h>

#include <algorithm>

#include "tflpipe/error.h"

namespace tflpipe {
namespace {

std::vector<TensorType> input_types(const Model& model) {
  std::vector<TensorType> types;
  for (const Tensor input : model.main().inputs()) types.push_back(input.type());
  return types;
}

/// An earlier lossy step may have changed the types of the inputs.
PassClaims::SampleOffer in_types_of(const Model& reference, const Model& offerer, PassClaims::SampleOffer offer) {
  offer.sample = [from = input_types(offerer), to = input_types(reference), read = offer.sample](std::size_t index) {
    std::vector<Array> inputs = read(index);
    for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = metrics::recoded(inputs[i], from.at(i), to.at(i));
    return inputs;
  };
  return offer;
}

/// Follows each input through the replacements that the pass has told of.
void add_conversions(LossHints& hints, const Model& reference, const Model& before, const PassClaims& claims) {
  const std::vector<Tensor> inputs = before.main().inputs();
  const std::vector<TensorType> first_types = input_types(reference);
  for (std::size_t index = 0; index < std::min(inputs.size(), first_types.size()); ++index) {
    int id = inputs[index].id();
    for (const PassClaims::Relation& relation : claims.relations) {
      if (relation.original_graph != before.main().id() || relation.original != id) continue;
      std::function<Array(const Array&)>& convert = hints.conversions[index];
      convert = [earlier = convert, from = first_types[index], to = inputs[index].type(), next = relation.convert](
                    const Array& value) { return next(earlier ? earlier(value) : metrics::recoded(value, from, to)); };
      id = relation.replacement.id();
    }
  }
}

}  // namespace

void LossMeter::add_step(const std::string& pass, const Model& before, const PassClaims& claims) {
  was_lossy_ = true;
  if (!stretch_) stretch_ = {before, pass};
  else if (stretch_->passes != pass) stretch_->passes += " and " + pass;
  LossHints& hints = stretch_->hints;
  if (hints.samples.count == 0) hints.samples = in_types_of(stretch_->reference, before, claims.samples);
  if (hints.fed_back.empty()) {
    for (const auto& [output, input] : claims.fed_back) {
      if (output >= before.main().outputs().size() || input >= before.main().inputs().size())
        throw Error(fmt::format("the pass {} feeds back an output or to an input that the model lacks", pass));
      hints.fed_back.push_back({output, input});
    }
  }
  hints.has_own_floor = hints.has_own_floor || claims.has_own_floor;
  add_conversions(hints, stretch_->reference, before, claims);
}

void LossMeter::add_reference(Model reference) { stretch_ = {std::move(reference), "the last pass"}; }

std::vector<std::string> LossMeter::measure(const Model& model) {
  if (!stretch_) return {};
  const Stretch stretch = std::move(*stretch_);
  stretch_.reset();
  std::vector<std::string> gaps;
  try {
    const Loss loss = measure_loss(stretch.reference, model, settings_, stretch.hints, options_);
    if (!loss_ || loss.score.sqnr_db() <= loss_->score.sqnr_db()) loss_ = loss;
    for (const std::string& gap : loss.gaps) gaps.push_back(fmt::format("after {}, {}", stretch.passes, gap));
    check_gates(loss, settings_, stretch.hints);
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
  const metrics::Score& score = loss_->score;
  verification.set("samples", score.samples);
  verification.set("measured_on", loss_->on_noise ? "noise" : "data");
  if (loss_->is_closed_loop) verification.set("closed_loop", true);
  if (score.sqnr_db() < metrics::most_decibels) {
    verification.set("sqnr_db", score.sqnr_db());
    Value::List parts;
    for (const metrics::PartScore& part : score.parts)
      parts.emplace_back(Value::Map{{"name", part.name}, {"sqnr_db", part.sqnr_db}});
    verification.set("parts", parts);
  }
  if (score.task) verification.set("task", to_value(*score.task));
  if (!loss_->worst_samples.empty()) verification.set("worst_samples", loss_->worst_samples);
  const metrics::ClassTally* classes = score.classes();
  if (classes == nullptr) return;
  // After a change of interface that lost nothing, the model was its own reference.
  if (was_lossy_ || keeps_interface) verification.set("top1_agreement", classes->agreement());
  if (const auto accuracy = classes->accuracy()) verification.set("accuracy", *accuracy);
  if (const auto accuracy = classes->original_accuracy()) verification.set("accuracy_before", *accuracy);
}

std::vector<std::string> LossMeter::warnings() const {
  const auto doubt = loss_ && loss_->on_noise && !settings_.has_gate() ? metrics::ruin(loss_->score, {}) : std::nullopt;
  if (!doubt) return {};
  return {fmt::format("on random inputs, which say little of real ones, {}; measure it with --set verify.data=SAMPLES",
                      *doubt)};
}

}  // namespace tflpipe
