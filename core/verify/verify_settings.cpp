#include "verify/verify_settings.h"

#include <algorithm>

#include "verify/metrics/tasks/words.h"

namespace tflpipe {
namespace {

struct Options {
  using Real = Option<std::optional<double>>;

  Option<std::optional<Path>> data{
      "data", "Inputs to verify on instead of seeded noise: arrays, pictures, sound, CSV or raw samples"};
  Option<std::vector<double>> mean{"mean",
                                   "The data becomes (x - mean) / std; by default as the model's metadata says"};
  Option<std::vector<double>> std{"std", "See mean"};
  Option<std::vector<std::string>> prepare{
      "prepare", "What else the app does to its data, such as [letterbox, bgr]; see the manual's page on data"};
  Option<std::vector<std::string>> state{"state",
                                         "Outputs that the app feeds back at each call, as OUTPUT=INPUT; or none"};
  Option<std::optional<std::int64_t>> samples =
      Option<std::optional<std::int64_t>>("samples", "How many inputs to try").within(1, 1e6);
  Option<bool> hunt{"hunt", "Also try each changed region on ties, zeros, thresholds and the ends of ranges", true};
  Option<ByteSize> memory{"memory", "The most that the tensors kept for comparison may take", std::int64_t{4} << 30};
  Option<double> tolerance =
      Option<double>("tolerance", "How far a float may move, as a share of its tensor's largest magnitude", 1e-4)
          .within(0);
  Option<std::int64_t> tolerance_steps =
      Option<std::int64_t>("tolerance_steps", "How many steps a close pass may move a quantised value", 1).within(0);
  Real min_sqnr_db{"min_sqnr_db", "The lowest signal-to-noise ratio that any output may have"};
  Real min_top1_agreement = Real("min_top1_agreement", "The share of samples that must keep their class").within(0, 1);
  Real min_accuracy =
      Real("min_accuracy", "The share of samples that must get the class in the data's labels").within(0, 1);
  Option<std::vector<std::string>> task{
      "task", "What the app makes of the outputs, such as [boxes, layout=yolox]; see the manual's page on accuracy"};
  Real min_score{"min_score", "The lowest score that the task may have: a share, or decibels for audio"};
  Option<std::optional<std::int64_t>> worst_samples =
      Option<std::optional<std::int64_t>>("worst_samples",
                                          "How many of the worst samples the report shows; 4 with --html, else none")
          .within(0, 32);
  Option<std::string> require =
      Option<std::string>("require", "The least verdict with which the run succeeds", "measured")
          .with_words({"passed", "measured", "partial"});
};

template <class T>
T read(const Value& values, const Option<T>& option) {
  return detail::OptionType<T>::read(values[option.name]);
}

template <class T>
T read_default(const Option<T>& option) {
  return detail::OptionType<T>::read(option.fallback);
}

}  // namespace

std::vector<OptionSpec> VerifySettings::options() {
  const Options all;
  return {all.data,         all.mean,   all.std,       all.prepare,         all.state,       all.samples,
          all.hunt,         all.memory, all.tolerance, all.tolerance_steps, all.min_sqnr_db, all.min_top1_agreement,
          all.min_accuracy, all.task,   all.min_score, all.worst_samples,   all.require};
}

VerifySettings VerifySettings::defaults() {
  const Options all;
  VerifySettings settings;
  settings.memory = read_default(all.memory);
  settings.tolerance = read_default(all.tolerance);
  settings.tolerance_steps = read_default(all.tolerance_steps);
  return settings;
}

VerifySettings VerifySettings::from(const Value& values) {
  const Options all;
  metrics::check_task(read(values, all.task), read(values, all.min_score));
  return {
      .data = read(values, all.data),
      .scaling = {read(values, all.mean), read(values, all.std), read(values, all.prepare)},
      .state = read(values, all.state),
      .samples = read(values, all.samples),
      .hunt = read(values, all.hunt),
      .memory = read(values, all.memory),
      .tolerance = read(values, all.tolerance),
      .tolerance_steps = read(values, all.tolerance_steps),
      .min_sqnr_db = read(values, all.min_sqnr_db),
      .min_top1_agreement = read(values, all.min_top1_agreement),
      .min_accuracy = read(values, all.min_accuracy),
      .task = read(values, all.task),
      .min_score = read(values, all.min_score),
      .worst_samples = read(values, all.worst_samples),
      .require = static_cast<Require>(std::ranges::find(all.require.words, read(values, all.require)) -
                                      all.require.words.begin()),
  };
}

}  // namespace tflpipe
