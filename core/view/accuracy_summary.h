#pragma once

// What a report's verification says of the product, worded once for the terminal and both pages.

#include <string>
#include <vector>

#include "tflpipe/value.h"

namespace tflpipe::view {

struct AccuracySummary {
  struct Figure {
    std::string value;
    std::string label;
  };

  /// The verification's, or `unchanged` where there was nothing to verify.
  std::string status;
  /// After a lossy step these are of the product's outputs, never of the exact steps before it.
  std::vector<Figure> figures{};
  /// The main figures in a few words, such as `33.1 dB, with the same top class on 98.0%`.
  std::string brief{};
  /// What they were measured on, such as `on 3 random inputs`.
  std::string basis{};
  /// By the caller's own metric, such as `mAP 0.41 (was 0.42)`.
  std::string own_score{};
  /// What the user asked for, such as `30 dB`.
  std::string floor{};
  /// How the exported files fared, such as `the .c file agrees with the model`.
  std::string exports{};
  /// Why there are no figures, or what they leave out.
  std::string reason{};
};

AccuracySummary accuracy_in(const Value& report);
/// All but the status, in one line.
std::string findings_text(const AccuracySummary& summary);
/// With the status.
std::string to_string(const AccuracySummary& summary);

/// Whether a note of this step only gives a figure that the summary has, measured earlier and on fewer samples.
bool restates_accuracy(const std::string& note, const Value& step, const Value& report);

}  // namespace tflpipe::view
