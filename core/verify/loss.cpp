#include "verify/loss.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "tflpipe/error.h"
#include "verify/metrics/tasks/words.h"
#include "verify/metrics/worst_samples.h"
#include "verify/model_change.h"
#include "verify/trial.h"

namespace tflpipe {
namespace {

using metrics::Exam;
using metrics::Sample;

constexpr std::size_t noise_samples = 3;
constexpr std::int64_t samples_to_show = 4;

Exam noise_for(Graph graph, std::size_t count) {
  return {count, [graph, sizes = representative_sizes(graph)](std::size_t index) {
            return Sample{{{graph.id(), seeded_inputs(graph, index, sizes)}}};
          }};
}

Exam data_for(Graph graph, const VerifySettings& settings, const std::vector<metrics::Feedback>& fed_back) {
  if (settings.state.empty() && fed_back.empty()) metrics::ask_about_feedback(graph, "verify.state");
  const Samples data(settings.data.value().path, graph, settings.scaling, metrics::fed_inputs(graph, fed_back));
  return {data.size(), [data, id = graph.id()](std::size_t index) {
            return Sample{{{id, data[index]}}, data.labels() ? std::optional(data.labels()->at(index)) : std::nullopt};
          }};
}

Exam exam_for(Graph graph, const VerifySettings& settings, const LossHints& hints) {
  const auto fed_back = settings.state.empty() ? hints.fed_back : metrics::read_feedback(graph, settings.state);
  Exam exam{hints.samples.count,
            [&hints, id = graph.id()](std::size_t index) { return Sample{{{id, hints.samples.sample(index)}}}; }};
  if (settings.data) exam = data_for(graph, settings, fed_back);
  else if (exam.count == 0) exam = noise_for(graph, settings.samples.value_or(noise_samples));
  exam.count = std::min<std::size_t>(exam.count, settings.samples.value_or(exam.count));
  exam.fed_back = fed_back;
  exam.asks_for_classes = settings.min_top1_agreement || settings.min_accuracy;
  // A pass hands on no labels with its samples, and has scored them itself.
  const bool is_left_to_pass = !settings.task.empty() && metrics::TaskWords(settings.task).has("labels") &&
                               !settings.data && hints.samples.count > 0 &&
                               (hints.has_own_floor || !settings.min_score);
  if (!is_left_to_pass) exam.task = settings.task;
  return exam;
}

}  // namespace

Loss measure_loss(const Model& reference, const Model& model, const VerifySettings& settings, const LossHints& hints,
                  const RunOptions& options) {
  const metrics::Yardstick yardstick(reference, exam_for(reference.main(), settings, hints));
  const auto show_progress = [&](std::size_t done) {
    if (options.on_progress) options.on_progress("measuring", done, yardstick.size());
  };
  const bool on_noise = !settings.data && hints.samples.count == 0;
  const std::size_t shown = on_noise ? 0 : settings.worst_samples.value_or(options.show_samples ? samples_to_show : 0);
  Loss loss{.score = yardstick.measure(model, {options.jobs, hints.conversions, show_progress, shown}),
            .on_noise = on_noise,
            .is_closed_loop = yardstick.is_closed_loop()};
  const bool is_bgr = std::ranges::count(settings.scaling.prepare, "bgr") > 0;
  for (const metrics::WorstSample& sample : std::exchange(loss.score.worst_samples, {}))
    loss.worst_samples.push_back(metrics::worst_sample_entry(sample, reference.main(), yardstick.task(), is_bgr));
  for (const std::string& output : loss.score.blind) loss.gaps.push_back(output + " held no finite value");
  if (loss.score.parts.empty() && !loss.gaps.empty()) throw ModelError(loss.gaps.back());

  // Samples are for the main graph. The other signatures must run too, but noise counts only where it does there.
  for (const Graph graph : entry_graphs(model)) {
    const Graph old = reference.graph(graph.id());
    if (graph == model.main() || !old) continue;
    const metrics::Score apart =
        metrics::Yardstick(reference, noise_for(old, noise_samples)).measure(model, {options.jobs});
    if (loss.on_noise) {
      std::ranges::copy(apart.parts, std::back_inserter(loss.score.parts));
      for (const std::string& output : apart.blind) loss.gaps.push_back(output + " held no finite value");
    } else if (settings.has_gate() && apart.sqnr_db() < metrics::most_decibels) {
      loss.gaps.push_back(
          fmt::format("the data does not feed graph '{}', so no gate applies to it; on noise it has {:.1f} dB",
                      printable(graph.name()), apart.sqnr_db()));
    }
  }
  return loss;
}

void check_gates(const Loss& loss, const VerifySettings& settings, const LossHints& hints) {
  const metrics::Floor floor{settings.min_sqnr_db, settings.min_top1_agreement, settings.min_accuracy,
                             settings.min_score};
  if (floor.accuracy && (loss.score.classes() == nullptr || !loss.score.classes()->accuracy()))
    throw UsageError(
        "min_accuracy needs labels in verify.data (a `labels` array, a table's column or sub-folders), and a model "
        "that gives one class a sample");
  const std::string basis = fmt::format("on {} {}{}", loss.score.samples, loss.on_noise ? "random inputs" : "samples",
                                        loss.is_closed_loop ? " in a closed loop" : "");
  if (const auto missed = metrics::missed_floor(loss.score, floor))
    throw CheckError(fmt::format("{}, {}", basis, *missed));
  // A pass's own floor was met on the pass's samples, and says nothing of others.
  if (loss.on_noise || (hints.has_own_floor && !settings.data)) return;
  if (const auto ruin = metrics::ruin(loss.score, floor)) {
    throw CheckError(fmt::format(
        "the result is ruined: {}, {}. Check that the samples are typical and scaled as the app scales them, and try "
        "wider types, such as the pipeline int16x8 or float16. To have it anyway, set a lower floor: "
        "--set verify.min_sqnr_db={:g}",
        basis, *ruin, std::floor(loss.score.sqnr_db())));
  }
}

}  // namespace tflpipe
