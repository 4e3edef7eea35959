#pragma once

#include "methods.h"

namespace tflpipe::quantizer {

/// The measurements on the user's data.
class Assessment {
 public:
  /// Keeps references to all that it is given. Throws UsageError if the data cannot measure the user's floor.
  Assessment(PassContext& context, const Settings& settings, const Calibration& calibration,
             const PreparedModel& prepared, const Scheme& scheme);

  /// The layers to quantise so that the floor holds. Throws CheckError if the user's own is out of reach. If the
  /// default one is, all layers stay quantised, and the runner decides on the samples that `offer_to_runner` gives it.
  Plan reach_floor();
  /// `smaller` if it does its task about as well as `larger`, or well enough; else `larger`.
  Model smaller_if_as_good(Model smaller, Model larger);
  /// `quantized` is the model that the calls above have chosen.
  void report(const Model& quantized, const Plan& plan);
  void offer_to_runner() const;

 private:
  /// Integer inputs and outputs round too, even where the layer beside them is in float.
  Model as_called(Model model) const;
  metrics::Score measure(const Model& model) const;
  std::size_t affordable(double work, std::size_t fewest, std::size_t most) const;
  std::string advice() const;

  PassContext& context_;
  const Settings& settings_;
  const Calibration& calibration_;
  const Model& source_;
  const Statistics& statistics_;
  const Scheme& scheme_;
  Trial test_;
  /// Of the chosen model on `test_`, if choosing it has measured that.
  std::optional<metrics::Score> score_;
  /// The calibration samples show a ruin that the held-out ones may miss.
  bool fails_on_calibration_ = false;
};

/// With no data: the layers to quantise so that the model is not ruined on seeded inputs, or all if that cannot be had.
/// Noise may cost a sound model some bytes in this way, but never fails it.
Plan reach_floor_on_noise(PassContext& context, const Settings& settings, const Model& source, const Scheme& scheme);

}  // namespace tflpipe::quantizer
