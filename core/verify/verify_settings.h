#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tflpipe/option.h"
#include "tflpipe/samples.h"

namespace tflpipe {

/// The least verdict with which a run succeeds, in the order of the option's words.
enum class Require : std::uint8_t { Passed, Measured, Partial };

/// A pipeline's `verify:` block.
struct VerifySettings {
  std::optional<Path> data;
  PictureScaling scaling;
  /// `OUTPUT=INPUT` pairs.
  std::vector<std::string> state;
  std::optional<std::int64_t> samples;
  bool hunt = true;
  ByteSize memory;
  double tolerance = 0;
  std::int64_t tolerance_steps = 0;
  std::optional<double> min_sqnr_db;
  std::optional<double> min_top1_agreement;
  std::optional<double> min_accuracy;
  /// The words of a task, and the floor on its score.
  std::vector<std::string> task;
  std::optional<double> min_score;
  std::optional<std::int64_t> worst_samples;
  Require require = Require::Measured;

  static std::vector<OptionSpec> options();
  /// From a checked value for each of `options()`.
  static VerifySettings from(const Value& values);
  static VerifySettings defaults();

  bool has_gate() const { return min_sqnr_db || min_top1_agreement || min_accuracy || min_score; }
};

}  // namespace tflpipe
