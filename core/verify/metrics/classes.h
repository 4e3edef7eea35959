#pragma once

#include <cstdint>
#include <optional>

#include "tflpipe/array.h"

namespace tflpipe::metrics {

/// What the numbers along an output's last axis say of the classes.
enum class ClassScores : std::uint8_t { Logits, Probabilities, ClassNumbers };

/// How often two classifiers give the same answer, and the right one.
class ClassTally {
 public:
  /// Both are float32. A lone score is a yes or a no.
  void add(ClassScores scores, const Array& expected, const Array& actual, std::optional<std::int64_t> label);
  ClassTally& operator+=(const ClassTally& other);

  std::int64_t rows() const { return rows_; }
  double agreement() const { return static_cast<double>(agreed_) / static_cast<double>(rows_); }
  /// The probability that the original gives to the new answers, as a share of what it gives to its own. Were those
  /// probabilities true, this would be the share of its accuracy that is kept: a swap of two classes that were nearly
  /// level costs little.
  double confidence_kept() const { return kept_ / offered_; }
  /// Nothing without labels.
  std::optional<double> accuracy() const { return share(right_); }
  std::optional<double> original_accuracy() const { return share(originally_right_); }

 private:
  std::optional<double> share(std::int64_t hits) const;

  std::int64_t rows_ = 0;
  std::int64_t agreed_ = 0;
  std::int64_t labelled_ = 0;
  std::int64_t right_ = 0;
  std::int64_t originally_right_ = 0;
  double kept_ = 0;
  double offered_ = 0;
};

}  // namespace tflpipe::metrics
