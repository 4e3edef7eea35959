#include "accuracy/floor.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "verify/own_metric.h"

namespace tflpipe::quantizer {
namespace {

// The margins are rules of thumb, in which 1 dB is a quarter more noise power and 3 dB twice as much.
constexpr double margin_for_luck_db = 1;
// Frames that follow each other are alike, so a stream is a smaller sample than it seems.
constexpr double margin_for_streams_db = 3;
// The default floor is the edge of ruin. A model that comes this close to it is mended, and then taken well clear.
constexpr double too_close_db = 2;
constexpr double well_clear_db = 5;
// Where the task's goal is out of reach, the search settles for twice the noise of the widest choice.
constexpr double settling_db = 3;
// The same for a named task: what needs no widening, what the search then aims at, and what it settles for.
constexpr double enough_share = 0.95;
constexpr double aimed_share = 0.975;
constexpr double settling_share = 0.025;
constexpr std::size_t most_taken_back = 16;

double task_share_of(const metrics::Score& score) {
  return score.task && !score.task->in_decibels ? score.task->value.value_or(1) : 1;
}

}  // namespace

FloorSearch::FloorSearch(const Model& source, const Scheme& scheme, const Settings& settings, std::vector<Trial> trials,
                         PassContext& context)
    : source_(source),
      scheme_(scheme),
      settings_(settings),
      trials_(std::move(trials)),
      context_(context),
      enough_{trials_.front().is_closed_loop() ? margin_for_streams_db : margin_for_luck_db, too_close_db} {
  // Whoever asks for four bits or a size has chosen to pay for it.
  const bool keeps_task =
      settings.calibration && !settings.floor.is_set() && settings.weight_type != DType::Int4 && !settings.size;
  if (!keeps_task) return;
  enough_.task_sqnr_db = task_db;
  // Against labels, even the original may be under any fixed share.
  if (std::ranges::count(settings.task, "labels") == 0) enough_.task_share = enough_share;
}

FloorSearch::Scores FloorSearch::measure(const Plan& layers) const {
  const Model model = scheme_.build(source_, layers);
  Scores scores{{}, meets_metric_floor(context_.run_options(), model)};
  for (const Trial& trial : trials_) scores.of_trials.push_back(trial.measure(model, {context_.jobs()}));
  return scores;
}

bool FloorSearch::meets(const Scores& scores, Goal goal) const {
  return scores.meet_metric && std::ranges::all_of(scores.of_trials, [&](const metrics::Score& score) {
           return score.task_sqnr_db() >= goal.task_sqnr_db && task_share_of(score) >= goal.task_share &&
                  !missed_floor(score, settings_.floor, goal.users_margin_db) &&
                  !ruin(score, settings_.floor, goal.default_margin_db);
         });
}

bool FloorSearch::reaches(const Plan& layers, Goal goal) const {
  const Model model = scheme_.build(source_, layers);
  const auto passes = [&](const Trial& trial) { return meets({{trial.measure(model, {context_.jobs()})}}, goal); };
  return std::ranges::all_of(trials_, passes) && meets_metric_floor(context_.run_options(), model);
}

void FloorSearch::rank_segments() {
  const auto decibels = settings_.floor.sqnr_db ? &metrics::Score::sqnr_db : &metrics::Score::task_sqnr_db;
  segments_ = survey_segments(source_, scheme_, scheme_.layers, trials_.front(), decibels, context_);
  double work = 0;
  double elements = 1;
  for (const Segment& segment : segments_) {
    work += segment.work;
    elements += segment.elements;
  }
  // Widening costs time, bytes and conversions, and each counts by its share of the whole.
  std::ranges::stable_sort(segments_, {}, [&](const Segment& segment) {
    const double layers = static_cast<double>(segment.layers.size()) / static_cast<double>(scheme_.layers.size());
    return -segment.noise / ((segment.work / work) + (segment.elements / elements) + layers);
  });
}

Plan FloorSearch::widened(std::span<const Segment> wide) const {
  Plan layers = scheme_.layers;
  for (const Segment& segment : wide) {
    // A model with nothing quantised is not an answer.
    const bool goes_to_float = to_float_ && layers.size() > segment.layers.size();
    for (const OpId op : segment.layers) {
      if (goes_to_float) layers.erase(op);
      else if (scheme_.wider.contains(op)) layers[op] = scheme_.wider.at(op);
    }
  }
  return layers;
}

Plan FloorSearch::fewest_widened(Goal goal) const {
  std::size_t too_few = 0;
  std::size_t enough = segments_.size();
  while (enough - too_few > 1) {
    const std::size_t middle = (too_few + enough) / 2;
    (reaches(widened(std::span(segments_).first(middle)), goal) ? enough : too_few) = middle;
  }
  // The last one is known to be needed, but it may have made quieter ones before it needless.
  std::vector<Segment> wide(segments_.begin(), segments_.begin() + static_cast<std::ptrdiff_t>(enough));
  const std::size_t tries = std::min(enough - 1, most_taken_back);
  for (std::size_t done = 1; done <= tries; ++done) {
    std::vector<Segment> fewer = wide;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(enough - 1 - done));
    if (reaches(widened(fewer), goal)) wide = std::move(fewer);
    context_.progress("reaching the floor", done, tries);
  }
  return widened(wide);
}

std::optional<Plan> FloorSearch::search() const {
  const Scores widest = measure(widened(segments_));
  double task_sqnr_db = enough_.task_sqnr_db + margin_for_luck_db;
  for (const metrics::Score& score : widest.of_trials)
    task_sqnr_db = std::min(task_sqnr_db, score.task_sqnr_db() - settling_db);
  double share = enough_.task_share > 0 ? aimed_share : 0;
  for (const metrics::Score& score : widest.of_trials) share = std::min(share, task_share_of(score) - settling_share);
  const double clear_db = meets(plain_, {-HUGE_VAL, too_close_db}) ? too_close_db : well_clear_db;
  for (const Goal goal : {Goal{enough_.users_margin_db, clear_db, task_sqnr_db, share},
                          {margin_for_luck_db, too_close_db, task_sqnr_db, share},
                          {0, 0, task_sqnr_db, share}}) {
    if (meets(widest, goal)) return meets(plain_, goal) ? scheme_.layers : fewest_widened(goal);
  }
  return std::nullopt;
}

std::optional<Plan> FloorSearch::run() {
  plain_ = measure(scheme_.layers);
  const bool may_widen = settings_.mixed || settings_.floor.is_set() || !plain_.meet_metric;
  if (!meets(plain_, enough_) && !scheme_.layers.empty() && may_widen) {
    rank_segments();
    const bool is_int8 = settings_.mode == Mode::Int8;
    to_float_ = false;
    if (!settings_.has_integer_activations() || (is_int8 && settings_.fallback != Fallback::Float32)) {
      if (auto layers = search()) return layers;
    }
    to_float_ = settings_.fallback != Fallback::Int16;
    if (auto layers = to_float_ ? search() : std::nullopt) return layers;
  }
  return meets(plain_, {}) ? std::optional(scheme_.layers) : std::nullopt;
}

std::string FloorSearch::what_was_reached() const {
  const auto worst = [&](const Scores& scores, const Plan& layers) {
    const auto least = std::ranges::min_element(scores.of_trials, {}, [&](const metrics::Score& score) {
      return std::pair(!missed_floor(score, settings_.floor), score.sqnr_db());
    });
    return to_string(*least) + metric_reached(context_.run_options(), scheme_.build(source_, layers));
  };
  std::string plain = "quantising every layer reached " + worst(plain_, scheme_.layers);
  if (segments_.empty()) return plain;
  return fmt::format("{}, and {} reached {}", plain,
                     to_float_ ? "keeping nearly all in float" : "16 bits wherever possible",
                     worst(measure(widened(segments_)), widened(segments_)));
}

}  // namespace tflpipe::quantizer
