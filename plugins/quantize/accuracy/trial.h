#pragma once

#include <optional>
#include <vector>

#include "calibration/dataset.h"

namespace tflpipe::quantizer {

/// Sums from which a signal-to-noise ratio follows.
struct Energy {
  double signal = 0;
  double noise = 0;

  /// Compares real values. A result of another size, or NaN in place of a number, is all noise.
  static Energy between(const Array& expected, const Array& actual);
  Energy& operator+=(Energy other);
  /// Within 200 dB either way, so that it is always a number.
  double decibels() const;
};

/// How close a model comes to the original.
struct Score {
  /// Of the worst output.
  double sqnr_db = 0;
  /// The share of samples for which the first output has its maximum where the original has; and at the label.
  std::optional<double> agreement{};
  std::optional<double> accuracy{};
};

/// Such as `41.2 dB, top-1 agreement 99.5%`.
std::string to_string(const Score& score);

/// Samples and the original model's outputs for them, in memory, against which other models are measured.
class Trial {
 public:
  /// Takes at most `count` samples, and fewer if they are large.
  Trial(const Model& original, const Dataset& dataset, std::size_t count, int jobs);

  std::size_t size() const { return samples_.size(); }
  const Sample& sample(std::size_t index) const { return samples_[index]; }
  Trial first(std::size_t count) const;
  /// `model` has the inputs and outputs of the original.
  Score measure(const Model& model, int jobs) const;
  /// Nothing if the samples have no labels.
  std::optional<double> original_accuracy() const;

 private:
  std::vector<Sample> samples_;
  std::vector<std::vector<Array>> outputs_;
};

}  // namespace tflpipe::quantizer
