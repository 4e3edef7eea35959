#include "pipeline/failure_case.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "format/text/literals.h"
#include "pipeline/graph_cuts.h"
#include "pipeline/option_values.h"
#include "support/cancellation.h"
#include "tflpipe/format.h"
#include "tflpipe/kernel.h"
#include "verify/verifier.h"

namespace tflpipe {
namespace {

/// Each attempt runs the pass, so only a graph this small is cut down one operator at a time.
constexpr int most_ops_to_whittle = 32;
constexpr int most_whittling_attempts = 128;
/// Longer constants are first tried with seeded values, which the text need not hold.
constexpr std::size_t most_listed_elements = 64;
/// Each runs both graphs once.
constexpr int most_tries_of_zeros = 64;
constexpr std::size_t most_elements_in_message = 8;

/// A model on which the pass is wrong.
struct Exhibit {
  Model model;
  /// The values that show it, if any do.
  std::vector<NamedArray> given{};
  /// What the pass makes of the model.
  Model after{};
  bool is_exact = false;
};

std::vector<NamedArray> named_inputs(const Counterexample& fault, Graph graph) {
  std::vector<NamedArray> given;
  for (const auto& [tensor, value] : fault.inputs()) {
    if (value && tensor.graph().id() == graph.id()) given.push_back({graph.tensor(tensor.id()).name(), value});
  }
  return given;
}

class Reduction {
 public:
  explicit Reduction(const detail::StepState& step) : step_(step) {}

  std::optional<Exhibit> reduce(const Counterexample& fault, const Model& before) {
    Model whole = before;
    give_distinct_names(whole);
    const Tensor result = fault.result() ? whole.counterpart(fault.result()) : Tensor();
    given_ = named_inputs(fault, result ? result.graph() : whole.main());
    std::vector<Tensor> sources;
    for (const auto& input : fault.inputs()) sources.push_back(whole.counterpart(input.first));
    if (!(result && cut_out(result, sources)) && !attempt(whole)) return std::nullopt;
    shrink_inputs();
    whittle();
    shrink_inputs();
    // The last word is that of the text, as `tflpipe test` will read it.
    for (const std::size_t limit : {most_listed_elements, std::numeric_limits<std::size_t>::max()}) {
      text_ = to_text(best_->model, limit);
      if (attempt(as_read(text_))) return std::move(best_);
    }
    return std::nullopt;
  }

  const std::string& text() const { return text_; }

 private:
  // A rewrite may look at what comes before its region, and a small error may matter only to the reader.
  bool cut_out(Tensor result, const std::vector<Tensor>& sources) {
    const std::vector<Use> uses = result.uses();
    const Tensor next = uses.empty() ? Tensor() : uses.front().op.output();
    for (const int steps_back : {0, 1, 2, 4, 8}) {
      for (const Tensor last : {result, next}) {
        if (last && attempt(cut_between(further_back(sources, steps_back), last))) return true;
      }
    }
    return false;
  }

  void shrink_inputs() {
    for (const std::int64_t size : {1, 2, 4}) {
      if (const auto small = with_small_inputs(best_->model, size); small && attempt(*small)) return;
    }
  }

  void whittle() {
    int attempts = 0;
    for (bool shrank = true; shrank && best_->model.main().op_count() <= most_ops_to_whittle;) {
      shrank = false;
      const Model model = best_->model;
      for (Model& smaller : smaller_graphs(model)) {
        if (++attempts > most_whittling_attempts) return;
        shrank = attempt(std::move(smaller));
        if (shrank) break;
      }
    }
  }

  // The text does not define the plugins' operators.
  Model as_read(const std::string& text) const {
    Model model = parse_text(text);
    for (const Graph graph : model.graphs()) {
      for (const Op op : graph.ops()) {
        if (const CustomOperator* custom = best_->model.find_operator(op.custom_name()))
          model.define_operator(op.custom_name(), *custom);
      }
    }
    return model;
  }

  /// Keeps the model if the pass is wrong on it.
  bool attempt(Model model) {
    stop_if_cancelled();
    Exhibit exhibit{.model = std::move(model)};
    exhibit.after = exhibit.model;
    try {
      exhibit.model.check();
      if (!is_wrong(exhibit)) return false;
    } catch (const std::exception&) {
      // The pass need not take every part of a model that it took whole.
      return false;
    }
    given_ = exhibit.given;
    best_ = std::move(exhibit);
    return true;
  }

  bool is_wrong(Exhibit& exhibit) const {
    const RunOptions options{.stem = step_.run.stem};
    detail::StepState state{step_.pass, step_.options,        options, exhibit.after, Firings(exhibit.model, {}),
                            {},         {step_.pass.fidelity}};
    VerifySettings settings = VerifySettings::defaults();
    settings.require = Require::Partial;
    Verifier verifier(settings, options);
    state.check_product = [](auto&&...) {};
    // A crash is the pass's here too.
    if (step_.run.on_pass) step_.run.on_pass(step_.pass.name);
    call_pass(state);
    if (step_.run.on_pass) step_.run.on_pass("");
    exhibit.after.check();
    exhibit.is_exact = state.claims.fidelity == Fidelity::Exact;
    try {
      verifier.check(step_.pass.name, ModelChange(exhibit.model, exhibit.after), state.claims, false);
    } catch (const Counterexample& fault) {
      exhibit.given = named_inputs(fault, exhibit.model.main());
      return true;
    }
    // The user's own data may show what neither noise nor the hunt does.
    if (given_.empty() || state.claims.fidelity == Fidelity::Lossy) return false;
    exhibit.given = given_;
    return difference_on(exhibit.model, exhibit.after, given_, false).has_value();
  }

  const detail::StepState& step_;
  std::vector<NamedArray> given_;
  std::optional<Exhibit> best_;
  std::string text_;
};

/// Makes ever shorter runs of an input's elements zero, as far as the difference stays.
void zero_needless_elements(Exhibit& exhibit) {
  const std::vector<Tensor> inputs = exhibit.model.main().inputs();
  const auto differs = [&] {
    try {
      return difference_on(exhibit.model, exhibit.after, exhibit.given, exhibit.is_exact).has_value();
    } catch (const Error&) {
      return false;
    }
  };
  // The values of an inner tensor must stay ones that the operators before it give.
  const auto is_input = [&](const NamedArray& each) {
    return std::ranges::count(inputs, each.name, &Tensor::name) > 0;
  };
  if (!std::ranges::all_of(exhibit.given, is_input)) return;
  int tries = 0;
  for (auto& [name, value] : exhibit.given) {
    const std::size_t width = bit_width(value.dtype()) / 8;
    if (width == 0) continue;
    for (std::size_t run = std::bit_ceil(value.size()); run > 0; run /= 2) {
      for (std::size_t start = 0; start < value.size() && tries < most_tries_of_zeros; start += run) {
        const Array kept = value;
        std::ranges::fill(value.mutable_bytes().subspan(start * width, std::min(run, value.size() - start) * width),
                          std::byte{0});
        if (value == kept) continue;
        ++tries;
        if (!differs()) value = kept;
      }
    }
  }
}

std::string heading_of(const detail::StepState& step) {
  std::vector<std::string> options;
  for (const OptionSpec& option : step.pass.options) {
    if (const Value& value = step.options[option.name]; value != default_value(option))
      options.push_back(fmt::format("{}: {}", option.name, to_json(value)));
  }
  return fmt::format("# pass: {}{}", step.pass.name,
                     options.empty() ? "" : fmt::format(" {{{}}}", fmt::join(options, ", ")));
}

std::string without_first_graph_line(const std::string& text) { return text.substr(text.find('\n') + 1); }

}  // namespace

std::optional<FailureCase> reduce_to_case(const Counterexample& fault, const Model& before,
                                          const detail::StepState& step) {
  Reduction reduction(step);
  std::optional<Exhibit> exhibit;
  try {
    exhibit = reduction.reduce(fault, before);
  } catch (const Error&) {
    // Such as a constant too long for the text form. The fault itself matters more than its case.
    return std::nullopt;
  }
  if (!exhibit) return std::nullopt;
  zero_needless_elements(*exhibit);

  const int ops = exhibit->model.main().op_count();
  std::string summary = fmt::format(" in {} operator{}", ops, ops == 1 ? "" : "s");
  const Model values;
  for (const auto& [name, value] : exhibit->given) {
    values.main().add_constant(value, {}, name);
    if (value.size() <= most_elements_in_message)
      summary += printable(fmt::format(", on '{}' = {}", name, text::format_elements(value)));
  }
  return FailureCase{fmt::format("{}\n# {}\n{}# agrees on\n{}", heading_of(step), printable(fault.what()),
                                 without_first_graph_line(reduction.text()),
                                 without_first_graph_line(to_text(values, std::numeric_limits<std::size_t>::max()))),
                     summary};
}

}  // namespace tflpipe
