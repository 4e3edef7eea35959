#include "view/value_diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "tflpipe/eval.h"
#include "tflpipe/samples.h"
#include "verify/data/scaling.h"
#include "verify/metrics/parts.h"
#include "verify/metrics/yardstick.h"
#include "verify/trial.h"
#include "view/wording.h"

namespace tflpipe::view {
namespace {

constexpr std::size_t seeded_calls = 3;

/// The tensors of a graph that are computed or fed, by name. A name that repeats stands for none of them.
std::unordered_map<std::string, Tensor> named_tensors(Graph graph) {
  std::unordered_map<std::string, Tensor> named;
  for (const Tensor tensor : graph.tensors()) {
    if (tensor.name().empty() || !(tensor.producer() || tensor.is_graph_input())) continue;
    if (!named.emplace(tensor.name(), tensor).second) named[tensor.name()] = {};
  }
  std::erase_if(named, [](const auto& entry) { return !entry.second; });
  return named;
}

bool is_real(const TensorType& type) { return is_float(type.dtype) || is_integer(type.dtype); }

/// The same real values in another tensor's encoding.
Array converted(const Array& value, const TensorType& from, const TensorType& to) {
  return is_real(from) && is_real(to) ? metrics::recoded(value, from, to) : value;
}

/// The raw values behind a value of `from`, scaled for `to`.
Array rescaled(const Array& value, Tensor from, const data::Scaling& old, Tensor to, const data::Scaling& fresh) {
  return data::encoded(fresh.to_real(old.to_raw(dequantize(value, from.quantization()))), to.type());
}

bool accepts(Tensor input, const Array& value) {
  const Shape& shape = input.shape();
  const auto fits = [](Dim declared, Dim given) { return declared.dynamic || declared.size == given.size; };
  return value.dtype() == input.dtype() &&
         (!shape.has_rank() || std::ranges::equal(shape.dims(), value.shape().dims(), fits));
}

/// For each tensor of `second` and the graphs that it runs, the tensor of `first` that should hold the same.
class Pairing {
 public:
  Pairing(Graph first, Graph second) {
    pair_by_name(first, second);
    pair_by_place(first.inputs(), second.inputs());
    pair_by_place(first.outputs(), second.outputs());
    const std::vector<Graph> others = first.model().graphs();
    for (const Graph inner : second.model().graphs()) {
      if (inner == second || std::ranges::count(others, inner.name(), &Graph::name) != 1) continue;
      pair_by_name(*std::ranges::find(others, inner.name(), &Graph::name), inner);
    }
  }

  /// Null if there is none.
  Tensor operator[](Tensor of_second) const {
    const auto found = pairs_.find(of_second);
    return found == pairs_.end() ? Tensor() : found->second;
  }

 private:
  void pair_by_name(Graph first, Graph second) {
    const auto named = named_tensors(first);
    for (const auto& [name, tensor] : named_tensors(second)) {
      if (const auto found = named.find(name); found != named.end()) pairs_[tensor] = found->second;
    }
  }

  /// Callers go by place, so that counts unless the ports have only been reordered, or there are more or fewer.
  void pair_by_place(const std::vector<Tensor>& first, const std::vector<Tensor>& second) {
    const auto keeps_its_name = [&](Tensor port) { return std::ranges::count(first, (*this)[port]) > 0; };
    if (first.size() != second.size() || std::ranges::all_of(second, keeps_its_name)) return;
    for (std::size_t index = 0; index < first.size(); ++index) {
      // A port that is an inner tensor of the first model is where a part was cut out.
      const bool is_cut = (*this)[second[index]] && !keeps_its_name(second[index]);
      if (!is_cut) pairs_[second[index]] = first[index];
    }
  }

  std::unordered_map<Tensor, Tensor> pairs_;
};

/// The second model's error in an output, over all calls.
struct OutputError {
  explicit OutputError(Tensor output) : output(output), form(output) {}

  /// What the tolerance lets pass beside the largest values may be all that a part of small ones holds.
  bool exceeds(const Tolerance& tolerance, const metrics::Energy& part) const {
    // Where large terms cancel, rounding alone leaves a small part less exact than the tolerance.
    constexpr double beyond_rounding_db = 40;
    return is_in_float && part.decibels() < beyond_rounding_db &&
           std::sqrt(part.noise / part.count) > tolerance.relative * part.peak;
  }

  Tensor output;
  metrics::OutputForm form;
  metrics::PartTally tally;
  /// In both models.
  bool is_in_float = true;
};

ValueDifference difference_in(Tensor tensor, std::string how) {
  const Op producer = tensor.producer();
  return {tensor.name(), producer ? producer.kind() : "", tensor.is_graph_output(), std::move(how)};
}

class Differ {
 public:
  Differ(const Model& first, const Model& second, const Tolerance& tolerance, const PictureScaling& scaling)
      : first_(first), second_(second), tolerance_(tolerance) {
    const std::vector<Tensor> inputs = first.main().inputs();
    const std::vector<PictureScaling> shares = data::share_out(scaling, inputs);
    const Pairing pairing(first.main(), second.main());
    for (const Tensor other : second.main().inputs()) {
      const auto own = std::ranges::find(inputs, pairing[other]);
      if (own == inputs.end()) continue;
      const PictureScaling& given = own->dtype() == DType::UInt8 ? scaling : shares[own - inputs.begin()];
      if (auto both = data::differing_scalings(*own, other, given)) scalings_.emplace(other, std::move(*both));
    }
  }

  /// One call of both graphs.
  void call(Graph first, Graph second, std::vector<Array> inputs) {
    const Pairing pairing(first, second);
    round_to_both(first, second, pairing, inputs);
    expected_.clear();
    const auto record = [&](Tensor tensor, const Array& value) {
      expected_.emplace(tensor, value);
      order_.emplace(tensor, order_.size());
    };
    const std::vector<Array> outputs = first_.run(first, inputs, hooks(record));
    for (std::size_t index = 0; index < outputs.size(); ++index) record(first.outputs()[index], outputs[index]);

    const auto fed = inputs_for(second, pairing);
    if (!fed) return;
    std::unordered_set<Tensor> seen;
    const auto check = [&](Tensor tensor, const Array& value) {
      const bool was_fed = tensor.graph() == second && tensor.is_graph_input() && !tensor.is_graph_output();
      if (!was_fed && seen.insert(tensor).second) compare_with(pairing[tensor], tensor, value);
    };
    const std::vector<Array> results = second_.run(second, *fed, hooks(check));
    for (std::size_t index = 0; index < results.size(); ++index) {
      const Tensor output = second.outputs()[index];
      check(output, results[index]);
      if (!pairing[output]) gaps_.insert(fmt::format("the second model's output {} has no counterpart", index));
    }
  }

  ValueDiff result() && {
    ValueDiff diff{compared_.size(), max_error_, {}, {gaps_.begin(), gaps_.end()}};
    for (const auto& [place, error] : errors_) judge_parts(place, error);
    for (auto& [place, difference] : differences_) diff.differences.push_back(std::move(difference));
    return diff;
  }

 private:
  /// An output has the ratio of its worst part.
  void judge_parts(std::size_t place, const OutputError& error) {
    const std::vector<metrics::Part> parts = error.tally.parts(error.form);
    const metrics::Part& worst =
        *std::ranges::min_element(parts, {}, [](const metrics::Part& part) { return part.energy.decibels(); });
    if (!worst.place.empty() && error.exceeds(tolerance_, worst.energy))
      differences_.emplace(place, difference_in(error.output, "its small values differ"));
    const auto difference = differences_.find(place);
    if (difference == differences_.end() || std::abs(worst.energy.decibels()) >= metrics::most_decibels) return;
    difference->second.sqnr_db = worst.energy.decibels();
    if (!worst.place.empty()) difference->second.how += "; the worst part is that " + worst.place;
  }

  /// An operator with no kernel gives values seeded by its results' names, and so the same in both models.
  RunHooks hooks(std::function<void(Tensor, const Array&)> observe) {
    return {std::move(observe), [this](Op op, const std::string& reason) {
              gaps_.insert(fmt::format("seeded values stand in for {}: {}", describe(op), reason));
              std::vector<Array> values;
              for (const Tensor output : op.outputs()) {
                values.push_back(seeded_value(output, output.shape().fixed(),
                                              content_hash(std::as_bytes(std::span(output.name())))));
              }
              return values;
            }};
  }

  /// A value of the first model's `source`, for an input of the second.
  Array carried_over(const Array& value, Tensor source, Tensor input) const {
    const auto both = scalings_.find(input);
    if (both == scalings_.end()) return converted(value, source.type(), input.type());
    return rescaled(value, source, both->second.first, input, both->second.second);
  }

  /// Where only the second model's input is quantised, the first gets values that the second can hold.
  void round_to_both(Graph first, Graph second, const Pairing& pairing, std::vector<Array>& inputs) const {
    const std::vector<Tensor> ports = first.inputs();
    for (const Tensor other : second.inputs()) {
      const auto port = std::ranges::find(ports, pairing[other]);
      if (port == ports.end()) continue;
      Array& value = inputs[port - ports.begin()];
      value = carried_over(value, *port, other);
      const auto both = scalings_.find(other);
      if (both == scalings_.end()) value = converted(value, other.type(), port->type());
      else value = rescaled(value, other, both->second.second, *port, both->second.first);
    }
  }

  std::optional<std::vector<Array>> inputs_for(Graph second, const Pairing& pairing) {
    std::vector<Array> inputs;
    for (const Tensor input : second.inputs()) {
      const auto source = expected_.find(pairing[input]);
      const Array value = source == expected_.end() ? Array() : carried_over(source->second, source->first, input);
      if (!value || !accepts(input, value)) {
        const std::string offered = value ? "is " + type_text(source->first) : "has no such tensor";
        differences_.emplace(
            0, ValueDifference{
                   input.name(), "", false,
                   fmt::format("the models cannot be given the same input: the second takes {}, and the first {}",
                               type_text(input), offered)});
        return std::nullopt;
      }
      inputs.push_back(value);
    }
    return inputs;
  }

  void compare_with(Tensor original, Tensor tensor, const Array& value) {
    const auto expected = expected_.find(original);
    if (expected == expected_.end() || original.dtype() == DType::Resource) return;
    const Comparison comparison = compare(expected->second, original.type(), value, tensor.type(), tolerance_);
    compared_.insert(order_.at(original));
    max_error_ = std::max(max_error_, comparison.relative_error);
    if (original.is_graph_output() && is_real(original.type()) && is_real(tensor.type()) &&
        value.shape().sizes() == expected->second.shape().sizes()) {
      OutputError& error = errors_.try_emplace(order_.at(original), original).first->second;
      error.tally.add(error.form, dequantize(expected->second, original.quantization()),
                      dequantize(value, tensor.quantization()));
      error.is_in_float = is_float(original.dtype()) && is_float(tensor.dtype());
    }
    if (comparison.mismatch) differences_.emplace(order_.at(original), difference_in(original, *comparison.mismatch));
  }

  Evaluator first_;
  Evaluator second_;
  Tolerance tolerance_;
  /// For each input of the second model that is scaled otherwise than the first's, the first's scaling and its own.
  std::unordered_map<Tensor, std::pair<data::Scaling, data::Scaling>> scalings_;
  /// The first model's values in this call; for a loop's body, those of its first round.
  std::unordered_map<Tensor, Array> expected_;
  /// Each of its tensors' place in the order of execution.
  std::unordered_map<Tensor, std::size_t> order_;
  std::map<std::size_t, ValueDifference> differences_;
  std::map<std::size_t, OutputError> errors_;
  std::set<std::size_t> compared_;
  std::set<std::string> gaps_;
  double max_error_ = 0;
};

std::vector<std::pair<Graph, Graph>> shared_entries(const Model& first, const Model& second) {
  std::vector<std::pair<Graph, Graph>> entries;
  const std::vector<Signature> others = second.signatures();
  for (const Signature& signature : first.signatures()) {
    const auto other = std::ranges::find(others, signature.key, &Signature::key);
    if (other != others.end()) entries.emplace_back(signature.graph, other->graph);
  }
  if (std::ranges::count(entries, second.main(), &std::pair<Graph, Graph>::second) == 0) {
    entries.emplace(entries.begin(), first.main(), second.main());
  }
  return entries;
}

}  // namespace

ValueDiff diff_values(const Model& first, const Model& second, const Tolerance& tolerance,
                      const std::optional<std::string>& data, const PictureScaling& scaling) {
  Differ differ(first, second, tolerance, scaling);
  if (data) {
    const Samples samples(*data, first.main(), scaling);
    for (std::size_t index = 0; index < samples.size(); ++index)
      differ.call(first.main(), second.main(), samples[index]);
    return std::move(differ).result();
  }
  for (std::size_t call = 0; call < seeded_calls; ++call) {
    // Wider noise in the second call reaches the limits of activations such as RELU6.
    const float spread = call == 1 ? 4 : 1;
    for (const auto& [own, other] : shared_entries(first, second)) {
      const bool alike = std::ranges::equal(own.inputs(), other.inputs(), {}, &Tensor::shape, &Tensor::shape);
      differ.call(own, other, seeded_inputs(own, call, alike ? representative_sizes(own) : Sizes::Stored, spread));
    }
  }
  return std::move(differ).result();
}

}  // namespace tflpipe::view
