#include "accuracy/floor.h"

#include <fmt/core.h>

#include <algorithm>

#include "tflpipe/error.h"

namespace tflpipe::quantizer {
namespace {

// A search stops at the first choice that passes, and so would fit the luck of its samples. It aims this much higher.
constexpr double margin_for_luck_db = 1;

}  // namespace

FloorSearch::FloorSearch(const Model& source, const Scheme& scheme, const Floor& floor, std::vector<Trial> trials,
                         PassContext& context)
    : source_(source), scheme_(scheme), floor_(floor), trials_(std::move(trials)), context_(context) {
  const Score own = trials_.front().first(1).measure(source, 1);
  if ((floor.agreement || floor.accuracy) && !own.agreement) {
    throw UsageError("min_agreement and min_accuracy need a model whose first output holds a score for each class");
  }
  if (floor.accuracy && !own.accuracy) {
    throw UsageError("min_accuracy needs an array 'labels' in the calibration file, with one class for each sample");
  }
}

Score FloorSearch::measure(const Plan& layers, const Trial& trial) const {
  return trial.measure(scheme_.build(source_, layers), context_.jobs());
}

bool FloorSearch::reaches(const Plan& layers, double margin_db) const {
  const Model model = scheme_.build(source_, layers);
  return std::ranges::all_of(trials_, [&](const Trial& trial) {
    const Score score = trial.measure(model, context_.jobs());
    return (!floor_.sqnr_db || score.sqnr_db >= *floor_.sqnr_db + margin_db) && score.agreement >= floor_.agreement &&
           score.accuracy >= floor_.accuracy;
  });
}

Plan FloorSearch::widened(const std::vector<OpId>& ranked, std::size_t count) const {
  Plan layers = scheme_.layers;
  for (const OpId op : std::span(ranked).first(count)) {
    if (floor_.allows_float && layers.size() > 1) layers.erase(op);
    else layers[op] = DType::Int16;
  }
  return layers;
}

// Takes back, from the least sensitive layer up, whatever the floor turns out not to need.
Plan FloorSearch::narrowed(Plan layers, std::vector<OpId> wide, double margin_db) const {
  std::ranges::reverse(wide);
  std::size_t done = 0;
  const auto try_type = [&](OpId op, DType dtype) {
    Plan changed = layers;
    changed[op] = dtype;
    if (reaches(changed, margin_db)) layers = std::move(changed);
  };
  for (const OpId op : wide) {
    try_type(op, scheme_.layers.at(op));
    context_.progress("reaching the floor", ++done, 2 * wide.size());
  }
  for (const OpId op : wide) {
    if (!layers.contains(op) && scheme_.widenable.contains(op)) try_type(op, DType::Int16);
    context_.progress("reaching the floor", ++done, 2 * wide.size());
  }
  return layers;
}

void FloorSearch::fail(const Plan& best) const {
  const auto worst_score = [&](const Plan& layers) {
    Score worst = measure(layers, trials_.front());
    for (const Trial& trial : std::span(trials_).subspan(1)) {
      const Score score = measure(layers, trial);
      worst = {std::min(worst.sqnr_db, score.sqnr_db), std::min(worst.agreement, score.agreement),
               std::min(worst.accuracy, score.accuracy)};
    }
    return to_string(worst);
  };
  throw CheckError(fmt::format(
      "the accuracy floor is out of reach: quantising every layer reached {}, and {} reached {}",
      worst_score(scheme_.layers), floor_.allows_float ? "keeping all but one in float" : "16 bits wherever possible",
      worst_score(best)));
}

Plan FloorSearch::run(const std::map<OpId, double>& sensitivities) const {
  if (reaches(scheme_.layers, margin_for_luck_db)) return scheme_.layers;
  std::vector<OpId> ranked;
  for (const auto& [op, dtype] : scheme_.layers) {
    if (floor_.allows_float || scheme_.widenable.contains(op)) ranked.push_back(op);
  }
  std::ranges::stable_sort(ranked, {}, [&](OpId op) { return sensitivities.at(op); });
  // A model with nothing quantised is not an answer, so the least sensitive layer goes to 16 bits at most.
  if (!ranked.empty() && !scheme_.widenable.contains(ranked.back())) ranked.pop_back();

  const Plan widest = widened(ranked, ranked.size());
  const double margin_db = reaches(widest, margin_for_luck_db) ? margin_for_luck_db : 0;
  if (margin_db == 0 && reaches(scheme_.layers, 0)) return scheme_.layers;
  if (margin_db == 0 && !reaches(widest, 0)) fail(widest);

  std::size_t too_few = 0;
  std::size_t enough = ranked.size();
  while (enough - too_few > 1) {
    const std::size_t middle = (too_few + enough) / 2;
    (reaches(widened(ranked, middle), margin_db) ? enough : too_few) = middle;
  }
  const std::span<const OpId> wide = std::span(ranked).first(enough);
  return narrowed(widened(ranked, enough), {wide.begin(), wide.end()}, margin_db);
}

}  // namespace tflpipe::quantizer
