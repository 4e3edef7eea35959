#include "calibration/dataset.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "plan.h"
#include "tflpipe/error.h"

namespace tflpipe::quantizer {
namespace {

constexpr std::size_t fewest_to_split = 10;
constexpr std::size_t most_held_out = 500;

struct Source {
  int graph;
  Samples samples;
};

Sample read_sample(const std::vector<Source>& sources, std::size_t index) {
  Sample sample;
  for (const auto& [graph, samples] : sources) {
    if (index >= samples.size()) continue;
    if (sample.calls.empty() && samples.labels()) sample.label = samples.labels()->at(index);
    sample.calls.push_back({graph, samples[index]});
  }
  return sample;
}

}  // namespace

Dataset::Dataset(std::function<Sample(std::size_t)> read, std::size_t count, bool is_sequence)
    : read_(std::move(read)),
      positions_(count),
      main_graph_count_(count),
      is_sequence_(is_sequence),
      file_size_(count) {
  std::iota(positions_.begin(), positions_.end(), 0);
}

Dataset Dataset::open(const std::string& path, const PictureScaling& scaling,
                      const std::vector<metrics::Feedback>& fed_back, PassContext& context) {
  std::vector<Source> sources;
  std::vector<std::string> problems;
  std::size_t count = 0;
  for (const Graph graph : entry_graphs(context.model())) {
    try {
      const auto fed = graph == context.model().main() ? metrics::fed_inputs(graph, fed_back) : std::vector<Tensor>();
      sources.push_back({graph.id(), Samples(path, graph, scaling, fed)});
      count = std::max(count, sources.back().samples.size());
    } catch (const UsageError& error) {
      problems.emplace_back(error.what());
    }
  }
  if (sources.empty()) throw UsageError(problems.front());
  for (const std::string& problem : problems) context.warn(fmt::format("a signature is not calibrated: {}", problem));
  Dataset dataset([sources](std::size_t index) { return read_sample(sources, index); }, count,
                  is_stateful(context.model()));
  dataset.main_graph_count_ = sources[0].graph == context.model().main().id() ? sources[0].samples.size() : 0;
  return dataset;
}

Dataset Dataset::seeded(const Model& model, std::size_t count) {
  std::vector<Sample> samples(count);
  std::uint64_t seed = 0;
  for (Sample& sample : samples) {
    for (const Graph graph : entry_graphs(model)) {
      Sample::Call& call = sample.calls.emplace_back(Sample::Call{graph.id(), {}});
      for (const Tensor input : graph.inputs())
        call.inputs.push_back(seeded_value(input, input.shape().fixed(), ++seed));
    }
  }
  return {[samples](std::size_t index) { return samples[index]; }, count, is_stateful(model)};
}

Dataset Dataset::filtered(const std::function<bool(std::size_t)>& keep) const {
  Dataset part = *this;
  part.positions_.clear();
  for (std::size_t index = 0; index < size(); ++index) {
    if (keep(index)) part.positions_.push_back(positions_[index]);
  }
  return part;
}

Dataset Dataset::thinned(std::size_t count) const {
  return filtered([&](std::size_t index) { return is_sequence_ ? index < count : index * count % size() < count; });
}

Dataset Dataset::in_closed_loop(const Model& model, std::vector<metrics::Feedback> fed_back) const {
  Dataset loop = of_main_graph();
  const auto states = std::make_shared<std::map<std::size_t, std::vector<Array>>>();
  loop.is_sequence_ = true;
  loop.fed_back_ = std::move(fed_back);
  loop.read_ = [read = read_, pairs = loop.fed_back_, states](std::size_t position) {
    Sample sample = read(position);
    const auto state = states->find(position);
    for (std::size_t index = 0; state != states->end() && index < pairs.size(); ++index)
      metrics::feed(sample.calls.front().inputs[pairs[index].input], state->second[index]);
    return sample;
  };
  Evaluator evaluator(model);
  for (std::size_t index = 1; index < loop.size(); ++index) {
    const std::vector<Array> results = run_sample(evaluator, model, loop[index - 1]);
    for (const metrics::Feedback& pair : loop.fed_back_)
      (*states)[loop.positions_[index]].push_back(results[pair.output]);
  }
  return loop;
}

Dataset Dataset::followed_by(const Dataset& other) const {
  Dataset both = *this;
  both.read_ = [first = read_, second = other.read_, size = file_size_](std::size_t position) {
    return position < size ? first(position) : second(position - size);
  };
  for (const std::size_t position : other.positions_) both.positions_.push_back(file_size_ + position);
  return both;
}

Dataset Dataset::of_main_graph() const {
  return filtered([&](std::size_t index) { return position(index) < main_graph_count_; });
}

Dataset::Split Dataset::split() const {
  const std::size_t count = size() < fewest_to_split ? 0 : std::min(size() / 5, most_held_out);
  // Files are often sorted by class, so the samples are taken from all over, unless they are one sequence.
  const auto is_held_out = [&](std::size_t index) {
    return is_sequence_ ? index >= size() - count : (index + 1) * count % size() < count;
  };
  return {filtered([&](std::size_t index) { return !is_held_out(index); }), filtered(is_held_out)};
}

std::vector<Evaluator> evaluators_for(const Model& model, int jobs) {
  std::vector<Evaluator> evaluators;
  evaluators.emplace_back(model);
  const int count = jobs > 1 && is_stateful(model) ? 1 : jobs;
  while (std::ssize(evaluators) < count) evaluators.push_back(evaluators.front().fork());
  return evaluators;
}

std::vector<Array> run_sample(Evaluator& evaluator, const Model& model, const Sample& sample, const RunHooks& hooks) {
  std::vector<Array> outputs;
  for (const Sample::Call& call : sample.calls) {
    for (Array& output : evaluator.run(model.graph(call.graph), call.inputs, hooks))
      outputs.push_back(std::move(output));
  }
  return outputs;
}

}  // namespace tflpipe::quantizer
