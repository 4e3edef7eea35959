#include "accuracy/segments.h"

#include <algorithm>
#include <cmath>

#include "accuracy/work.h"
#include "tflpipe/facts.h"

namespace tflpipe::quantizer {
namespace {

/// These bound the survey to about a hundred runs, whatever the depth of the model.
constexpr std::size_t first_segments = 32;
constexpr std::size_t halving_rounds = 4;
constexpr std::size_t halved_each_round = 8;
constexpr std::size_t most_runs = first_segments + (2 * halving_rounds * halved_each_round);
// See `affordable_samples`.
constexpr double work_for_survey = 2e11;

class Survey {
 public:
  Survey(const Model& source, const Scheme& scheme, const Plan& plan, const Trial& trial,
         double (metrics::Score::*decibels)() const, PassContext& context)
      : source_(source),
        scheme_(scheme),
        plan_(plan),
        decibels_(decibels),
        context_(context),
        trial_(trial.first(
            affordable_samples(source, work_for_survey / most_runs, 1, trial.is_closed_loop() ? 256 : 32))) {}

  std::vector<Segment> run() {
    std::vector<OpId> layers;
    for (const Op op : all_ops(source_)) {
      if (plan_.contains(op)) layers.emplace_back(op);
    }
    std::vector<Segment> segments =
        measured(divided(layers, layers.size() <= most_runs / 2 ? layers.size() : first_segments));
    for (std::size_t round = 0; round < halving_rounds; ++round) {
      std::ranges::stable_sort(segments, {},
                               [](const Segment& segment) { return segment.layers.size() > 1 ? segment.noise : -1; });
      std::vector<Segment> halves;
      while (halves.size() < 2 * halved_each_round && !segments.empty() && segments.back().layers.size() > 1) {
        std::ranges::move(divided(segments.back().layers, 2), std::back_inserter(halves));
        segments.pop_back();
      }
      std::ranges::move(measured(std::move(halves)), std::back_inserter(segments));
    }
    context_.progress("surveying layers", most_runs, most_runs);
    return segments;
  }

 private:
  /// Into `count` nearly equal runs. A cut moves to just before weights if some are near, which keeps a layer and its
  /// activation function together.
  std::vector<Segment> divided(const std::vector<OpId>& layers, std::size_t count) const {
    const auto has_weights = [&](std::size_t index) { return macs(find_op(source_, layers[index])) > 0; };
    std::vector<Segment> segments;
    for (std::size_t first = 0; first < layers.size();) {
      const std::size_t length = (layers.size() - first) / (count - segments.size());
      std::size_t end = first + length;
      while (end < layers.size() && end > first + ((length + 1) / 2) && !has_weights(end)) --end;
      if (end < layers.size() && !has_weights(end)) end = first + length;
      const std::span<const OpId> run = std::span(layers).subspan(first, end - first);
      segments.push_back({{run.begin(), run.end()}});
      first = end;
    }
    return segments;
  }

  std::vector<Segment> measured(std::vector<Segment> segments) {
    parallel_for(segments.size(), context_.jobs(), [&](std::size_t index, int) {
      Segment& segment = segments[index];
      Plan alone;
      for (const OpId id : segment.layers) {
        alone.insert(*plan_.find(id));
        const Op op = find_op(source_, id);
        segment.work += work_of(op);
        for (const Tensor input : op.inputs())
          segment.elements += input.is_constant() ? static_cast<double>(input.shape().element_count()) : 0;
      }
      segment.noise = std::pow(10, -(trial_.measure(scheme_.build(source_, alone), {}).*decibels_)() / 10);
    });
    runs_ += segments.size();
    context_.progress("surveying layers", runs_, most_runs);
    return segments;
  }

  const Model& source_;
  const Scheme& scheme_;
  const Plan& plan_;
  double (metrics::Score::*decibels_)() const;
  PassContext& context_;
  Trial trial_;
  std::size_t runs_ = 0;
};

}  // namespace

std::vector<Segment> survey_segments(const Model& source, const Scheme& scheme, const Plan& plan, const Trial& trial,
                                     double (metrics::Score::*decibels)() const, PassContext& context) {
  return Survey(source, scheme, plan, trial, decibels, context).run();
}

}  // namespace tflpipe::quantizer
