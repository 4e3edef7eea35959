#include "verify/region.h"

#include <algorithm>

#include "ops/definition.h"

namespace tflpipe {
namespace {

/// The longest pattern that a shipped rewrite reads past, a polynomial, is shorter.
constexpr int most_steps_back = 8;

/// False if the side grows too large.
bool gather(Tensor tensor, const TensorFilter& is_source, Region::Side& side, std::size_t depth = 0) {
  if (!tensor || tensor.is_constant() || tensor.is_variable()) return true;
  const Op op = tensor.producer();
  if (!op || is_source(tensor)) {
    if (std::ranges::count(side.sources, tensor) == 0) side.sources.push_back(tensor);
    return true;
  }
  if (std::ranges::count(side.ops, op) > 0) return true;
  if (side.ops.size() + depth > Region::most_ops) return false;
  if (!std::ranges::all_of(op.inputs(), [&](Tensor input) { return gather(input, is_source, side, depth + 1); }))
    return false;
  side.ops.push_back(op);
  return true;
}

Array run_afresh(const Region::Side& side, Region::Values values) {
  Evaluator evaluator(side.result.graph().model());
  return side.run(std::move(values), [&](Op op, std::vector<Array>& operands) { return evaluator.run(op, operands); });
}

}  // namespace

void run_ops(std::span<const Op> ops, std::unordered_map<Tensor, Array>& values, const OpRunner& run) {
  std::vector<Array> operands;
  for (const Op op : ops) {
    operands.assign(op.input_count(), {});
    for (int index = 0; index < op.input_count(); ++index) {
      if (const auto value = values.find(op.input(index)); value != values.end()) operands[index] = value->second;
    }
    std::vector<Array> results = run(op, operands);
    for (int index = 0; index < op.output_count(); ++index) {
      if (Array& value = values[op.output(index)]; op.output(index) && !value) value = std::move(results[index]);
    }
  }
}

Array Region::Side::run(Values values, const OpRunner& run_op) const {
  run_ops(ops, values, run_op);
  Array value = result.is_constant() ? result.value() : values[result];
  if (!value) throw ModelError(describe(result) + " has no value");
  return value;
}

bool VaryingTensors::contains(Tensor tensor) {
  const Graph graph = tensor.graph();
  const auto [entry, is_new] = by_graph_.try_emplace(graph.id(), graph.tensor_id_limit());
  std::vector<bool>& varies = entry->second;
  if (!is_new) return varies[tensor.id()];
  for (const Tensor input : graph.inputs()) varies[input.id()] = true;
  for (const Op op : graph.ops()) {
    const auto carries_data = [&](Tensor input) { return input && varies[input.id()]; };
    const bool reads_only_shape = has_property(op, Property::ReadsOnlyShape);
    if (reads_only_shape || !(op.is(OpCode::ReadVariable) || std::ranges::any_of(op.inputs(), carries_data))) continue;
    for (const Tensor output : op.outputs()) {
      if (output) varies[output.id()] = true;
    }
  }
  return varies[tensor.id()];
}

Array Region::run_before(const Values& values) const {
  return promises->conversion(after.result)(run_afresh(before, values));
}

Array Region::run_after(const Values& values) const {
  Values own;
  for (const Tensor source : after.sources)
    own[source] = promises->conversion(source)(values.at(promises->original(source)));
  return run_afresh(after, std::move(own));
}

const TensorType& Region::expected_type() const {
  return (promises->is_related(after.result) ? after : before).result.type();
}

// A rewrite may read past a tensor that stays for other readers. The side that reads that one then goes on back.
std::optional<Region> Regions::between(Tensor was, Tensor tensor, std::span<const Tensor> stops) {
  Tensors computed;
  for (int step = 0; step < most_steps_back; ++step) {
    std::optional<Region> region = cut(was, tensor, computed, stops);
    if (!region) break;
    const Tensor source = unshared_source(*region);
    if (!source || std::ranges::count(stops, source) > 0) return region;
    if (!source.producer() || source.producer().has_effects()) break;
    computed.insert(source);
  }
  return cut(was, tensor, {}, stops);
}

std::optional<Region> Regions::cut(Tensor was, Tensor tensor, const Tensors& computed, std::span<const Tensor> stops) {
  const ModelChange& change = promises_.change();
  // Of two different results, either may be what the other is made from.
  const Tensor shared_result = was == change.before().counterpart(tensor) ? was : Tensor{};
  const auto is_source = [&](Tensor either) {
    if (std::ranges::count(stops, either) > 0) return true;
    const Tensor old = change.before().counterpart(either);
    return old && change.after().counterpart(either) && !computed.contains(old) && old != shared_result;
  };
  Region region{&promises_, {was}, {tensor}};
  if (!gather(was, is_source, region.before) || !gather(tensor, is_source, region.after)) return std::nullopt;

  std::vector<Tensor> sources = region.before.sources;
  for (const Tensor source : region.after.sources) {
    const Tensor old = promises_.original(source);
    if (!old) return std::nullopt;
    if (std::ranges::count(sources, old) == 0) sources.push_back(old);
  }
  for (const Tensor source : sources) (varying_.contains(source) ? region.data : region.fixed).push_back(source);
  return region;
}

Tensor Regions::unshared_source(const Region& region) {
  const auto original = [&](Tensor source) { return promises_.original(source); };
  Tensor latest;
  for (const Tensor source : region.data) {
    const bool is_shared = std::ranges::count(region.before.sources, source) > 0 &&
                           std::ranges::count(region.after.sources, source, original) > 0;
    if (!is_shared && (!latest || position(source.producer()) > position(latest.producer()))) latest = source;
  }
  return latest;
}

int Regions::position(Op op) {
  if (!op) return -1;
  if (!positions_.contains(op)) {
    for (int next = 0; const Op each : op.graph().ops()) positions_[each] = next++;
  }
  return positions_.at(op);
}

}  // namespace tflpipe
