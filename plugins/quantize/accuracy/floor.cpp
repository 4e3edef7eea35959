#include "accuracy/floor.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "accuracy/work.h"

namespace tflpipe::quantizer {
namespace {

constexpr double margin_for_luck_db = 1;
// Frames that follow each other are alike, so a stream is a smaller sample than it seems.
constexpr double margin_for_streams_db = 3;
// The default floor is the edge of ruin. A model that comes this close to it is mended, and then taken well clear.
constexpr double too_close_db = 2;
constexpr double well_clear_db = 7;
// The work that taking layers back may take for the default floor; see `affordable_samples`.
constexpr double work_for_narrowing = 4e11;

}  // namespace

FloorSearch::FloorSearch(const Model& source, const Scheme& scheme, const Settings& settings, std::vector<Trial> trials,
                         PassContext& context)
    : source_(source),
      scheme_(scheme),
      floor_(settings.floor),
      // Whoever wants no float at all would rather be told.
      allows_float_(settings.falls_back_to_float && (floor_.is_set() || !settings.strict)),
      trials_(std::move(trials)),
      context_(context) {}

bool FloorSearch::reaches(const Plan& layers, Margins margins) const {
  const Model model = scheme_.build(source_, layers);
  return std::ranges::all_of(trials_, [&](const Trial& trial) {
    const metrics::Score score = trial.measure(model, {context_.jobs()});
    return !missed_floor(score, floor_, margins.users_db) && !ruin(score, floor_, margins.default_db);
  });
}

bool FloorSearch::is_needless() const { return reaches(scheme_.layers, {users_margin_db(), too_close_db}); }

double FloorSearch::users_margin_db() const {
  return trials_.front().is_closed_loop() ? margin_for_streams_db : margin_for_luck_db;
}

std::vector<OpId> FloorSearch::ranked(const std::map<OpId, double>& sensitivities) const {
  std::vector<OpId> layers;
  for (const auto& [op, dtype] : scheme_.layers) {
    if (allows_float_ || scheme_.widenable.contains(op)) layers.push_back(op);
  }
  std::ranges::stable_sort(layers, {}, [&](OpId op) { return sensitivities.at(op); });
  // A model with nothing quantised is not an answer, so the least sensitive layer goes to 16 bits at most.
  if (!layers.empty() && !scheme_.widenable.contains(layers.back())) layers.pop_back();
  return layers;
}

Plan FloorSearch::widened(std::span<const OpId> wide) const {
  Plan layers = scheme_.layers;
  for (const OpId op : wide) {
    if (allows_float_ && layers.size() > 1) layers.erase(op);
    else layers[op] = DType::Int16;
  }
  return layers;
}

// Takes back, from the least sensitive layer up, whatever the floor turns out not to need.
Plan FloorSearch::narrowed(Plan layers, std::span<const OpId> wide, Margins margins) const {
  if (!floor_.is_set()) {
    const double work = work_for_narrowing / static_cast<double>(trials_.size() * trials_.front().size());
    wide = wide.last(affordable_samples(source_, work, 0, wide.size()));
  }
  std::size_t done = 0;
  const auto try_type = [&](OpId op, DType dtype) {
    Plan changed = layers;
    changed[op] = dtype;
    if (reaches(changed, margins)) layers = std::move(changed);
  };
  for (const OpId op : wide | std::views::reverse) {
    try_type(op, scheme_.layers.at(op));
    context_.progress("reaching the floor", ++done, 2 * wide.size());
  }
  for (const OpId op : wide | std::views::reverse) {
    if (!layers.contains(op) && scheme_.widenable.contains(op)) try_type(op, DType::Int16);
    context_.progress("reaching the floor", ++done, 2 * wide.size());
  }
  return layers;
}

std::optional<Plan> FloorSearch::run(const std::map<OpId, double>& sensitivities) const {
  const std::vector<OpId> order = ranked(sensitivities);
  const std::span<const OpId> candidates(order);
  for (const Margins margins : {Margins{users_margin_db(), well_clear_db}, {margin_for_luck_db, too_close_db}, {}}) {
    if (!reaches(widened(candidates), margins)) continue;
    if (reaches(scheme_.layers, margins)) return scheme_.layers;
    std::size_t too_few = 0;
    std::size_t enough = candidates.size();
    while (enough - too_few > 1) {
      const std::size_t middle = (too_few + enough) / 2;
      (reaches(widened(candidates.first(middle)), margins) ? enough : too_few) = middle;
    }
    return narrowed(widened(candidates.first(enough)), candidates.first(enough), margins);
  }
  return reaches(scheme_.layers, {}) ? std::optional(scheme_.layers) : std::nullopt;
}

std::string FloorSearch::what_was_reached(const std::map<OpId, double>& sensitivities) const {
  const auto worst_score = [&](const Plan& layers) {
    const Model model = scheme_.build(source_, layers);
    std::vector<metrics::Score> scores;
    scores.reserve(trials_.size());
    for (const Trial& trial : trials_) scores.push_back(trial.measure(model, {context_.jobs()}));
    return to_string(*std::ranges::min_element(scores, {}, [&](const metrics::Score& score) {
      return std::pair(!missed_floor(score, floor_), score.sqnr_db());
    }));
  };
  const std::string plain = "quantising every layer reached " + worst_score(scheme_.layers);
  const std::vector<OpId> order = ranked(sensitivities);
  if (order.empty()) return plain;
  return fmt::format("{}, and {} reached {}", plain,
                     allows_float_ ? "keeping all but one in float" : "16 bits wherever possible",
                     worst_score(widened(order)));
}

}  // namespace tflpipe::quantizer
