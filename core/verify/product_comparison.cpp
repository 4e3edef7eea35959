#include "verify/product_comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ops/definition.h"
#include "verify/comparison.h"

namespace tflpipe {
namespace {

bool sums_its_data(Op op) { return macs(op) > 0 || has_property(op, Property::Accumulates); }

}  // namespace

ProductComparison::ProductComparison(const Model& model, const ProductCheck& check, double tolerance)
    : graph_(model.main()), evaluator_(model), places_(graph_.tensor_id_limit()) {
  const auto watch = [&](Tensor tensor, std::string name) {
    Leeway leeway = check.leeway ? check.leeway(tensor) : Leeway{};
    leeway.relative = std::max(leeway.relative, tolerance);
    places_.at(tensor.id()).push_back(watched_.size());
    watched_.push_back({tensor, std::move(name), leeway});
  };
  for (const Tensor output : graph_.outputs())
    watch(output, fmt::format("output {}, {},", watched_.size(), describe(output)));
  for (const Tensor inner : check.inner) {
    const Tensor own = model.counterpart(inner);
    if (!own || own.graph() != graph_ || !own.producer())
      throw Error(fmt::format("no operator of the main graph gives {}", describe(inner)));
    watch(own, "the result of " + describe(own.producer()));
  }
}

void ProductComparison::compare_call(const ProductInput& input, const std::vector<Array>& results) {
  if (results.size() != watched_.size())
    throw CheckError(fmt::format("it gives {} results, where {} are due", results.size(), watched_.size()));
  std::vector<Array> values(graph_.tensor_id_limit());
  std::vector<int> reads(values.size());
  terms_ = {};
  for (std::size_t index = 0; const Tensor tensor : graph_.inputs())
    values[tensor.id()] = settle(tensor, input.values[index++], input, results);
  for (const Tensor output : graph_.outputs()) {
    if (output.is_constant()) settle(output, output.value(), input, results);
  }
  for (const Op op : graph_.ops()) {
    std::vector<Array> operands;
    for (const Tensor tensor : op.inputs()) {
      // The evaluator keeps the variables.
      operands.push_back(tensor && (!tensor.is_variable() || tensor.is_graph_input()) ? values[tensor.id()] : Array{});
      if (tensor && ++reads[tensor.id()] == tensor.use_count()) values[tensor.id()] = {};
    }
    const std::vector<Array> computed = evaluator_.run(op, operands);
    terms_ = sums_its_data(op) ? operands.at(weight_layout(op.code()).value_or(WeightLayout()).data) : Array();
    for (std::size_t index = 0; const Tensor tensor : op.outputs()) {
      if (tensor) values[tensor.id()] = settle(tensor, computed[index], input, results);
      ++index;
    }
  }
}

Array ProductComparison::settle(Tensor tensor, const Array& expected, const ProductInput& input,
                                const std::vector<Array>& results) {
  const Array* given = nullptr;
  for (const std::size_t place : places_[tensor.id()]) {
    Watched& watched = watched_[place];
    if (!results[place] && place >= graph_.outputs().size()) continue;
    given = &results[place];
    const std::string fault = mismatch(watched, expected, *given, input.is_varied);
    if (!fault.empty()) throw CheckError(fmt::format("on {}, {} {}", input.name, watched.name, fault));
    watched.was_compared = true;
  }
  return given != nullptr ? *given : expected;
}

std::string ProductComparison::mismatch(Watched& watched, const Array& expected, const Array& actual, bool is_varied) {
  if (!actual) return "is missing";
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return fmt::format("is {} where the model has {}", to_string(TensorType{actual.dtype(), actual.shape()}),
                       to_string(TensorType{expected.dtype(), expected.shape()}));
  }
  if (is_float(actual.dtype()) || actual.dtype() == DType::Complex64) return float_mismatch(watched, expected, actual);
  if (expected == actual) return {};
  if (!is_integer(actual.dtype()) && actual.dtype() != DType::Bool) return "has other elements than in the model";
  return integer_mismatch(watched, expected, actual, is_varied);
}

std::string ProductComparison::float_mismatch(Watched& watched, const Array& expected, const Array& actual) {
  const std::vector<float> wanted = expected.to_floats();
  const std::vector<float> given = actual.to_floats();
  float magnitude = std::max(magnitude_of(wanted), watched.usual_magnitude);
  // A sum may be small by chance, while its rounding goes by the size of its terms.
  if (terms_ && terms_.dtype() == DType::Float32)
    magnitude = std::max(magnitude, magnitude_of(terms_.view<float>()) / 100);
  if (!watched.was_compared) watched.usual_magnitude = magnitude;
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    // Nor does a NaN promise anything.
    if (!(std::abs(wanted[index]) <= watched.leeway.largest)) continue;
    const double error = std::abs(given[index] - wanted[index]) / std::max(magnitude, std::abs(wanted[index]));
    if (!(error <= watched.leeway.relative)) {
      return fmt::format(
          "has {:.7g} at element {} where the model has {:.7g} (off by {:.2g} of the largest value; {:g} is allowed)",
          given[index], index, wanted[index], error, watched.leeway.relative);
    }
    max_error_ = std::max(max_error_, error);
  }
  return {};
}

std::string ProductComparison::integer_mismatch(Watched& watched, const Array& expected, const Array& actual,
                                                bool is_varied) {
  const std::vector<std::int64_t> wanted = expected.to_ints();
  const std::vector<std::int64_t> given = actual.to_ints();
  const IntegerRange ends = is_integer(actual.dtype()) ? range_of(actual.dtype()) : IntegerRange{0, 1};
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    const auto steps = static_cast<double>(static_cast<long double>(given[index]) - wanted[index]);
    if (std::abs(steps) > watched.leeway.steps) {
      return fmt::format("has {} at element {} where the model has {} (off by {:g}; {:g} is allowed)", given[index],
                         index, wanted[index], std::abs(steps), watched.leeway.steps);
    }
    max_steps_ = std::max(max_steps_, std::abs(steps));
    // A saturated element can err only one way.
    if (!is_varied || wanted[index] == ends.min || wanted[index] == ends.max) continue;
    watched.summed_steps += steps;
    watched.summed_sizes += std::abs(steps);
    ++watched.summed_count;
  }
  return {};
}

void ProductComparison::compare_means() const {
  for (const Watched& watched : watched_) {
    const double count = watched.summed_count;
    if (watched.summed_sizes > (watched.leeway.usual_steps * count) + watched.leeway.steps) {
      throw CheckError(fmt::format("on varied inputs, {} is usually {:.2f} steps off ({:g} is allowed)", watched.name,
                                   watched.summed_sizes / count, watched.leeway.usual_steps));
    }
    // The second term is what chance may add to a sum of so many errors.
    if (std::abs(watched.summed_steps) <=
        (watched.leeway.mean_steps * count) + (watched.leeway.steps * std::sqrt(count)))
      continue;
    throw CheckError(fmt::format("on varied inputs, {} is off by {:+.2f} steps on average ({:g} is allowed)",
                                 watched.name, watched.summed_steps / count, watched.leeway.mean_steps));
  }
}

std::int64_t ProductComparison::bytes_a_call() const {
  std::int64_t bytes = 0;
  for (const Watched& watched : watched_) bytes += watched.tensor.type().byte_size();
  return bytes;
}

std::size_t ProductComparison::tensors_compared() const {
  return std::ranges::count_if(places_, [&](const std::vector<std::size_t>& places) {
    return !places.empty() && watched_[places.front()].was_compared;
  });
}

}  // namespace tflpipe
