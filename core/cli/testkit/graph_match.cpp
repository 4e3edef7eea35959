#include "cli/testkit/graph_match.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "tflpipe/error.h"
#include "tflpipe/format.h"
#include "verify/comparison.h"

namespace tflpipe::testkit {
namespace {

// Written numbers have fewer digits than computed ones.
constexpr double rounding = 1e-5;

void require(bool condition, const std::string& what, const std::string& expected, const std::string& actual) {
  if (!condition) throw CheckError(fmt::format("{}: expected {}, found {}", what, expected, actual));
}

void require_count(const std::string& what, std::size_t expected, std::size_t actual) {
  require(expected == actual, "the number of " + what, std::to_string(expected), std::to_string(actual));
}

bool same_type(const TensorType& expected, TensorType actual) {
  const auto near = [](float a, float b) { return std::abs(a - b) <= rounding * std::abs(a); };
  if (std::ranges::equal(expected.quantization.scales, actual.quantization.scales, near))
    actual.quantization.scales = expected.quantization.scales;
  return expected.same_encoding(actual) && expected.shape.dims() == actual.shape.dims();
}

// The option only repeats a RESHAPE's second input.
Value options_of(Op op) {
  Value options = all_options(op);
  if (op.is(OpCode::Reshape) && op.input(1)) options.set(attr::new_shape.name, {});
  return options;
}

std::vector<Op> effects_of(Graph graph) {
  std::vector<Op> ops = graph.ops();
  std::erase_if(ops, [](Op op) { return !op.has_effects(); });
  return ops;
}

// Walks back from the outputs and effects of both graphs together.
class Match {
 public:
  explicit Match(std::span<const Tensor> wildcards) : wildcards_(wildcards) {}

  void graphs(Graph expected, Graph actual) {
    require_count("operators", expected.op_count(), actual.op_count());
    tensors("inputs", expected.inputs(), actual.inputs());
    tensors("outputs", expected.outputs(), actual.outputs());
    const std::vector<Op> expected_effects = effects_of(expected);
    const std::vector<Op> actual_effects = effects_of(actual);
    require_count("operators with effects", expected_effects.size(), actual_effects.size());
    for (std::size_t index = 0; index < expected_effects.size(); ++index)
      ops(expected_effects[index], actual_effects[index]);
  }

 private:
  void tensors(const std::string& what, const std::vector<Tensor>& expected, const std::vector<Tensor>& actual) {
    require_count(what, expected.size(), actual.size());
    for (std::size_t index = 0; index < expected.size(); ++index)
      tensor(fmt::format("{} ({})", what, index), expected[index], actual[index]);
  }

  void tensor(const std::string& place, Tensor expected, Tensor actual) {
    if (!expected || !actual) return require(!expected && !actual, place, describe(expected), describe(actual));
    const auto [pair, is_new] = partners_.emplace(expected, actual);
    if (!is_new) return require(pair->second == actual, place, describe(pair->second), describe(actual));
    require(same_type(expected.type(), actual.type()), place, to_string(expected.type()), to_string(actual.type()));
    const auto origin = [](Tensor tensor) -> std::string {
      if (tensor.producer()) return fmt::format("the result of a {}", tensor.producer().kind());
      return tensor.is_constant() ? "a constant" : tensor.is_variable() ? "a variable" : "an input";
    };
    require(origin(expected) == origin(actual), place, origin(expected), origin(actual));
    if (expected.is_graph_input()) {
      const auto position = [](Tensor input) {
        const std::vector<Tensor> inputs = input.graph().inputs();
        return std::ranges::find(inputs, input) - inputs.begin();
      };
      require(position(expected) == position(actual), place, describe(expected), describe(actual));
    }
    if (expected.producer()) ops(expected.producer(), actual.producer());
    if (!expected.is_constant() || std::ranges::count(wildcards_, expected) > 0) return;
    const Comparison values =
        compare(expected.value(), expected.type(), actual.value(), expected.type(), {rounding, 0});
    if (values.mismatch) throw CheckError(fmt::format("{}: the constant differs: {}", place, *values.mismatch));
  }

  void ops(Op expected, Op actual) {
    if (!visited_.emplace(expected, actual).second) return;
    const std::string what = describe(expected);
    require(expected.kind() == actual.kind(), what, expected.kind(), actual.kind());
    require(options_of(expected) == options_of(actual), "the options of " + what, to_json(options_of(expected)),
            to_json(options_of(actual)));
    require(expected.custom_options() == actual.custom_options(), what, "some custom options", "others");
    const auto present_inputs = [](Op op) {
      std::vector<Tensor> inputs = op.inputs();
      while (!inputs.empty() && !inputs.back()) inputs.pop_back();
      return inputs;
    };
    tensors("outputs of " + what, expected.outputs(), actual.outputs());
    tensors("inputs of " + what, present_inputs(expected), present_inputs(actual));
  }

  std::span<const Tensor> wildcards_;
  std::unordered_map<Tensor, Tensor> partners_;
  std::unordered_map<Op, Op> visited_;
};

}  // namespace

std::optional<std::string> first_difference(const Model& expected, std::span<const Tensor> wildcards,
                                            const Model& actual) {
  try {
    const std::vector<Graph> expected_graphs = expected.graphs();
    const std::vector<Graph> actual_graphs = actual.graphs();
    require_count("graphs", expected_graphs.size(), actual_graphs.size());
    for (std::size_t index = 0; index < expected_graphs.size(); ++index)
      Match(wildcards).graphs(expected_graphs[index], actual_graphs[index]);
    return std::nullopt;
  } catch (const CheckError& difference) {
    return difference.what();
  }
}

}  // namespace tflpipe::testkit
