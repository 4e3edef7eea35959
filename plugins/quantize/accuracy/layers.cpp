#include "accuracy/layers.h"

#include <atomic>

#include "encoding.h"

namespace tflpipe::quantizer {
namespace {

using metrics::Energy;

/// A range leaves out the values that no reader tells apart, such as those below zero before a RELU.
Array within_range_of(Tensor tensor, Array values) {
  if (!has_encoding(tensor)) return values;
  const Range range = Encoding::of(tensor.type()).range();
  for (float& value : values.mutable_view<float>()) value = std::clamp(value, range.low, range.high);
  return values;
}

}  // namespace

void compare_results(const Model& source, const Model& quantized, const Plan& plan, const Trial& trial, int jobs,
                     const ResultVisitor& visit) {
  const auto is_watched = [&](Tensor tensor) {
    const Op op = tensor.producer();
    return op && op.output() == tensor && plan.contains(op) && (is_float32(tensor) || tensor.type().is_quantized());
  };
  std::vector<Evaluator> before = evaluators_for(source, jobs);
  std::vector<Evaluator> after = evaluators_for(quantized, jobs);
  parallel_for(trial.size(), static_cast<int>(before.size()), [&](std::size_t index, int worker) {
    // In a loop, the first round stands for all.
    std::map<OpId, Array> expected;
    const auto keep = [&](Tensor tensor, const Array& value) {
      if (is_watched(tensor)) expected.try_emplace(tensor.producer(), dequantize(value, tensor.quantization()));
    };
    const auto compare = [&](Tensor tensor, const Array& value) {
      const auto entry = is_watched(tensor) ? expected.extract(tensor.producer()) : decltype(expected)::node_type();
      if (entry)
        visit(index, entry.key(), within_range_of(tensor, entry.mapped()), dequantize(value, tensor.quantization()));
    };
    run_sample(before[worker], source, trial.sample(index), {.observe = keep});
    run_sample(after[worker], quantized, trial.sample(index), {.observe = compare});
  });
}

std::map<OpId, double> result_errors(const Model& source, const Model& quantized, const Plan& plan, const Trial& trial,
                                     int jobs) {
  std::vector<std::map<OpId, Energy>> energies(trial.size());
  compare_results(source, quantized, plan, trial, jobs,
                  [&](std::size_t sample, OpId op, const Array& expected, const Array& actual) {
                    energies[sample][op] = Energy::between(expected.view<float>(), actual.view<float>());
                  });
  std::map<OpId, Energy> totals;
  for (const auto& sample : energies) {
    for (const auto& [op, energy] : sample) totals[op] += energy;
  }
  std::map<OpId, double> decibels;
  for (const auto& [op, energy] : totals) decibels[op] = energy.decibels();
  return decibels;
}

std::map<OpId, double> sensitivities(const Model& source, const Scheme& scheme, const std::vector<OpId>& layers,
                                     const Trial& trial, PassContext& context) {
  std::vector<double> measured(layers.size());
  std::atomic<std::size_t> done = 0;
  parallel_for(layers.size(), context.jobs(), [&](std::size_t index, int) {
    Model model = source;
    scheme.apply(model, {{layers[index], scheme.layers.at(layers[index])}});
    measured[index] = trial.measure(model, {}).sqnr_db();
    context.progress("measuring layers", ++done, layers.size());
  });
  std::map<OpId, double> decibels;
  for (std::size_t index = 0; index < layers.size(); ++index) decibels[layers[index]] = measured[index];
  return decibels;
}

}  // namespace tflpipe::quantizer
