#include "verify/metrics/state.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <tuple>
#include <unordered_map>

#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe::metrics {
namespace {

std::size_t position_of(const std::vector<Tensor>& ports, std::string_view reference, std::string_view what) {
  return std::ranges::find(ports, find_tensor(ports, reference, what)) - ports.begin();
}

/// The tensor's own name, then those that signatures give it.
std::vector<std::string> names_of(Tensor port) {
  std::vector<std::string> names{port.name()};
  for (const Signature& signature : port.graph().model().signatures()) {
    for (const auto* entries : {&signature.inputs, &signature.outputs}) {
      for (const Signature::Entry& entry : *entries) {
        if (entry.tensor == port) names.push_back(entry.name);
      }
    }
  }
  return names;
}

bool is_named_like_state(Tensor port) {
  constexpr std::array words{"cache", "carry", "gru", "hidden", "lstm", "memory", "past", "prev", "rnn", "state"};
  return std::ranges::any_of(names_of(port), [&](std::string name) {
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
    // TensorFlow gives this name to every output.
    if (name.starts_with("statefulpartitionedcall")) return false;
    return std::ranges::any_of(words, [&](const char* word) { return name.find(word) != std::string::npos; });
  });
}

/// For each tensor that depends on `input`, the fewest operators between the two.
std::unordered_map<Tensor, int> distances_from(Tensor input) {
  std::unordered_map<Tensor, int> distances{{input, 0}};
  std::vector<Tensor> reached{input};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const int distance = distances[reached[next]] + 1;
    for (const Use& use : reached[next].uses()) {
      for (const Tensor result : use.op.outputs()) {
        if (distances.emplace(result, distance).second) reached.push_back(result);
      }
    }
  }
  return distances;
}

/// An output that is computed from an input of its own shape, in a model that has other inputs to work on. Unless its
/// name says so, the model must be a network with another output, or every sum of two inputs would be taken for state.
std::vector<Feedback> likely_feedback(Graph graph) {
  const std::vector<Tensor> inputs = graph.inputs();
  const std::vector<Tensor> outputs = graph.outputs();
  const bool could_be_recurrent = outputs.size() > 1 && macs(graph.model()) > 0;
  struct Candidate {
    std::tuple<bool, bool, int> rank;
    Feedback pair;
  };
  std::vector<Candidate> candidates;
  for (std::size_t in = 0; in < inputs.size() && inputs.size() > 1; ++in) {
    if (!is_float(inputs[in].dtype()) && !inputs[in].type().is_quantized()) continue;
    const std::unordered_map<Tensor, int> distances = distances_from(inputs[in]);
    for (std::size_t out = 0; out < outputs.size(); ++out) {
      if (outputs[out].dtype() != inputs[in].dtype() || outputs[out].shape().fixed() != inputs[in].shape().fixed() ||
          !distances.contains(outputs[out]) || outputs[out] == inputs[in]) {
        continue;
      }
      const bool is_named = is_named_like_state(inputs[in]) || is_named_like_state(outputs[out]);
      // The first input is most often the frame.
      if (is_named || could_be_recurrent)
        candidates.push_back({{!is_named, in == 0, distances.at(outputs[out])}, {out, in}});
    }
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::rank);
  std::vector<Feedback> pairs;
  for (const auto& [rank, pair] : candidates) {
    const bool is_taken = std::ranges::count(pairs, pair.input, &Feedback::input) > 0 ||
                          std::ranges::count(pairs, pair.output, &Feedback::output) > 0;
    if (!is_taken && pairs.size() + 1 < inputs.size()) pairs.push_back(pair);
  }
  return pairs;
}

/// A name that is safe to paste into a shell and means this port alone; else its position.
std::string reference_to(const std::vector<Tensor>& ports, std::size_t position) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_/.:").find(static_cast<char>(letter)) != std::string::npos;
  };
  const std::string name = names_of(ports[position]).back();
  const auto shares_it = [&](Tensor port) { return std::ranges::count(names_of(port), name) > 0; };
  const bool serves =
      !name.empty() && std::ranges::all_of(name, is_plain) && std::ranges::count_if(ports, shares_it) == 1;
  return serves ? name : std::to_string(position);
}

}  // namespace

std::vector<Feedback> read_feedback(Graph graph, std::span<const std::string> words) {
  if (words.size() == 1 && words[0] == "none") return {};
  const std::vector<Tensor> inputs = graph.inputs();
  const std::vector<Tensor> outputs = graph.outputs();
  std::vector<Feedback> pairs;
  for (const std::string_view word : words) {
    const std::size_t sign = word.find('=');
    if (sign == std::string_view::npos)
      throw UsageError(fmt::format("state takes OUTPUT=INPUT pairs, or none, but got '{}'", printable(word)));
    const Feedback pair{position_of(outputs, word.substr(0, sign), "output"),
                        position_of(inputs, word.substr(sign + 1), "input")};
    const Tensor from = outputs[pair.output];
    const Tensor to = inputs[pair.input];
    const bool sizes_differ = from.shape().is_static() && to.shape().is_static() && from.shape().rank() > 0 &&
                              from.shape().element_count() != to.shape().element_count();
    if (sizes_differ) {
      throw UsageError(fmt::format("state: {} is {} and cannot be copied to {}, which is {}", describe(from),
                                   to_string(from.shape()), describe(to), to_string(to.shape())));
    }
    if (std::ranges::count(pairs, pair.input, &Feedback::input) > 0)
      throw UsageError(fmt::format("state feeds {} twice", describe(to)));
    pairs.push_back(pair);
  }
  return pairs;
}

void ask_about_feedback(Graph graph, std::string_view option) {
  std::vector<std::string> words;
  for (const Feedback& pair : likely_feedback(graph))
    words.push_back(reference_to(graph.outputs(), pair.output) + "=" + reference_to(graph.inputs(), pair.input));
  if (words.empty()) return;
  const std::string setting = words.size() == 1 ? fmt::format("{}={}", option, words[0])
                                                : fmt::format("'{}=[{}]'", option, fmt::join(words, ", "));
  throw CheckError(fmt::format(
      "an output looks like state. Does the app copy it to an input before the next call? Errors then add up, so the "
      "result cannot be checked without knowing. If it does, give the samples in their order and say "
      "--set {} (OUTPUT=INPUT); if not, --set {}=none",
      setting, option));
}

void feed(Array& input, const Array& state) {
  input = state.size() == input.size() ? state.reshaped(input.shape()) : state;
}

std::vector<Tensor> fed_inputs(Graph graph, std::span<const Feedback> pairs) {
  std::vector<Tensor> tensors;
  for (const Feedback& pair : pairs) tensors.push_back(graph.inputs().at(pair.input));
  return tensors;
}

}  // namespace tflpipe::metrics
