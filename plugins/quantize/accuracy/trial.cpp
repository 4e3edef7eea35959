#include "accuracy/trial.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "encoding.h"
#include "plan.h"

namespace tflpipe::quantizer {
namespace {

constexpr std::int64_t most_bytes = std::int64_t{128} << 20;
constexpr double most_decibels = 200;

bool holds_numbers(DType dtype) { return is_float(dtype) || is_integer(dtype) || dtype == DType::Bool; }

std::vector<Tensor> output_tensors(const Model& model, const Sample& sample) {
  std::vector<Tensor> tensors;
  for (const Sample::Call& call : sample.calls) {
    for (const Tensor output : model.graph(call.graph).outputs()) tensors.push_back(output);
  }
  return tensors;
}

/// The outputs to compare, as real values; the others are false. Indices count only if there is nothing else.
std::vector<Array> real_outputs(Evaluator& evaluator, const Model& model, const Sample& sample) {
  const auto is_real = [](Tensor tensor) { return is_float(tensor.dtype()) || tensor.type().is_quantized(); };
  const std::vector<Tensor> tensors = output_tensors(model, sample);
  const bool any_real = std::ranges::any_of(tensors, is_real);
  std::vector<Array> values = run_sample(evaluator, model, sample);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const bool counts = any_real ? is_real(tensors[i]) : holds_numbers(tensors[i].dtype());
    values[i] = counts ? dequantize(values[i], tensors[i].quantization()) : Array();
  }
  return values;
}

/// The place of the maximum in each row of the first output; none if that is not a list of scores.
std::vector<std::int64_t> top_classes(const std::vector<Array>& outputs) {
  if (outputs.empty() || !outputs[0] || outputs[0].shape().rank() == 0 || outputs[0].shape()[-1] < 2) return {};
  const std::span<const float> scores = outputs[0].view<float>();
  const std::size_t width = outputs[0].shape()[-1];
  std::vector<std::int64_t> classes;
  for (std::size_t first = 0; first < scores.size(); first += width) {
    const std::span<const float> row = scores.subspan(first, width);
    classes.push_back(std::ranges::max_element(row) - row.begin());
  }
  return classes;
}

struct Share {
  double hits = 0;
  double count = 0;

  void add(std::span<const std::int64_t> expected, std::span<const std::int64_t> actual) {
    for (std::size_t i = 0; i < std::min(expected.size(), actual.size()); ++i) hits += expected[i] == actual[i] ? 1 : 0;
    count += static_cast<double>(expected.size());
  }
  void add(const std::optional<std::int64_t>& label, std::span<const std::int64_t> actual) {
    if (label && actual.size() == 1) add(std::span(&*label, 1), actual);
  }
  std::optional<double> value() const { return count > 0 ? std::optional(hits / count) : std::nullopt; }
};

std::int64_t bytes_per_sample(const Model& model) {
  std::int64_t bytes = 1;
  for (const Graph graph : entry_graphs(model)) {
    for (const Tensor input : graph.inputs()) bytes += input.type().byte_size();
    for (const Tensor output : graph.outputs()) bytes += 4 * output.shape().element_count();
  }
  return bytes;
}

}  // namespace

Energy Energy::between(const Array& expected, const Array& actual) {
  const std::span<const float> wanted = expected.view<float>();
  const std::span<const float> got = actual.view<float>();
  Energy energy;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (!is_ordinary(wanted[i])) continue;
    const double value = wanted[i];
    const double error = got.size() == wanted.size() && is_ordinary(got[i]) ? got[i] - value : value;
    energy.signal += value * value;
    energy.noise += error * error;
  }
  return energy;
}

Energy& Energy::operator+=(Energy other) {
  signal += other.signal;
  noise += other.noise;
  return *this;
}

double Energy::decibels() const {
  return noise == 0 ? most_decibels : std::clamp(10 * std::log10(signal / noise), -most_decibels, most_decibels);
}

std::string to_string(const Score& score) {
  std::string text = fmt::format("{:.1f} dB", score.sqnr_db);
  if (score.agreement) text += fmt::format(", top-1 agreement {:.1f}%", 100 * *score.agreement);
  if (score.accuracy) text += fmt::format(", accuracy {:.1f}%", 100 * *score.accuracy);
  return text;
}

Trial::Trial(const Model& original, const Dataset& dataset, std::size_t count, int jobs) {
  const Dataset chosen = dataset.thinned(std::clamp<std::size_t>(most_bytes / bytes_per_sample(original), 1, count));
  samples_.resize(chosen.size());
  outputs_.resize(chosen.size());
  std::vector<Evaluator> evaluators = evaluators_for(original, jobs);
  parallel_for(size(), static_cast<int>(evaluators.size()), [&](std::size_t index, int worker) {
    samples_[index] = chosen[index];
    outputs_[index] = real_outputs(evaluators[worker], original, samples_[index]);
  });
}

Trial Trial::first(std::size_t count) const {
  Trial part = *this;
  part.samples_.resize(std::min(count, size()));
  part.outputs_.resize(part.samples_.size());
  return part;
}

Score Trial::measure(const Model& model, int jobs) const {
  std::vector<std::vector<Energy>> energies(size());
  std::vector<std::vector<std::int64_t>> classes(size());
  std::vector<Evaluator> evaluators = evaluators_for(model, jobs);
  parallel_for(size(), static_cast<int>(evaluators.size()), [&](std::size_t index, int worker) {
    const std::vector<Array> outputs = real_outputs(evaluators[worker], model, samples_[index]);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      energies[index].push_back(outputs[i] ? Energy::between(outputs_[index][i], outputs[i]) : Energy());
    }
    classes[index] = top_classes(outputs);
  });

  std::map<TensorId, Energy> totals;
  Share agreement;
  Share accuracy;
  for (std::size_t index = 0; index < size(); ++index) {
    const std::vector<Tensor> tensors = output_tensors(model, samples_[index]);
    for (std::size_t i = 0; i < tensors.size(); ++i) totals[tensors[i]] += energies[index][i];
    agreement.add(top_classes(outputs_[index]), classes[index]);
    accuracy.add(samples_[index].label, classes[index]);
  }
  Score score{most_decibels, agreement.value(), accuracy.value()};
  for (const auto& [output, energy] : totals) score.sqnr_db = std::min(score.sqnr_db, energy.decibels());
  return score;
}

std::optional<double> Trial::original_accuracy() const {
  Share accuracy;
  for (std::size_t index = 0; index < size(); ++index)
    accuracy.add(samples_[index].label, top_classes(outputs_[index]));
  return accuracy.value();
}

}  // namespace tflpipe::quantizer
