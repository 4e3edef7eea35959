#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verify/metrics/classes.h"
#include "verify/metrics/energy.h"

namespace tflpipe::metrics {

/// What a part is to the app, which decides how it is judged.
enum class Role : std::uint8_t {
  Values,
  Classes,
  /// A detector's head, weighted by its scores.
  Detections,
  /// The same head as it is. It counts for the figure and a user's floor, but not for the task.
  AllAnchors,
  /// See `Part::is_negligible`.
  Negligible,
};

/// How one output, or one part of it, has fared.
struct PartScore {
  /// Such as `the output tensor 'y' (from tensor 'scores')`.
  std::string name;
  double sqnr_db = 0;
  /// The same for how the values vary from sample to sample. A classifier has `sqnr_db` here too.
  double variation_db = 0;
  Role role = Role::Values;
  std::optional<ClassTally> classes{};

  bool bears_on_task() const { return role != Role::AllAnchors && role != Role::Negligible; }
};

/// How close a model comes to the original.
struct Score {
  std::size_t samples = 0;
  std::vector<PartScore> parts{};
  /// The outputs that held no finite value in the original, so that nothing is known of them.
  std::vector<std::string> blind{};

  /// The part with the lowest ratio; null if there is none.
  const PartScore* worst() const;
  double sqnr_db() const { return worst() != nullptr ? worst()->sqnr_db : most_decibels; }
  /// The worst part's ratio as a task feels it. Landmarks near the middle of a picture have 30 dB even if they never
  /// move, so only what varies counts as signal.
  double telling_db() const;
  /// Of the first output that holds classes; null if none does.
  const ClassTally* classes() const;
};

/// Such as `41.2 dB, top-1 agreement 99.5%`.
std::string to_string(const Score& score);

/// An error of 18% of the signal.
inline constexpr double default_floor_db = 15;

/// The least that the user accepts. What it leaves unsaid is held to the default floor, below which a model is ruined.
struct Floor {
  std::optional<double> sqnr_db{};
  std::optional<double> agreement{};
  std::optional<double> accuracy{};

  bool is_set() const { return sqnr_db || names_classes(); }
  bool names_classes() const { return agreement || accuracy; }
};

/// Where the score is below a floor that the user has set, in words; nothing if it holds with `margin_db` to spare.
std::optional<std::string> missed_floor(const Score& score, const Floor& floor, double margin_db = 0);
/// The same for the default floor.
std::optional<std::string> ruin(const Score& score, const Floor& floor, double margin_db = 0);

}  // namespace tflpipe::metrics
