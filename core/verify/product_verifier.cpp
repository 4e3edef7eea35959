#include "verify/product_verifier.h"

#include <fmt/core.h>

#include <algorithm>

#include "verify/comparison.h"
#include "verify/metrics/yardstick.h"
#include "verify/product_comparison.h"
#include "verify/user_inputs.h"

namespace tflpipe {
namespace {

/// A printer's mistake shows on nearly any input, so a few real ones are enough unless `verify.samples` asks for more.
constexpr std::int64_t usual_real_inputs = 4;
/// Calls that share no state are made in several series once their results take more.
constexpr std::int64_t most_bytes_a_series = 64 << 20;

bool model_takes(const Model& model, const ProductInput& input) {
  try {
    Evaluator(model).run(model.main(), input.values);
    return true;
  } catch (const ModelError&) {
    return false;
  }
}

/// A product need not run an input that the model refuses, such as a zero that becomes a divisor. Those are dropped.
Calls product_results(const Model& model, const ProductCheck& check, std::vector<ProductInput>& series) {
  Calls calls;
  for (const ProductInput& input : series) calls.push_back(input.values);
  try {
    if (!calls.empty()) calls = check.run(calls);
  } catch (const ProductNotRun&) {
    throw;
  } catch (const Error& error) {
    if (std::erase_if(series, [&](const ProductInput& input) { return !model_takes(model, input); }) > 0)
      return product_results(model, check, series);
    if (error.exit_status() < 3) throw;
    throw CheckError(fmt::format("on {}, it does not run: {}", series.front().name, error.what()));
  }
  if (calls.size() != series.size())
    throw CheckError(fmt::format("it answers {} of {} calls", calls.size(), series.size()));
  return calls;
}

/// The evaluator's own words for an input that it refuses.
[[noreturn]] void explain_no_call(const Model& model, const ProductInput& input) {
  Evaluator(model).run(model.main(), input.values);
  throw ModelError("it fails on the values that the product gives");
}

}  // namespace

void ProductVerifier::note_step(const Model& before, const PassClaims& claims) {
  has_new_interface_ |= claims.fidelity == Fidelity::Lossy || claims.fidelity == Fidelity::ReshapesInterface;
  if (claims.samples.count == 0) return;
  offer_ = claims.samples;
  offered_types_.clear();
  for (const Tensor input : before.main().inputs()) offered_types_.push_back(input.type());
}

std::vector<ProductInput> ProductVerifier::real_inputs(const Model& model, bool any_size) const {
  const std::vector<Tensor> ports = model.main().inputs();
  const auto most = static_cast<std::size_t>(settings_.samples.value_or(usual_real_inputs));
  std::vector<ProductInput> inputs;
  if (settings_.data) {
    try {
      const UserInputs data(model, settings_);
      for (std::size_t index = 0; index < std::min(data.size(), most); ++index)
        inputs.push_back({fmt::format("sample {} of verify.data", index), data[index], false});
    } catch (const UsageError&) {
      // The data is for the original, whose inputs a step may have changed.
      if (!has_new_interface_) throw;
    }
  } else if (offered_types_.size() == ports.size()) {
    for (std::size_t index = 0; index < std::min(offer_.count, most); ++index) {
      std::vector<Array> values = offer_.sample(index);
      for (std::size_t port = 0; port < ports.size(); ++port)
        values[port] = metrics::recoded(values[port], offered_types_[port], ports[port].type());
      inputs.push_back({fmt::format("calibration sample {}", index), std::move(values), false});
    }
  }
  const auto suits = [&](const Array& value, Tensor port) {
    return fits(value, any_size ? port.type() : port.type().with_shape(port.shape().fixed()));
  };
  std::erase_if(inputs, [&](const ProductInput& input) { return !std::ranges::equal(input.values, ports, suits); });
  return inputs;
}

void ProductVerifier::compare(const Model& model, const ProductCheck& check, Value& entry) const {
  std::vector<ProductInput> inputs = made_up_product_inputs(model.main(), check.takes_any_size);
  std::ranges::move(real_inputs(model, check.takes_any_size), std::back_inserter(inputs));
  ProductComparison comparison(model, check, settings_.tolerance);
  const bool has_state = is_stateful(model);
  const std::int64_t length =
      has_state ? std::ssize(inputs) : 1 + (most_bytes_a_series / (comparison.bytes_a_call() + 1));
  std::vector<std::string> tried;
  for (auto next = inputs.begin(); next != inputs.end();) {
    std::vector<ProductInput> series(next, next + std::min(length, inputs.end() - next));
    next += std::ssize(series);
    const Calls results = product_results(model, check, series);
    for (std::size_t call = 0; call < series.size(); ++call) {
      try {
        comparison.compare_call(series[call], results[call]);
        tried.push_back(series[call].name);
      } catch (const ModelError&) {
        if (has_state) break;
      }
    }
    if (options_.on_progress) options_.on_progress("comparing", next - inputs.begin(), inputs.size());
  }
  if (tried.empty()) explain_no_call(model, inputs.front());
  comparison.compare_means();
  entry.set("status", "passed");
  entry.set("inputs", tried);
  entry.set("tensors_compared", comparison.tensors_compared());
  entry.set("max_error", comparison.max_error());
  entry.set("max_steps", comparison.max_steps());
}

void ProductVerifier::check(const ProductCheck& check, PassContext& context) {
  const std::string name = printable(options_.stem + check.product);
  // A pass that is tried again checks its product again.
  std::erase_if(entries_, [&](const Value& entry) { return entry["product"] == Value(check.product); });
  Value& entry =
      entries_.emplace_back(Value::Map{{"product", check.product}, {"method", check.method}, {"status", "skipped"}});
  std::string reason = "it was switched off with --verify off";
  try {
    if (options_.verify != Verify::Off) compare(context.model(), check, entry);
  } catch (const CheckError& error) {
    entry.set("status", "failed");
    entry.set("reason", error.what());
    throw CheckError(
        fmt::format("{} differs from the model: {}. To have it unchecked, use --verify off", name, error.what()));
  } catch (const ProductNotRun& error) {
    reason = error.what();
  } catch (const ModelError& error) {
    reason = fmt::format("the model cannot be evaluated: {}", error.what());
  }
  if (entry["status"] == Value("passed")) {
    const std::int64_t tensors = entry["tensors_compared"].as_int();
    return context.note(fmt::format("{} was {}, and agrees with the model in {} tensor{} on {} inputs", name,
                                    check.method, tensors, tensors == 1 ? "" : "s", entry["inputs"].as_list().size()));
  }
  entry.set("reason", reason);
  if (options_.verify == Verify::Off) return;
  const std::string gap = fmt::format("{} was not checked: {}", name, reason);
  if (settings_.require == Require::Passed) throw CheckError("the pipeline requires verification to pass, but " + gap);
  context.warn(gap);
}

void ProductVerifier::report(Value& verification) const {
  if (!entries_.empty()) verification.set("products", entries_);
}

}  // namespace tflpipe
