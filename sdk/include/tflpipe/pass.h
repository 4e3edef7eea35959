#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tflpipe/model.h"
#include "tflpipe/option.h"
#include "tflpipe/rewrite.h"

namespace tflpipe {

struct ProductCheck;
struct RunOptions;

namespace detail {
struct StepState;
}

/// What a pass promises of the values, which decides how it is verified.
enum class Fidelity : std::uint8_t {
  /// Every surviving tensor keeps its value, with no integer off by even one step.
  Exact,
  /// Within float rounding, or one step of a quantised type.
  Close,
  /// Values change. The error is measured at the outputs, and gated if the pipeline says so.
  Lossy,
  /// As Close, but inputs, outputs or signatures may change.
  ReshapesInterface,
};

/// A running pass's view of the pipeline: the model, its options, and where its findings go.
class TFLPIPE_API PassContext {
 public:
  explicit PassContext(detail::StepState& state) : state_(&state) {}  ///< Only the runner makes one.

  Model& model() const;  ///< The model to read and edit.
  /// The name of the products without their suffix. It is a user's text: escape it.
  const std::string& stem() const;
  /// How many threads the pass may use.
  int jobs() const;
  /// How the run was asked for (pipeline.h).
  const RunOptions& run_options() const;

  /// What the user's model calls an operator that the pass has found, though an earlier step may have made it anew.
  std::string users_name_of(Op op) const;

  template <class T>
  T get(const Option<T>& option) const {  ///< The checked value of an option that the pass declares.
    return detail::OptionType<T>::read(value_of(option));
  }
  /// The word that a path or size option was given as, if it was one of its words.
  std::optional<std::string> word(const OptionSpec& option) const;

  /// Applies rewrites until none fires, in one graph or all, except those that the user has disabled.
  /// Returns how many fired.
  int apply(std::span<const Rewrite> rewrites, Graph graph = {});
  /// For work that a pass does without the driver: whether the user has left the name enabled, and what `--explain`
  /// and the step's `changes` should count under it.
  bool is_enabled(std::string_view rewrite) const;
  void record(std::string_view rewrite, const Outcome& outcome, Op op = {});

  /// Logged, and listed in the report.
  void warn(std::string message);
  /// A line for the user's summary, such as "peak memory 72 KiB, at CONV_2D 'conv1'".
  void note(std::string message);
  /// Sets `steps[].details.KEY` in the report. It is kept if the pass then throws.
  void report(std::string_view key, Value value);
  /// Drives a progress bar on a terminal. Thread-safe.
  void progress(std::string_view activity, std::size_t done, std::size_t total);
  /// Publishes `<stem><suffix>` beside the model once the run has succeeded. The suffix may go on into a folder,
  /// as in `.ops/003.tflite`.
  void add_product(std::string suffix, Bytes contents);
  /// Has verification run a product and compare it with the model (product_check.h).
  void check_product(const ProductCheck& check);

  /// Replaces the declared fidelity for this run, where it depends on the options.
  void set_fidelity(Fidelity fidelity);
  /// Tells verification that `replacement` holds `convert(value of original)`. A new graph input is fed that value,
  /// and any other tensor is compared with it. Call it before removing `original`.
  void relate(Tensor original, Tensor replacement, std::function<Array(const Array&)> convert);
  /// Tells verification what a graph must give for some inputs, where the old values cannot say, as after a resize.
  void expect(Graph graph, std::vector<Array> inputs, std::vector<Array> outputs);
  /// Offers inputs of the main graph on which a lossy step is better measured than on noise. The pipeline's own
  /// `verify.data` comes first.
  void offer_samples(std::size_t count, std::function<std::vector<Array>(std::size_t)> sample);
  /// Says that the app copies an output of the main graph to an input at each call, both given by position. A lossy
  /// step is then measured in that closed loop.
  void feed_back(std::size_t output, std::size_t input);
  /// Says that a lossy step has met a floor that the user set, which takes the place of the default one.
  void waive_default_floor();

 private:
  const Value& value_of(const OptionSpec& option) const;
  detail::StepState* state_;
};

/// The declaration of a pass, from which its help, checking and reference page are made.
struct Pass {
  /// Lower-case words joined by hyphens.
  std::string name;
  std::string summary;
  Fidelity fidelity = Fidelity::Exact;
  std::vector<OptionSpec> options{};
  /// A pass that lists rewrites gains the option `disable`. One that `run` does by hand has no `apply`.
  std::vector<Rewrite> rewrites{};
  /// If this is not set, the pass applies its rewrites. It may run on several models at once: keep no state outside.
  std::function<void(PassContext&)> run{};
};

}  // namespace tflpipe
