#include <fmt/core.h>

#include <algorithm>

#include "pipeline/pass_library.h"
#include "pipeline/step_state.h"
#include "support/cancellation.h"
#include "transform/rewrite/driver.h"

namespace tflpipe {

void call_pass(detail::StepState& state) {
  PassContext context(state);
  if (state.pass.run) state.pass.run(context);
  else context.apply(state.pass.rewrites);
}

Model& PassContext::model() const { return state_->model; }

const std::string& PassContext::stem() const { return state_->run.stem; }

int PassContext::jobs() const { return state_->run.jobs; }

const RunOptions& PassContext::run_options() const { return state_->run; }

std::string PassContext::users_name_of(Op op) const { return op.output() ? state_->known_as(op.output().name()) : ""; }

const Value& PassContext::value_of(const OptionSpec& option) const {
  if (std::ranges::count(state_->pass.options, option.name, &OptionSpec::name) == 0) {
    throw Error(fmt::format("it reads the option '{}', which it does not declare", option.name));
  }
  return state_->options[option.name];
}

std::optional<std::string> PassContext::word(const OptionSpec& option) const {
  const Value& value = value_of(option);
  if (value.kind() != Value::Kind::String || std::ranges::count(option.words, value.as_string()) == 0)
    return std::nullopt;
  return value.as_string();
}

int PassContext::apply(std::span<const Rewrite> rewrites, Graph graph) {
  std::vector<const Rewrite*> enabled;
  for (const Rewrite& rewrite : rewrites) {
    if (rewrite.apply && is_enabled(rewrite.name)) enabled.push_back(&rewrite);
  }
  state_->used_driver = true;
  int fired = 0;
  for (const Graph each : graph ? std::vector{graph} : model().graphs())
    fired += apply_rewrites(enabled, each, *this, state_->firings);
  return fired;
}

bool PassContext::is_enabled(std::string_view rewrite) const {
  if (state_->withheld.contains(rewrite)) return false;
  const Value& disabled = state_->options[disable_option];
  return disabled.kind() != Value::Kind::List ||
         std::ranges::count(disabled.as_list(), rewrite, &Value::as_string) == 0;
}

void PassContext::record(std::string_view rewrite, const Outcome& outcome, Op op) {
  if (outcome.kind == Outcome::Kind::Changed) {
    const auto known = state_->fired.find(rewrite);
    ++(known == state_->fired.end() ? state_->fired[std::string(rewrite)] : known->second);
  }
  if (!state_->run.explain) return;
  const int number = op ? op.id() : -1 - static_cast<int>(state_->declined.size());
  const detail::StepState::Place place{rewrite, op ? op.graph().id() : 0, number};
  if (outcome.kind == Outcome::Kind::Declined) state_->declined[place] = {op, outcome.reason};
  else state_->declined.erase(place);
}

void PassContext::warn(std::string message) { state_->warnings.push_back(std::move(message)); }

void PassContext::note(std::string message) { state_->notes.push_back(std::move(message)); }

void PassContext::report(std::string_view key, Value value) { state_->details.set(key, std::move(value)); }

void PassContext::progress(std::string_view activity, std::size_t done, std::size_t total) {
  if (state_->run.on_progress) state_->run.on_progress(activity, done, total);
  stop_if_cancelled();
}

void PassContext::add_product(std::string suffix, Bytes contents) {
  const bool escapes = (suffix + '/').find("/../") != std::string::npos || suffix.starts_with('/') ||
                       suffix.find('\0') != std::string::npos;
  if (suffix.empty() || suffix.ends_with('/') || escapes || suffix == ".tflite" || suffix == ".report.json" ||
      suffix == ".report.html") {
    throw Error(fmt::format("a product cannot have the suffix '{}'", printable(suffix)));
  }
  state_->products.push_back({std::move(suffix), std::move(contents)});
}

void PassContext::check_product(const ProductCheck& check) { state_->check_product(check, *this); }

void PassContext::set_fidelity(Fidelity fidelity) { state_->claims.fidelity = fidelity; }

void PassContext::relate(Tensor original, Tensor replacement, std::function<Array(const Array&)> convert) {
  state_->claims.relations.push_back({original.graph().id(), original.id(), replacement, std::move(convert)});
}

void PassContext::expect(Graph graph, std::vector<Array> inputs, std::vector<Array> outputs) {
  state_->claims.examples.push_back({graph, std::move(inputs), std::move(outputs)});
}

void PassContext::offer_samples(std::size_t count, std::function<std::vector<Array>(std::size_t)> sample) {
  state_->claims.samples = {count, std::move(sample)};
}

void PassContext::feed_back(std::size_t output, std::size_t input) {
  state_->claims.fed_back.emplace_back(output, input);
}

void PassContext::waive_default_floor() { state_->claims.has_own_floor = true; }

}  // namespace tflpipe
