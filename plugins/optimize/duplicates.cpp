#include "duplicates.h"

#include <algorithm>
#include <bit>
#include <boost/container_hash/hash.hpp>
#include <unordered_set>

#include "match/operands.h"

namespace tflpipe::optimize {
namespace {

/// Weights that differ do so near their ends too, so the rest need not be hashed.
constexpr std::size_t hashed_bytes_at_each_end = 512;

void add_encoding(std::size_t& hash, Tensor tensor) {
  boost::hash_combine(hash, std::bit_cast<std::uint32_t>(tensor.quantization().scale()));
}

std::size_t hash_bytes_of(Tensor tensor) {
  const auto bytes = tensor.stored_bytes().span();
  std::size_t hash = bytes.size();
  boost::hash_combine(hash, content_hash(bytes.first(std::min(bytes.size(), hashed_bytes_at_each_end))));
  if (bytes.size() > hashed_bytes_at_each_end) {
    boost::hash_combine(hash, content_hash(bytes.last(hashed_bytes_at_each_end)));
  }
  return hash;
}

bool same_bytes(Tensor a, Tensor b) { return a.stored_bytes() == b.stored_bytes(); }

std::size_t hash_value_of(Tensor tensor) {
  if (!tensor.is_constant()) return tensor.id();
  std::size_t hash = hash_bytes_of(tensor);
  add_encoding(hash, tensor);
  return hash;
}

std::size_t hash_computation(Op op) {
  auto hash = static_cast<std::size_t>(op.code());
  for (int i = 0; i < op.input_count(); ++i) boost::hash_combine(hash, hash_value_of(op.input(i)));
  for (const auto& [name, value] : op.attributes().entries()) {
    if (value.kind() == Value::Kind::Int || value.kind() == Value::Kind::Real)
      boost::hash_combine(hash, value.as_real());
  }
  add_encoding(hash, op.output());
  return hash;
}

bool same_computation(Op a, Op b) {
  // A RESHAPE for TFLite Micro may have its target in nothing but its result's shape.
  if (a.is(OpCode::Reshape) && !a.input(1) && !a.output().shape().has_rank()) return a == b;
  const auto same_type = [](Tensor x, Tensor y) { return x && y && x.type() == y.type(); };
  return a.code() == b.code() && a.attributes() == b.attributes() &&
         std::ranges::equal(a.inputs(), b.inputs(), same_value) &&
         std::ranges::equal(a.outputs(), b.outputs(), same_type) && a.custom_name() == b.custom_name() &&
         a.custom_options() == b.custom_options() && a.intermediates().empty() && b.intermediates().empty();
}

// A custom kernel may write to what looks like a constant, and scales that are tensors are not operands.
bool is_mergeable(Tensor tensor) {
  if (!stored_constant(tensor) || !tensor.is_constant() || tensor.is_variable() || tensor.is_graph_input())
    return false;
  const std::vector<Use> uses = tensor.uses();
  return std::ssize(uses) == tensor.use_count() &&
         std::ranges::none_of(uses, [](const Use& use) { return use.op.is(OpCode::Custom); });
}

}  // namespace

int merge_equal_operators(Graph graph, PassContext& context) {
  std::unordered_set<Op, decltype(&hash_computation), decltype(&same_computation)> seen(
      graph.op_count(), hash_computation, same_computation);
  int merged = 0;
  for (const Op op : graph.ops()) {
    // Expanded weights would stay in memory from one reader to the next. Their stored form is merged instead.
    if (!is_pure(op) || (has_property(op, Property::ExpandsWeights) && op.input(0).is_constant())) continue;
    const auto [first, is_new] = seen.insert(op);
    if (is_new) continue;
    const Outcome outcome = Rewriter(op, context).replace(op, first->outputs());
    if (outcome.kind != Outcome::Kind::Changed) continue;
    context.record(merge_operators_name, outcome);
    ++merged;
  }
  if (merged > 0) graph.remove_dead_code();
  return merged;
}

int merge_equal_constants(Model& model, PassContext& context) {
  // A new tensor loses the ranges that a converter recorded, which is not worth it for a few bytes.
  constexpr std::size_t smallest_shared_buffer = 256;
  std::unordered_set<Tensor, decltype(&hash_bytes_of), decltype(&same_bytes)> buffers(0, hash_bytes_of, same_bytes);
  int merged = 0;
  for (const Graph graph : model.graphs()) {
    std::unordered_set<Tensor, decltype(&hash_value_of), decltype(&same_value)> values(graph.op_count(), hash_value_of,
                                                                                       same_value);
    for (const Tensor tensor : graph.tensors()) {
      if (!is_mergeable(tensor)) continue;
      Tensor kept = *values.insert(tensor).first;
      if (kept == tensor && tensor.stored_bytes().size() >= smallest_shared_buffer) {
        const Bytes bytes = buffers.insert(tensor).first->stored_bytes();
        if (bytes.data() == tensor.stored_bytes().data()) continue;
        kept = graph.add_constant({tensor.dtype(), tensor.shape(), bytes}, tensor.quantization(), tensor.name());
        values.erase(tensor);
        values.insert(kept);
      }
      if (kept == tensor) continue;
      tensor.replace_reads_with(kept);
      graph.remove(tensor);
      context.record(merge_constants_name, changed());
      ++merged;
    }
  }
  return merged;
}

}  // namespace tflpipe::optimize
