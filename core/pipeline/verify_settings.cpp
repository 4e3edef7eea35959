#include "pipeline/verify_settings.h"

namespace tflpipe {
namespace {

struct Options {
  using Real = Option<std::optional<double>>;

  Option<std::optional<Path>> data{"data",
                                   "Inputs to verify on instead of seeded noise: .npy, .npz or a folder of pictures"};
  Option<std::vector<double>> mean{"mean", "Subtracted from pictures' pixels", 0.0};
  Option<std::vector<double>> std{"std", "Divides pictures' pixels", 255.0};
  Option<std::optional<std::int64_t>> samples =
      Option<std::optional<std::int64_t>>("samples", "How many inputs to try").within(1, 1e6);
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
  Option<std::string> require = Option<std::string>("require", "With passed, anything less fails the run", "partial")
                                    .with_words({"passed", "partial"});
};

template <class T>
T read(const Value& values, const Option<T>& option) {
  return detail::OptionType<T>::read(values[option.name]);
}

}  // namespace

std::vector<OptionSpec> VerifySettings::options() {
  const Options all;
  return {all.data,
          all.mean,
          all.std,
          all.samples,
          all.memory,
          all.tolerance,
          all.tolerance_steps,
          all.min_sqnr_db,
          all.min_top1_agreement,
          all.min_accuracy,
          all.require};
}

VerifySettings VerifySettings::from(const Value& values) {
  const Options all;
  return {
      .data = read(values, all.data),
      .scaling = {read(values, all.mean), read(values, all.std)},
      .samples = read(values, all.samples),
      .memory = read(values, all.memory),
      .tolerance = read(values, all.tolerance),
      .tolerance_steps = read(values, all.tolerance_steps),
      .min_sqnr_db = read(values, all.min_sqnr_db),
      .min_top1_agreement = read(values, all.min_top1_agreement),
      .min_accuracy = read(values, all.min_accuracy),
      .require_passed = read(values, all.require) == "passed",
  };
}

}  // namespace tflpipe
