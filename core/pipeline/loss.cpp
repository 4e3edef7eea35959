#include "pipeline/loss.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "pipeline/model_change.h"
#include "pipeline/trial.h"
#include "tflpipe/error.h"

namespace tflpipe {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::size_t noise_samples = 3;

struct Energy {
  double signal = 0;
  double noise = 0;
  /// Whether the reference had a finite value to compare.
  bool counts = false;
};

struct SampleResult {
  std::vector<Energy> outputs;
  std::vector<std::int64_t> reference_classes;
  std::vector<std::int64_t> classes;
};

bool is_number(DType dtype) { return is_float(dtype) || is_integer(dtype) || dtype == DType::Bool; }

Energy energy_of(std::span<const float> expected, std::span<const float> actual) {
  if (expected.size() != actual.size()) return {0, infinity, true};
  Energy energy;
  for (std::size_t index = 0; index < expected.size(); ++index) {
    if (!std::isfinite(expected[index])) continue;
    energy.counts = true;
    const double error = static_cast<double>(expected[index]) - actual[index];
    energy.signal += static_cast<double>(expected[index]) * expected[index];
    energy.noise += std::isfinite(error) ? error * error : infinity;
  }
  return energy;
}

// The class of each row; a lone score is a yes or a no, and a plain integer is a class already.
std::vector<std::int64_t> classes_of(const Array& output, const TensorType& type) {
  if (!is_float(type.dtype) && !type.is_quantized()) return output.to_ints();
  const Array real = dequantize(output, type.quantization);
  const std::span<const float> scores = real.view<float>();
  const std::size_t width = real.shape().rank() == 0 ? 1 : real.shape()[-1];
  std::vector<std::int64_t> classes;
  for (auto row = scores.begin(); row != scores.end(); row += static_cast<std::ptrdiff_t>(width)) {
    classes.push_back(width == 1 ? (*row > 0.5F ? 1 : 0)
                                 : std::max_element(row, row + static_cast<std::ptrdiff_t>(width)) - row);
  }
  return classes;
}

struct Pair {
  Evaluator reference;
  Evaluator model;
};

SampleResult run_sample(Pair& pair, Graph reference, Graph graph, std::vector<Array> inputs) {
  const std::vector<Array> expected = pair.reference.run(reference, inputs);
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const TensorType& from = reference.inputs()[index].type();
    const TensorType& to = graph.inputs()[index].type();
    if (!from.same_encoding(to))
      inputs[index] = quantize(dequantize(inputs[index], from.quantization), to.dtype, to.quantization);
  }
  std::vector<Array> actual;
  try {
    actual = pair.model.run(graph, inputs);
  } catch (const NoKernelError&) {
    throw;
  } catch (const ModelError& error) {
    throw CheckError(std::string("the model no longer runs: ") + error.what());
  }

  SampleResult result;
  for (std::size_t index = 0; index < expected.size(); ++index) {
    const TensorType& from = reference.outputs()[index].type();
    const TensorType& to = graph.outputs()[index].type();
    if (!is_number(from.dtype)) {
      result.outputs.push_back({.counts = true});
      continue;
    }
    result.outputs.push_back(energy_of(dequantize(expected[index], from.quantization).view<float>(),
                                       dequantize(actual[index], to.quantization).view<float>()));
    if (index > 0) continue;
    result.reference_classes = classes_of(expected[0], from);
    result.classes = classes_of(actual[0], to);
  }
  return result;
}

std::vector<SampleResult> run_samples(Graph reference, Graph graph, const PassClaims::SampleOffer& samples,
                                      const RunOptions& options) {
  if (reference.inputs().size() != graph.inputs().size() || reference.outputs().size() != graph.outputs().size()) {
    throw CheckError("a lossy pass changed the number of inputs or outputs, so its loss cannot be measured");
  }
  const int jobs = is_stateful(reference.model()) ? 1 : options.jobs;
  std::vector<Pair> workers;
  workers.reserve(jobs);
  workers.push_back({Evaluator(reference.model()), Evaluator(graph.model())});
  while (std::ssize(workers) < jobs) workers.push_back({workers[0].reference.fork(), workers[0].model.fork()});
  std::vector<SampleResult> results(samples.count);
  std::atomic<std::size_t> done = 0;
  parallel_for(samples.count, jobs, [&](std::size_t index, int worker) {
    results[index] = run_sample(workers[worker], reference, graph, samples.sample(index));
    if (options.on_progress) options.on_progress("measuring", ++done, samples.count);
  });
  return results;
}

void note_worst_output(const std::vector<SampleResult>& results, Graph graph, Loss& loss) {
  std::size_t blind = 0;
  for (std::size_t index = 0; const Tensor output : graph.outputs()) {
    Energy total;
    for (const SampleResult& result : results) {
      total.signal += result.outputs[index].signal;
      total.noise += result.outputs[index].noise;
      total.counts = total.counts || result.outputs[index].counts;
    }
    if (!total.counts) {
      loss.gaps.push_back(fmt::format("the output {} held no finite value", describe(output)));
      if (++blind == graph.outputs().size() && graph == graph.model().main()) throw ModelError(loss.gaps.back());
    }
    // Bounded below, so that the report can hold the figure.
    const double sqnr = total.noise == 0 ? infinity : std::max(10 * std::log10(total.signal / total.noise), -999.0);
    if (sqnr < loss.sqnr_db) {
      loss.sqnr_db = sqnr;
      loss.worst_output = describe(output);
    }
    ++index;
  }
}

std::optional<double> agreement(const std::vector<std::int64_t>& a, const std::vector<std::int64_t>& b) {
  if (a.empty() || a.size() > b.size()) return std::nullopt;
  std::size_t same = 0;
  for (std::size_t index = 0; index < a.size(); ++index) same += a[index] == b[index] ? 1 : 0;
  return static_cast<double>(same) / static_cast<double>(a.size());
}

PassClaims::SampleOffer noise_for(Graph graph, std::size_t count) {
  return {count,
          [graph, sizes = telling_sizes(graph)](std::size_t index) { return seeded_inputs(graph, index, sizes); }};
}

}  // namespace

Loss measure_loss(const Model& reference, const Model& model, const VerifySettings& settings,
                  const PassClaims::SampleOffer& offer, const RunOptions& options) {
  std::optional<Samples> data;
  PassClaims::SampleOffer samples = offer;
  if (settings.data) {
    data.emplace(settings.data->path, reference.main(), settings.scaling);
    samples = {data->size(), [&](std::size_t index) { return (*data)[index]; }};
  }
  Loss loss{.on_noise = samples.count == 0, .sqnr_db = infinity};
  if (loss.on_noise) samples = noise_for(reference.main(), settings.samples.value_or(noise_samples));
  loss.samples = samples.count = std::min<std::size_t>(samples.count, settings.samples.value_or(samples.count));

  const std::vector<SampleResult> results = run_samples(reference.main(), model.main(), samples, options);
  note_worst_output(results, model.main(), loss);
  std::vector<std::int64_t> reference_classes;
  std::vector<std::int64_t> classes;
  for (const SampleResult& result : results) {
    std::ranges::copy(result.reference_classes, std::back_inserter(reference_classes));
    std::ranges::copy(result.classes, std::back_inserter(classes));
  }
  loss.top1_agreement = agreement(classes, reference_classes);
  if (data && data->labels() && classes.size() == loss.samples) {
    loss.accuracy = agreement(classes, *data->labels());
    loss.reference_accuracy = agreement(reference_classes, *data->labels());
  }

  // Samples are for the main graph. The other signatures must run too, but noise counts only where it does there.
  for (const Graph graph : entry_graphs(model)) {
    const Graph old = reference.graph(graph.id());
    if (graph == model.main() || !old) continue;
    const std::vector<SampleResult> on_noise = run_samples(old, graph, noise_for(old, noise_samples), options);
    Loss apart{.sqnr_db = infinity};
    note_worst_output(on_noise, graph, loss.on_noise ? loss : apart);
    if (settings.has_gate() && std::isfinite(apart.sqnr_db)) {
      loss.gaps.push_back(
          fmt::format("the data does not feed graph '{}', so no gate applies to it; on noise it has {:.1f} dB",
                      printable(graph.name()), apart.sqnr_db));
    }
  }
  return loss;
}

void check_gates(const Loss& loss, const VerifySettings& settings) {
  const std::string basis = fmt::format("on {} {}", loss.samples, loss.on_noise ? "seeded inputs" : "samples");
  if (settings.min_sqnr_db && loss.sqnr_db < *settings.min_sqnr_db) {
    throw CheckError(fmt::format("the output {} reaches {:.1f} dB {}, but min_sqnr_db is {:g}", loss.worst_output,
                                 loss.sqnr_db, basis, *settings.min_sqnr_db));
  }
  if (settings.min_accuracy && !loss.accuracy) {
    throw UsageError("min_accuracy needs verify.data with a `labels` array, and a model that gives one class a sample");
  }
  const auto check = [&](std::string_view what, std::string_view gate, std::optional<double> reached,
                         std::optional<double> wanted) {
    if (wanted && reached.value_or(0) < *wanted)
      throw CheckError(fmt::format("{} is {:.4g} {}, but {} is {:g}", what, reached.value_or(0), basis, gate, *wanted));
  };
  check("top-1 agreement", "min_top1_agreement", loss.top1_agreement, settings.min_top1_agreement);
  check("accuracy", "min_accuracy", loss.accuracy, settings.min_accuracy);
}

}  // namespace tflpipe
