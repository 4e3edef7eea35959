#include "integer/encodings.h"

#include <algorithm>

#include "channels.h"
#include "integer/saturation.h"
#include "integer/variables.h"
#include "ops/definition.h"
#include "tflpipe/facts.h"

namespace tflpipe::quantizer {
namespace {

// In 16 bits, one clipped value costs more than a spare bit does.
constexpr float int16_headroom = 2;
// A tensor that others read too does not join a group that is this many times wider.
constexpr float most_widening = 4;

std::vector<Tensor> computed_data(Op op) {
  std::vector<Tensor> tensors;
  for (const int index : data_inputs(op)) {
    const Tensor input = op.input(index);
    if (is_float32(input) && !input.is_constant() && !input.is_variable()) tensors.push_back(input);
  }
  return tensors;
}

/// The encoding in which the model already holds the tensor, or is about to.
std::optional<Encoding> existing_encoding(Tensor tensor, DType dtype) {
  const Op producer = tensor.producer();
  const Op reader = tensor.only_reader();
  const Tensor other = producer.is(OpCode::Dequantize) ? producer.input(0)
                       : reader.is(OpCode::Quantize)   ? reader.output()
                                                       : Tensor();
  return has_encoding(other) && other.dtype() == dtype ? std::optional(Encoding::of(other.type())) : std::nullopt;
}

Range chosen_range(Tensor tensor, const TensorStatistics& seen, DType dtype, RangePolicy policy) {
  Range range = seen.range;
  if (dtype == DType::Int16) range = range.times(int16_headroom);
  else if (policy.rule != RangeRule::Extremes) range = seen.histogram.least_error_range(range, 255);
  if (policy.rule == RangeRule::Widened) range = range.joined(seen.range);
  if (dtype == DType::Int8 && tensor.producer() && !tensor.is_graph_output()) range = range.times(policy.headroom);

  const Op producer = tensor.producer();
  if (!producer) return range;
  const auto clamp = definition_of(as_operator(producer.get(attr::activation)).value_or(producer.code())).clamp;
  return clamp ? range.within({clamp->low, clamp->high}) : range;
}

bool shares_encoding(Op op, DType dtype) { return quantization_rule(op.code(), dtype) == QuantizationRule::Shared; }

}  // namespace

Encodings::Encodings(const Model& model, const Plan& plan, const Statistics& statistics, RangePolicy policy,
                     std::span<const metrics::Feedback> fed_back)
    : plan_(plan), statistics_(statistics), policy_(policy) {
  std::vector<Op> ops = all_ops(model);
  std::erase_if(ops, [&](Op op) { return !plan.contains(op); });
  for (const Op op : ops) tie(op, plan.at(op));
  tie_variables(model);
  for (const auto [output, input] : fed_back)
    tie_state(model.main().outputs().at(output), model.main().inputs().at(input));
  for (const auto& [member, group] : members_)
    cover(model.graph(member.first.graph).tensor(member.first.id), member.second);
  for (const Op op : ops) limit_multiplier(op, plan.at(op));
}

std::size_t Encodings::root(std::size_t group) const {
  while (groups_[group].parent != group) group = groups_[group].parent;
  return group;
}

std::size_t Encodings::group_of(Tensor tensor, DType dtype) {
  const auto [member, is_new] = members_.try_emplace({tensor, dtype}, groups_.size());
  if (is_new) groups_.push_back({.parent = groups_.size(), .fixed = existing_encoding(tensor, dtype)});
  return member->second = root(member->second);
}

std::size_t Encodings::unite(std::size_t kept, std::size_t other) {
  Group& into = groups_[root(kept)];
  Group& from = groups_[root(other)];
  into.range = into.range.joined(from.range);
  if (!into.fixed) into.fixed = from.fixed;
  return from.parent = into.parent;
}

Range Encodings::observed(Tensor tensor) const {
  const TensorStatistics* seen = statistics_.find(tensor);
  return seen != nullptr ? seen->range : Range();
}

void Encodings::tie(Op op, DType dtype) {
  const std::vector<Tensor> inputs = computed_data(op);
  for (const Tensor input : inputs) group_of(input, dtype);
  if (!is_float32(op.output())) return;

  std::size_t group = group_of(op.output(), dtype);
  if (const auto fixed = fixed_output_quantization(op.code(), dtype)) {
    groups_[group].fixed = Encoding{dtype, fixed->scale(), fixed->zero_point()};
  } else if (op.is(OpCode::UnidirectionalSequenceLstm)) {
    // Releases of LiteRT differ in the sign that they give this zero point.
    groups_[group].fixed = Encoding{dtype, Encoding::covering(observed(op.output()), DType::Int16).scale * 256, 0};
  }
  if (!shares_encoding(op, dtype)) return;

  Range results;
  for (const Tensor result : op.outputs()) {
    if (!is_float32(result)) continue;
    results = results.joined(observed(result));
    unite(group, group_of(result, dtype));
  }
  // A table's other rows may be looked up by inputs that calibration did not see.
  for (const int index : data_inputs(op)) {
    const Tensor table = op.input(index);
    if (!table.is_constant() || table.shape().element_count() == 1) continue;
    results = results.joined(Range::of(table.value().view<float>()));
    groups_[group].range = results;
  }

  const auto fixed_of = [&](Tensor input) { return groups_[group_of(input, dtype)].fixed; };
  const std::optional<Encoding> first = inputs.empty() ? std::nullopt : fixed_of(inputs[0]);
  const bool inherits_fixed = first &&
                              first->range().joined(results).width() <= first->range().width() + (2 * first->scale) &&
                              std::ranges::all_of(inputs, [&](Tensor input) { return fixed_of(input) == first; });
  for (const Tensor input : inputs) {
    const bool would_lose =
        input.use_count() > 1 && (groups_[group].fixed || results.width() > most_widening * observed(input).width());
    if (inherits_fixed || (!fixed_of(input) && !would_lose)) group = unite(group_of(input, dtype), group);
  }
}

void Encodings::tie_variables(const Model& model) {
  for (const VariableOps& ops : float_variables(model)) {
    if (!plan_.contains(ops.front())) continue;
    const DType dtype = plan_.at(ops.front());
    Range range;
    std::vector<std::size_t> tied;
    for (const Op op : ops) {
      const Tensor value = variable_value(op);
      range = range.joined(value.is_constant() ? Range::of(value.value().view<float>()) : observed(value));
      if (value.is_constant()) continue;
      const std::size_t group = group_of(value, dtype);
      if (op.is(OpCode::ReadVariable) || !groups_[group].fixed) tied.push_back(group);
    }
    const std::size_t variable = groups_.size();
    groups_.push_back({.parent = variable, .range = range});
    for (const std::size_t group : tied) unite(variable, group);
    for (const Op op : ops) variables_[op] = variable;
  }
}

// With one scale going out and coming in, state is rounded once for each call rather than twice.
void Encodings::tie_state(Tensor output, Tensor input) {
  for (const DType dtype : {DType::Int8, DType::Int16}) {
    if (!members_.contains({output, dtype}) || !members_.contains({input, dtype})) continue;
    const std::optional<Encoding> fixed = groups_[group_of(output, dtype)].fixed;
    const Range wanted = observed(input);
    const bool would_clip =
        fixed && fixed->range().joined(wanted).width() > fixed->range().width() + (2 * fixed->scale);
    if (!would_clip && !groups_[group_of(input, dtype)].fixed) unite(group_of(output, dtype), group_of(input, dtype));
  }
}

void Encodings::cover(Tensor tensor, DType dtype) {
  const TensorStatistics* seen = statistics_.find(tensor);
  if (seen == nullptr) return;
  const std::size_t group = group_of(tensor, dtype);
  const Range range = chosen_range(tensor, *seen, dtype, policy_);
  Range needed = tensor.is_graph_output() ? range.joined(seen->range) : Range();

  for (const auto& [reader, index] : tensor.uses()) {
    const auto planned = plan_.find(reader);
    const DType precision = planned == plan_.end() ? DType::Int16 : planned->second;
    const bool is_covered_later = planned != plan_.end() && precision == dtype && commutes_with_clamping(reader) &&
                                  group_of(reader.output(), dtype) == group;
    if (!is_covered_later) needed = needed.joined(distinguished_range(reader, range, *seen, precision));
  }
  groups_[group].range = groups_[group].range.joined(needed);
}

// A result far finer than its operands would overflow the kernel's multiplier, and could hold nothing more.
// The multiplier of a softmax would underflow instead. Each bound is a round number on the safe side of the kernel's,
// which for a 16-bit sum is a ratio of 2^14.
void Encodings::limit_multiplier(Op op, DType dtype) {
  if (!is_float32(op.output())) return;
  const auto limit = [&](Tensor tensor, float least_scale) {
    Group& group = groups_[group_of(tensor, dtype)];
    group.least_scale = std::max(group.least_scale, least_scale);
  };
  if (has_property(op, Property::NormalizesExponentials) && op.get(attr::beta) > 0)
    limit(op.input(0), 1e-6F / op.get(attr::beta));
  const auto scale_of = [&](int index) {
    const Tensor input = op.input(index);
    return input.is_constant() ? Encoding::covering(Range::of(input.value().view<float>()), dtype).scale
                               : of(input, dtype).scale;
  };
  float least = 0;
  if (has_property(op, Property::AddsOperands)) {
    for (const Tensor input : computed_data(op)) least = std::max(least, of(input, dtype).scale / 4096);
  } else if (has_property(op, Property::MultipliesOperands)) {
    least = scale_of(0) * scale_of(1) / (dtype == DType::Int16 ? 1.0F : 64.0F);
  } else if (op.is(OpCode::SquaredDifference)) {
    const float larger = std::max(scale_of(0), scale_of(1));
    least = larger * larger / 1024;
  } else if (const auto layout = weight_layout(op.code())) {
    const float peak = peak_of(op.input(layout->weights).value());
    least = scale_of(layout->data) * peak / 127 / 64;
  }
  limit(op.output(), least);
}

Encoding Encodings::encoding_of(std::size_t member, DType dtype) const {
  const Group& group = groups_[root(member)];
  if (group.fixed) return *group.fixed;
  Encoding encoding = Encoding::covering(group.range, dtype);
  encoding.scale = std::max(encoding.scale, group.least_scale);
  return encoding;
}

Encoding Encodings::of(Tensor tensor, DType dtype) const { return encoding_of(members_.at({tensor, dtype}), dtype); }

std::optional<Encoding> Encodings::shared_by(Op op) const {
  const DType dtype = plan_.at(op);
  if (const auto variable = variables_.find(op); variable != variables_.end())
    return encoding_of(variable->second, dtype);
  return shares_encoding(op, dtype) ? std::optional(of(op.output(), dtype)) : std::nullopt;
}

}  // namespace tflpipe::quantizer
