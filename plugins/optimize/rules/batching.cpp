// Doing once, on a whole tensor, what is done to each of its parts. The whole takes more memory at a time.

#include <algorithm>

#include "cost.h"
#include "match/weighted_op.h"
#include "rule.h"

namespace tflpipe::optimize {
namespace {

bool same_but_for_data(Op a, Op b) {
  if (!a.is(b.code()) || a.attributes() != b.attributes() || a.input_count() != b.input_count()) return false;
  for (int i = 0; i < a.input_count(); ++i) {
    if (i != data_index(a) && !same_value(a.input(i), b.input(i))) return false;
  }
  return std::ranges::equal(a.outputs(), b.outputs(), [](Tensor x, Tensor y) { return x.type() == y.type(); });
}

// The readers of a split's results, if each has one and all do the same.
std::vector<Op> common_readers(Op split) {
  std::vector<Op> readers;
  for (int i = 0; i < split.output_count(); ++i) {
    const Op reader = private_reader_of(split.output(i));
    if (!reader || reader.input(data_index(reader)) != split.output(i)) return {};
    if (i > 0 && !same_but_for_data(reader, readers.front())) return {};
    readers.push_back(reader);
  }
  for (int i = 0; i < readers.front().input_count(); ++i) {
    const Tensor input = readers.front().input(i);
    if (input && i != data_index(readers.front()) && !stored_constant(input)) return {};
  }
  return keeps_encoding(split, data_index(split)) && readers.size() > 1 ? readers : std::vector<Op>{};
}

// Has a copy of `split` cut each of `wholes` into the results that the readers gave.
Outcome split_into_results(Op split, std::vector<Tensor> inputs, const std::vector<Tensor>& wholes,
                           const std::vector<Op>& readers) {
  const Graph graph = split.graph();
  std::vector<std::vector<Tensor>> results(wholes.size());
  for (const Op reader : readers) {
    for (std::size_t i = 0; i < wholes.size(); ++i) results[i].push_back(reader.output(static_cast<int>(i)));
    graph.remove(reader);
  }
  for (std::size_t i = 0; i < wholes.size(); ++i) {
    inputs[data_index(split)] = wholes[i];
    graph.add_copy(split, inputs, results[i], split);
  }
  graph.remove(split);
  return changed();
}

// The steps of an unrolled recurrent layer each multiply their input by the same weights, and split the product alike.
Outcome hoist_above_unpack(Op unpack, Editor& editor) {
  const std::vector<Op> readers = common_readers(unpack);
  const Tensor x = unpack.input(0);
  if (readers.empty() || x.shape().rank() > highest_broadcast_rank || !x.shape().is_static()) return no_match();
  const Op first = readers.front();
  const int axis = axis_of(unpack).value();
  std::vector<Tensor> inputs = first.inputs();
  inputs[data_index(first)] = x;
  Attributes attributes = first.attributes();

  if (const auto layer = first.is(OpCode::FullyConnected) ? WeightedOp::of(first) : std::nullopt) {
    if (!layer->is_dense() || axis == x.shape().rank() - 1 || first.output().shape().rank() != x.shape().rank() - 1)
      return no_match();
    attributes.set(attr::keep_num_dims, true);
  } else if (first.is(OpCode::Split) && first.output_count() < std::ssize(readers) && axis_of(first)) {
    inputs[0] = editor.index(*axis_of(first) + (*axis_of(first) >= axis ? 1 : 0));
  } else if (!has_trait(first, Trait::Elementwise) || first.input_count() != 1 || first.output().dtype() != x.dtype()) {
    return no_match();
  }

  const std::int64_t bytes = first.output().type().byte_size() * first.output_count() * std::ssize(readers);
  std::vector<Op> span = readers;
  span.push_back(unpack);
  if (!editor.allowance().reserve(span,
                                  std::max<std::int64_t>((2 * bytes) - (2 * x.type().byte_size()), 0) + (bytes / 2))) {
    return decline("it would raise the peak of activation memory");
  }
  const Op hoisted = editor.copy(first, inputs, attributes);
  if (const auto objection = editor.objection(span)) return decline(*objection);
  return split_into_results(unpack, {x}, hoisted.outputs(), readers);
}

// Queries, keys and values are cut into heads alike. With one RESHAPE for all, the layout can also join their
// transposes.
Outcome hoist_reshape_above_split(Op split, Editor& editor) {
  const std::vector<Op> readers = common_readers(split);
  const Tensor x = split.input(1);
  if (readers.empty() || !readers.front().is(OpCode::Reshape) || !keeps_encoding(readers.front())) return no_match();
  const Shape& part = readers.front().output().shape();
  const auto old_axis = axis_of(split);
  if (!old_axis || !x.shape().is_static() || !part.is_static() || part.rank() > highest_broadcast_rank)
    return no_match();
  const auto axis = axis_after_reshape(x.shape(), *old_axis, part);
  if (!axis) return decline("the reshape merges the split axis with those before it");
  const Tensor whole = editor.reshape(x, part.with(*axis, part[*axis] * split.output_count()));
  return split_into_results(split, {editor.index(*axis), x}, {whole}, readers);
}

bool can_join(const WeightedOp& layer, const WeightedOp& first) {
  const auto is_private_float = [](Tensor t) { return is_float32(t) && t.is_constant() && t.use_count() == 1; };
  return layer.op().is(first.op().code()) && layer.op().attributes() == first.op().attributes() && layer.is_dense() &&
         layer.data() == first.data() && is_private_float(layer.weights()) &&
         layer.weights().shape() == first.weights().shape() &&
         (!layer.bias() || (is_float32(layer.bias()) && layer.bias().is_constant()));
}

// Two would still be two operators.
Outcome merge_sibling_layers(Op op, Editor& editor) {
  constexpr int fewest_siblings = 3;
  constexpr int most_searched_readers = 16;
  const int use_count = op.input(0).use_count();
  const auto first =
      use_count >= fewest_siblings && use_count <= most_searched_readers ? WeightedOp::of(op) : std::nullopt;
  if (!first || !can_join(*first, *first)) return no_match();
  std::vector<Op> siblings;
  for (const Use& use : op.input(0).uses()) {
    const auto layer = WeightedOp::of(use.op);
    if (layer && can_join(*layer, *first) && editor.allowance().may_round(use.op)) siblings.push_back(use.op);
  }
  const int count = static_cast<int>(siblings.size());
  if (count < fewest_siblings) return no_match();
  std::ranges::sort(siblings, {}, &Op::id);
  if (siblings.front() != op) return no_match();
  if (!editor.allowance().reserve(siblings, ((2 * count) - 1) * op.output().type().byte_size())) {
    return decline("it would raise the peak of activation memory");
  }

  std::vector<Array> weights;
  std::vector<Array> biases;
  std::vector<Tensor> results;
  for (const Op sibling : siblings) {
    weights.push_back(sibling.input(1).value());
    biases.push_back(sibling.input(2) ? sibling.input(2).value()
                                      : Array::zeros(DType::Float32, {first->output_channels()}));
    results.push_back(sibling.output());
  }
  const Op joint = editor.copy(op, {op.input(0), editor.constant(Array::concatenated(weights, 0)),
                                    editor.constant(Array::concatenated(biases, 0))});
  const std::vector<Tensor> inputs{editor.index(joint.output().shape().rank() - 1), joint.output()};
  const Op split = editor.op_with_results(OpCode::Split, inputs, Attributes().set(attr::num_splits, count), count)
                       .front()
                       .producer();
  if (const auto objection = editor.objection(siblings)) return decline(*objection);
  for (const Op sibling : siblings) op.graph().remove(sibling);
  for (int i = 0; i < count; ++i) split.set_output(i, results[i]);
  return changed();
}

}  // namespace

Rules batching_rules() {
  return {
      {"hoist-above-unpack",
       "Does once, before an UNPACK, what is done to each of its results",
       {OpCode::Unpack},
       hoist_above_unpack,
       Rounds | Late},
      {"hoist-reshape-above-split",
       "Reshapes once before a SPLIT rather than each of its results",
       {OpCode::Split},
       hoist_reshape_above_split},
      {"merge-sibling-layers",
       "Makes one layer and a SPLIT of three or more like layers on one input",
       {OpCode::FullyConnected, OpCode::Conv2D},
       merge_sibling_layers,
       Rounds | Late},
  };
}

}  // namespace tflpipe::optimize
