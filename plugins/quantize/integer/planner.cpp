#include "integer/planner.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "integer/lstm.h"
#include "integer/saturation.h"
#include "integer/sums.h"
#include "ops/definition.h"
#include "tflpipe/facts.h"

namespace tflpipe::quantizer {
namespace {

constexpr int float_bits = 32;
/// The width of a neighbour that has no wish, such as a float graph input.
constexpr int any_bits = 0;
/// The fewest steps that a part may keep of a joined range. Float costs no further conversion at the model's edge, but
/// two inside.
constexpr float steps_at_the_edge = 64;
constexpr float steps_inside = 8;
/// A table of this many elements is worth quantising for its size alone.
constexpr std::int64_t large_table = 1024;

bool is_finite_constant(Tensor tensor) {
  return tensor.is_constant() && is_float32(tensor) && all_ordinary(tensor.value());
}

std::optional<std::string> form_obstacle(Op op, DType dtype) {
  if (variable_value(op)) return std::nullopt;
  if (op.is(OpCode::UnidirectionalSequenceLstm) && dtype == DType::Int8) return lstm_obstacle(op);
  const QuantizationRule rule = quantization_rule(op.code(), dtype);
  if (rule == QuantizationRule::None) return fmt::format("it has no {} kernel", to_string(dtype));
  if (!std::ranges::all_of(data_inputs(op), [&](int index) { return is_float32(op.input(index)); })) {
    return "its operands differ in type";
  }
  if (std::ranges::any_of(op.inputs(), [](Tensor input) { return input && input.is_variable(); })) {
    return "it reads a variable tensor";
  }
  const Activation activation = op.get(attr::activation);
  if (activation != Activation::None && (!as_operator(activation) || !has_trait(op.code(), Trait::FusesActivation))) {
    return "its fused activation has no integer form";
  }
  if (rule != QuantizationRule::Weighted) return overflow_obstacle(op, dtype);
  const WeightLayout layout = *weight_layout(op.code());
  const Tensor bias = op.input(layout.bias);
  if (!is_finite_constant(op.input(layout.weights)) || (bias && !is_finite_constant(bias))) {
    return "its weights or bias are not finite constants";
  }
  return std::nullopt;
}

}  // namespace

bool works_in_float(Op op) {
  if (has_property(op, Property::Converts)) return false;
  return std::ranges::any_of(data_inputs(op), [&](int index) { return is_float32(op.input(index)); }) ||
         std::ranges::any_of(op.outputs(), is_float32);
}

Planner::Planner(const Model& model, const Statistics& statistics, const Settings& settings, const OpSet& excluded)
    : model_(model),
      statistics_(statistics),
      settings_(settings),
      excluded_(excluded),
      variables_(float_variables(model)) {}

std::optional<std::string> Planner::data_obstacle(Op op) const {
  std::vector<Tensor> tensors = op.outputs();
  for (const int index : data_inputs(op)) tensors.push_back(op.input(index));
  const bool ends_in_maximum = op.output() && absorbs_low_infinities(op.output());
  const bool has_bool_result = op.output() && op.output().dtype() == DType::Bool;
  for (const Tensor tensor : tensors) {
    if (!is_float32(tensor) || tensor.is_variable()) continue;
    if (tensor.is_constant() && weight_layout(op.code())) continue;
    const TensorStatistics* seen = statistics_.find(tensor);
    if (seen == nullptr && !tensor.is_constant()) return "no calibration sample reached it";
    const bool unbounded = seen != nullptr ? seen->unbounded : !is_finite_constant(tensor);
    const bool is_mask = tensor.is_constant() && ends_in_maximum && (op.is(OpCode::Add) || commutes_with_clamping(op));
    if (unbounded && !is_mask && !absorbs_low_infinities(tensor)) return "it meets infinities or NaN";

    // The kernels work in 20 bits for a sum, and need scales below 1 for a comparison.
    constexpr float widest_summand = 5000;
    constexpr float widest_compared = 60;
    const float width = seen != nullptr ? seen->range.width() : 0;
    if (op.is(OpCode::Add) && tensor != op.output() && op.output().only_reader().is(OpCode::Softmax) &&
        width > widest_summand) {
      return "it adds a mask that would swamp the scores";
    }
    if (has_bool_result &&
        (seen != nullptr ? width : Range::of(tensor.value().view<float>()).width()) > widest_compared) {
      return "its operands are too large for an integer comparison";
    }
  }
  return std::nullopt;
}

std::optional<std::string> Planner::obstacle(Op op, DType dtype) const {
  if (excluded_.contains(op)) return "the options leave it out";
  if (auto reason = form_obstacle(op, dtype)) return reason;
  return data_obstacle(op);
}

bool Planner::follows_neighbours(Op op) const {
  if (variable_value(op) || has_property(op, Property::ReadsOnlyShape)) return true;
  return settings_.include.empty() && quantization_rule(op.code(), DType::Int8) == QuantizationRule::Shared;
}

Plan Planner::layers(DType dtype) const {
  Plan plan;
  for (const Op op : all_ops(model_)) {
    if (works_in_float(op) && !follows_neighbours(op) && !obstacle(op, dtype)) plan.emplace(op, dtype);
  }
  return plan;
}

bool Planner::joins_unlike_parts(Op op) const { return joins_unlike_parts(op, steps_at_the_edge); }

bool Planner::joins_unlike_parts(Op op, float fewest_steps) const {
  const TensorStatistics* whole = op.output() ? statistics_.find(op.output()) : nullptr;
  if (whole == nullptr || !has_trait(op, Trait::MovesData)) return false;
  const float step = Encoding::covering(whole->range, settings_.activation_type()).scale;
  return std::ranges::any_of(data_inputs(op), [&](int index) {
    const TensorStatistics* part = statistics_.find(op.input(index));
    return part != nullptr && part->range.width() > 0 && part->range.width() < fewest_steps * step;
  });
}

// Unlike parts, such as boxes and scores, can be moved in float until they leave the model or are taken apart again.
OpSet Planner::float_followers(const std::vector<Op>& followers) const {
  if (settings_.strict) return {};
  const auto takes_apart = [](Op op) {
    const std::vector<int> data = data_inputs(op);
    return data.size() == 1 && op.output().shape().element_count() < op.input(data[0]).shape().element_count();
  };
  // For each follower whose results are only moved on until then, whether they all leave the model.
  std::map<OpId, bool> leaves;
  for (const Op op : followers | std::views::reverse) {
    if (variable_value(op)) continue;
    bool is_only_moved = true;
    bool all_leave = true;
    for (const Tensor result : op.outputs()) {
      is_only_moved &= !result.is_graph_output() || settings_.io_for(result) == DType::Float32;
      for (const Use& use : result.uses()) {
        is_only_moved &= leaves.contains(use.op);
        all_leave &= leaves.contains(use.op) && leaves[use.op];
      }
    }
    if (is_only_moved || takes_apart(op)) leaves[op] = is_only_moved && all_leave;
  }
  OpSet chosen;
  const auto holds_unlike_parts = [&](Tensor input) {
    return input.producer() && chosen.contains(input.producer()) && !takes_apart(input.producer());
  };
  for (const Op op : followers) {
    if (!leaves.contains(op)) continue;
    if (std::ranges::any_of(op.inputs(), holds_unlike_parts) ||
        joins_unlike_parts(op, leaves[op] ? steps_at_the_edge : steps_inside))
      chosen.insert(op);
  }
  return chosen;
}

std::map<OpId, int> Planner::follower_widths(Graph graph, const Plan& layers) const {
  const int base_bits = bit_width(settings_.activation_type());
  const auto interface_bits = [&](Tensor port) {
    return settings_.io_for(port) == DType::Float32 ? any_bits : base_bits;
  };
  const auto fixed_width = [&](Op op) {
    if (op.is(OpCode::Dequantize)) return bit_width(op.input(0).dtype());
    if (op.is(OpCode::Quantize)) return bit_width(op.output().dtype());
    return layers.contains(op) ? bit_width(layers.at(op)) : float_bits;
  };
  std::vector<Op> followers = graph.ops();
  std::erase_if(followers, [&](Op op) {
    return !works_in_float(op) || !follows_neighbours(op) || obstacle(op, settings_.activation_type());
  });

  const OpSet in_float = float_followers(followers);
  std::map<OpId, int> arriving;
  for (const Op op : followers) {
    int& bits = arriving[op];
    if (in_float.contains(op)) bits = float_bits;
    for (const int index : data_inputs(op)) {
      const Tensor input = op.input(index);
      const Op producer = input.producer();
      if (producer) bits = std::max(bits, arriving.contains(producer) ? arriving[producer] : fixed_width(producer));
      else if (!input.is_constant()) bits = std::max(bits, interface_bits(input));
      else if (input.shape().element_count() >= large_table) bits = std::max(bits, base_bits);
    }
  }
  std::map<OpId, int> widths;
  for (const Op op : followers | std::views::reverse) {
    int wanted = in_float.contains(op) ? float_bits : any_bits;
    for (const Tensor result : op.outputs()) {
      if (!is_float32(result)) continue;
      if (result.is_graph_output()) wanted = std::max(wanted, interface_bits(result));
      for (const auto& [reader, index] : result.uses()) {
        wanted = std::max(wanted, widths.contains(reader) ? widths[reader] : fixed_width(reader));
      }
    }
    widths[op] = wanted == any_bits || arriving[op] == any_bits ? std::max(wanted, arriving[op])
                                                                : std::min(wanted, arriving[op]);
  }
  return widths;
}

void Planner::assign(Plan& plan, const std::vector<Op>& ops, int width) const {
  if (width > bit_width(DType::Int16)) return;
  for (const DType dtype : {width > 8 ? DType::Int16 : settings_.activation_type(), settings_.activation_type()}) {
    if (std::ranges::any_of(ops, [&](Op op) { return obstacle(op, dtype).has_value(); })) continue;
    for (const Op op : ops) plan.emplace(op, dtype);
    return;
  }
}

Plan Planner::complete(const Plan& layers) const {
  std::map<OpId, int> widths;
  for (const Graph graph : model_.graphs()) widths.merge(follower_widths(graph, layers));
  Plan plan = layers;
  for (const auto& [id, width] : widths) {
    if (const Op op = find_op(model_, id); !variable_value(op)) assign(plan, {op}, width);
  }
  for (const VariableOps& ops : variables_) {
    int width = any_bits;
    for (const Op op : ops) width = std::max(width, widths.contains(op) ? widths[op] : float_bits);
    assign(plan, ops, width);
  }
  return plan;
}

}  // namespace tflpipe::quantizer
