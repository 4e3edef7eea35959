#include "verify/metrics/score.h"

#include <fmt/core.h>

#include <algorithm>

namespace tflpipe::metrics {
namespace {

// A classifier is judged by its answers. Softmax makes much of small errors: MobileNet V1 keeps its accuracy at 12 dB.
constexpr double most_confidence_lost = 0.1;
// Scores that are ranked must still resemble the original's, since apps put thresholds on them.
constexpr double least_ranked_sqnr_db = 6;
constexpr double least_sound_share = 0.9;

std::optional<std::string> ruin_of(const PartScore& part, double margin_db) {
  const double least = part.role == Role::Values ? default_floor_db : least_ranked_sqnr_db;
  if (part.sqnr_db < least + margin_db && part.bears_on_task()) {
    return fmt::format("{} reaches {:.1f} dB of signal over noise, and needs {:g}", part.name, part.sqnr_db, least);
  }
  if (part.classes && 1 - part.classes->confidence_kept() > most_confidence_lost / std::pow(10, margin_db / 20)) {
    return fmt::format("{} keeps its top class {:.1f}% of the time, which costs about {:.0f}% of its right answers",
                       part.name, 100 * part.classes->agreement(), 100 * (1 - part.classes->confidence_kept()));
  }
  return std::nullopt;
}

std::string value_text(const TaskScore& score, double value) {
  return score.in_decibels ? fmt::format("{:.1f} dB", value) : fmt::format("{:.1f}%", 100 * value);
}

/// A share that is counted on a few samples is coarse, so each decibel of margin halves the loss that is allowed.
bool reaches(const TaskScore& score, double floor, double margin_db) {
  constexpr double rounding = 1e-12;
  const double least = score.in_decibels ? floor + margin_db : 1 - ((1 - floor) / std::exp2(std::max(margin_db, 0.0)));
  return score.value && *score.value >= (margin_db == -HUGE_VAL ? margin_db : least - rounding);
}

}  // namespace

std::string to_string(const TaskScore& score) {
  return fmt::format("{} {}{}", score.metric, score.value ? value_text(score, *score.value) : "unknown",
                     score.detail.empty() ? "" : " (" + score.detail + ")");
}

Value to_value(const TaskScore& score) {
  return Value::Map{{"metric", score.metric},
                    {"score", score.value ? Value(*score.value) : Value()},
                    {"unit", score.in_decibels ? "dB" : "share"},
                    {"text", to_string(score)}};
}

const PartScore* Score::worst() const {
  const auto found = std::ranges::min_element(
      parts, {}, [](const PartScore& part) { return std::pair(part.role == Role::Negligible, part.sqnr_db); });
  return found == parts.end() ? nullptr : &*found;
}

double Score::task_sqnr_db() const {
  // An output may hardly vary on these samples, and is then judged by its size after all.
  constexpr double most_discount_db = 25;
  // Several anchors see each object, and one is enough: YOLOX finds 98% of its boxes again at 12 dB.
  constexpr double detection_allowance_db = 5;
  // Values far from zero are positions, whose error counts in pixels: face landmarks keep 92% at 21 dB, and 96% at 24.
  constexpr double position_offset_db = 10;
  constexpr double position_demand_db = 4;
  double least = most_decibels;
  for (const PartScore& part : parts) {
    if (!part.bears_on_task()) continue;
    const bool are_positions = part.role == Role::Values && part.sqnr_db > part.variation_db + position_offset_db;
    const double varying_db = part.variation_db - (are_positions ? position_demand_db : 0);
    const double allowance_db = part.role == Role::Detections ? detection_allowance_db : 0;
    least = std::min(least, std::max(varying_db, part.sqnr_db - most_discount_db) + allowance_db);
  }
  return least;
}

const ClassTally* Score::classes() const {
  for (const PartScore& part : parts) {
    if (part.classes) return &*part.classes;
  }
  return nullptr;
}

std::string to_string(const Score& score) {
  std::string text = fmt::format("{:.1f} dB", score.sqnr_db());
  const ClassTally* classes = score.classes();
  if (score.task) return to_string(*score.task) + ", " + text;
  if (classes == nullptr) return text;
  text += fmt::format(", top-1 agreement {:.1f}%", 100 * classes->agreement());
  if (const auto accuracy = classes->accuracy()) text += fmt::format(", accuracy {:.1f}%", 100 * *accuracy);
  return text;
}

std::optional<std::string> missed_floor(const Score& score, const Floor& floor, double margin_db) {
  if (floor.sqnr_db && score.worst() != nullptr && score.sqnr_db() < *floor.sqnr_db + margin_db) {
    return fmt::format("{} reaches {:.1f} dB, but min_sqnr_db is {:g}", score.worst()->name, score.sqnr_db(),
                       *floor.sqnr_db);
  }
  if (floor.score && score.task && !reaches(*score.task, *floor.score, margin_db))
    return fmt::format("{}, but min_score is {}", to_string(*score.task), value_text(*score.task, *floor.score));
  const ClassTally* classes = score.classes();
  const double agreement = classes != nullptr ? classes->agreement() : 0;
  const double accuracy = classes != nullptr ? classes->accuracy().value_or(0) : 0;
  if (floor.agreement && agreement < *floor.agreement)
    return fmt::format("top-1 agreement is {:.4g}, but min_top1_agreement is {:g}", agreement, *floor.agreement);
  if (floor.accuracy && accuracy < *floor.accuracy)
    return fmt::format("accuracy is {:.4g}, but min_accuracy is {:g}", accuracy, *floor.accuracy);
  return std::nullopt;
}

std::optional<std::string> ruin(const Score& score, const Floor& floor, double margin_db) {
  if (floor.sqnr_db) return std::nullopt;
  std::vector<PartScore> parts = score.parts;
  if (floor.names_classes()) std::erase_if(parts, [](const PartScore& part) { return part.classes.has_value(); });
  // Decibels only stand in for the task, so they cannot condemn a model that is seen to do it.
  const bool does_task = score.task && !score.task->in_decibels && reaches(*score.task, least_sound_share, margin_db);
  if (floor.score || does_task) std::erase_if(parts, [](const PartScore& part) { return part.is_read_by_task; });
  std::ranges::stable_sort(parts, {}, &PartScore::sqnr_db);
  for (const PartScore& part : parts) {
    if (auto finding = ruin_of(part, margin_db)) return finding;
  }
  return std::nullopt;
}

}  // namespace tflpipe::metrics
