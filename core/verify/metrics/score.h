#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tflpipe/value.h"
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
  /// The named task's score speaks for it.
  bool is_read_by_task = false;

  bool bears_on_task() const { return role != Role::AllAnchors && role != Role::Negligible; }
};

class Task;

/// How much of its task a model has kept.
struct TaskScore {
  /// Such as `mask IoU`.
  std::string metric;
  /// A share from 0 to 1, or decibels. Nothing if the samples gave nothing to count; `detail` then says so.
  std::optional<double> value{};
  std::string detail{};
  bool in_decibels = false;
};

/// Such as `landmarks in place 98.8% (mean error 0.61)`.
std::string to_string(const TaskScore& score);
/// As the report has it.
Value to_value(const TaskScore& score);

inline bool is_real(const TensorType& type) { return is_float(type.dtype) || type.is_quantized(); }
inline bool holds_numbers(DType dtype) { return is_float(dtype) || is_integer(dtype) || dtype == DType::Bool; }

/// The real values of a main graph's outputs, as float32. One that holds no numbers is absent.
using Outputs = std::vector<Array>;

/// What the original and a changed model give for one sample, each making its own choices.
struct Answers {
  Outputs expected{};
  Outputs actual{};
  std::optional<std::int64_t> label{};
};

/// A sample on which a model has done badly.
struct WorstSample {
  std::size_t index = 0;
  std::vector<Array> inputs{};
  Answers answers{};
  /// The position of the output that the task reads, or else that has fared worst.
  std::size_t output = 0;
  bool holds_classes = false;
  double sqnr_db = most_decibels;
  std::optional<TaskScore> task{};
};

/// How close a model comes to the original.
struct Score {
  std::size_t samples = 0;
  std::vector<PartScore> parts{};
  /// The outputs that held no finite value in the original, so that nothing is known of them.
  std::vector<std::string> blind{};
  /// If a task is named.
  std::optional<TaskScore> task{};
  /// As many as were asked for, worst first.
  std::vector<WorstSample> worst_samples{};

  /// The part with the lowest ratio; null if there is none.
  const PartScore* worst() const;
  double sqnr_db() const { return worst() != nullptr ? worst()->sqnr_db : most_decibels; }
  /// The worst part's ratio as a task feels it. Landmarks near the middle of a picture have 30 dB even if they never
  /// move, so only what varies counts as signal.
  double task_sqnr_db() const;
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
  /// For `TaskScore::value`.
  std::optional<double> score{};

  bool is_set() const { return sqnr_db || score || names_classes(); }
  bool names_classes() const { return agreement || accuracy; }
};

/// Where the score is below a floor that the user has set, in words; nothing if it holds with `margin_db` to spare.
std::optional<std::string> missed_floor(const Score& score, const Floor& floor, double margin_db = 0);
/// The same for the default floor.
std::optional<std::string> ruin(const Score& score, const Floor& floor, double margin_db = 0);

}  // namespace tflpipe::metrics
