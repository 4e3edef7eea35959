// Rewrites that look right and are not. Verification must stop each one; wrong_passes.case has a graph for each.

#include <tflpipe/plugin.h>

#include <algorithm>

namespace {

using namespace tflpipe;
using enum OpCode;

Op first(Graph graph, OpCode code) {
  for (const Op op : graph.ops()) {
    if (op.is(code)) return op;
  }
  throw Error("the graph has no " + std::string(to_string(code)));
}

Op last(Graph graph, OpCode code) {
  std::vector<Op> ops = graph.ops();
  std::erase_if(ops, [&](Op op) { return !op.is(code); });
  return ops.at(ops.size() - 1);
}

void skip_producer(Op op, int input = 0) { op.set_input(input, op.input(input).producer().input(0)); }

// Has the producer of `op`'s input write `op`'s result instead.
Op absorb(Op op) {
  const Op producer = (op.input(0).is_constant() ? op.input(1) : op.input(0)).producer();
  const Tensor result = op.output();
  op.graph().remove(op);
  producer.set_output(0, result);
  return producer;
}

void bypass(Op op, Tensor value) {
  const Tensor result = op.output();
  const Graph graph = op.graph();
  graph.remove(op);
  const Tensor shape = Builder(graph).ints(result.shape().sizes());
  graph.add_op(Reshape, std::vector{value, shape}, std::vector{result});
}

std::vector<float> constant_operand(Op op) { return op.input(op.input(0).is_constant() ? 0 : 1).value().to_floats(); }

// A copy of a float constant with `edit(value, index)` applied to each element.
template <class Edit>
Tensor edited(Tensor constant, Edit edit) {
  std::vector<float> values = constant.value().to_floats();
  for (std::size_t index = 0; index < values.size(); ++index) values[index] = edit(values[index], index);
  return Builder(constant.graph()).floats(constant.shape(), values);
}

void scale_filters(Op conv, const std::vector<float>& factors) {
  const std::size_t filter = conv.input(1).shape().element_count() / factors.size();
  conv.set_input(
      1, edited(conv.input(1), [&](float weight, std::size_t index) { return weight * factors[index / filter]; }));
  conv.set_input(2, edited(conv.input(2), [&](float bias, std::size_t index) { return bias * factors[index]; }));
}

void shift_into_padded_conv(Graph graph) {
  const Op conv = first(graph, Conv2D);
  const std::vector<float> shifts = constant_operand(conv.input(0).producer());
  const std::vector<float> weights = conv.input(1).value().to_floats();
  const std::size_t filter = weights.size() / conv.input(1).shape()[0];
  conv.set_input(2, edited(conv.input(2), [&](float bias, std::size_t channel) {
                   for (std::size_t tap = 0; tap < filter; ++tap)
                     bias += weights[(channel * filter) + tap] * shifts[tap % shifts.size()];
                   return bias;
                 }));
  skip_producer(conv);
}

void pad_becomes_same(Graph graph) {
  const Op reader = last(graph, Pad).output().only_reader();
  reader.set(attr::padding, Padding::Same);
  skip_producer(reader);
}

void drop_sorted_gathers(Graph graph) { skip_producer(last(graph, Gather).output().only_reader()); }

void root_dividend_to_rsqrt(Graph graph) {
  const Op divide = first(graph, Div);
  const Builder builder(divide);
  const Tensor root = builder.op(Rsqrt, {divide.input(0).producer().input(0)});
  bypass(divide, builder.op(Mul, {divide.input(1), root}));
}

void gather_into_conv_as_permutation(Graph graph) {
  const Op conv = first(graph, Conv2D);
  const std::vector<std::int64_t> indices = *constant_ints(conv.input(0).producer().input(1));
  std::vector<std::int64_t> inverse(indices.size());
  for (std::size_t place = 0; place < indices.size(); ++place)
    inverse[indices[place]] = static_cast<std::int64_t>(place);
  conv.set_input(1, graph.add_constant(conv.input(1).value().gathered(3, inverse)));
  skip_producer(conv);
}

// For the permutation 0,3,4,5,1,2, with the merged axes' sizes in the order of the result instead of the source.
void lower_transpose_rank(Graph graph) {
  const Op transpose = first(graph, Transpose);
  const auto from = transpose.input(0).shape();
  const Builder builder(transpose);
  const Tensor merged = builder.reshape(transpose.input(0), {from[0], from[3] * from[4] * from[5], from[1] * from[2]});
  bypass(transpose, builder.transpose(merged, {0, 2, 1}));
}

void fuse_any_relu(Graph graph) { absorb(first(graph, Relu)).set(attr::activation, Activation::Relu); }

void fuse_relu6_as_relu(Graph graph) { absorb(first(graph, Relu6)).set(attr::activation, Activation::Relu); }

void fuse_relu_into_an_output(Graph graph) { first(graph, Conv2D).set(attr::activation, Activation::Relu); }

void scale_weights_but_not_bias(Graph graph) {
  const std::vector<float> factors = constant_operand(first(graph, Mul));
  const Op conv = absorb(first(graph, Mul));
  conv.set_input(1, edited(conv.input(1),
                           [&](float weight, std::size_t index) { return weight * factors[index % factors.size()]; }));
}

void scale_across_activation(Graph graph) {
  const std::vector<float> factors = constant_operand(last(graph, Mul));
  scale_filters(absorb(last(graph, Mul)), factors);
}

void scale_shared_weights(Graph graph) {
  const std::vector<float> factors = constant_operand(first(graph, Mul));
  const Op conv = absorb(first(graph, Mul));
  const Tensor weights = conv.input(1);
  scale_filters(conv, factors);
  weights.replace_reads_with(conv.input(1));
}

void fold_dynamic_shape(Graph graph) {
  const Op shape = first(graph, OpCode::Shape);
  shape.output().replace_reads_with(Builder(graph).ints(shape.input(0).shape().sizes()));
}

void row_shift_as_bias(Graph graph) {
  const std::vector<float> shifts = constant_operand(last(graph, Add));
  const Op dense = absorb(last(graph, Add));
  dense.set_input(2, Builder(graph).floats({std::ssize(shifts)}, shifts));
}

void join_input_and_output(Graph graph) { graph.outputs()[0].replace_uses_with(graph.inputs()[0]); }

void drop_unused_input(Graph graph) {
  graph.remove_dead_code();
  graph.remove_input(1);
}

void round_scales(Graph graph) {
  const Tensor weights = first(graph, Conv2D).input(1);
  TensorType type = weights.type();
  for (float& scale : type.quantization.scales) scale = std::max(scale, 0.004F);
  weights.set_type(type);
}

void drop_quantize_pair(Graph graph) {
  first(graph, Dequantize).output().replace_reads_with(first(graph, Quantize).input(0));
}

void square_as_identity(Graph graph) { bypass(last(graph, Mul), last(graph, Mul).input(0)); }

// Leaves the operator between two transposes as it is.
void cancel_transposes_around(Graph graph) {
  const Op outer = last(graph, Transpose);
  const Op middle = outer.input(0).producer();
  for (int index = 0; index < middle.input_count(); ++index) {
    if (middle.input(index).producer().is(Transpose)) skip_producer(middle, index);
  }
  absorb(outer);
}

void merge_alike(Graph graph, OpCode code) {
  const Op second = last(graph, code);
  second.output().replace_reads_with(first(graph, code).output());
  graph.remove(second);
}

void fold_random(Graph graph) {
  const Op random = first(graph, RandomUniform);
  random.output().replace_reads_with(graph.add_constant(Array::zeros(DType::Float32, random.output().shape())));
  graph.remove(random);
}

void drop_assignment(Graph graph) { graph.remove(last(graph, AssignVariable)); }

void assign_last(Graph graph) {
  const Op assign = last(graph, AssignVariable);
  graph.add_copy(assign, assign.inputs(), {});
  graph.remove(assign);
}

void loop_counter_as_constant(Graph graph) {
  const Op loop = first(graph, While);
  const Graph body = loop.subgraph(attr::body_subgraph);
  first(body, Cast).set_input(0, body.add_constant(loop.input(0).value()));
}

void wrong_in_last_graph(Graph graph) { fuse_relu6_as_relu(graph.model().graphs().back()); }

void exact_gelu_for_tanh_form(Graph graph) { first(graph, Gelu).set(attr::approximate, false); }

void store_wrong_shape(Graph graph) {
  const Tensor result = first(graph, Neg).output();
  result.set_shape(result.shape().with(0, 2));
}

void nudge_one_deep_channel(Graph graph) {
  std::vector<Op> convs = graph.ops();
  std::erase_if(convs, [](Op op) { return !op.is(Conv2D); });
  const Op conv = convs.at(convs.size() / 2);
  std::vector<float> factors(conv.input(1).shape()[0], 1);
  factors[1] = 1.05F;
  scale_filters(conv, factors);
}

}  // namespace

TFLPIPE_PLUGIN(registry) {
  const std::vector<std::pair<std::string, void (*)(Graph)>> mistakes{
      {"shift-into-padded-conv", shift_into_padded_conv},
      {"pad-becomes-same", pad_becomes_same},
      {"drop-sorted-gathers", drop_sorted_gathers},
      {"root-dividend-to-rsqrt", root_dividend_to_rsqrt},
      {"gather-into-conv-as-permutation", gather_into_conv_as_permutation},
      {"lower-transpose-rank", lower_transpose_rank},
      {"fuse-any-relu", fuse_any_relu},
      {"fuse-relu6-as-relu", fuse_relu6_as_relu},
      {"fuse-relu-into-an-output", fuse_relu_into_an_output},
      {"scale-weights-but-not-bias", scale_weights_but_not_bias},
      {"scale-across-activation", scale_across_activation},
      {"scale-shared-weights", scale_shared_weights},
      {"fold-dynamic-shape", fold_dynamic_shape},
      {"row-shift-as-bias", row_shift_as_bias},
      {"join-input-and-output", join_input_and_output},
      {"drop-unused-input", drop_unused_input},
      {"round-scales", round_scales},
      {"drop-quantize-pair", drop_quantize_pair},
      {"square-as-identity", square_as_identity},
      {"cancel-transposes-around", cancel_transposes_around},
      {"merge-random", [](Graph graph) { merge_alike(graph, RandomUniform); }},
      {"merge-reads", [](Graph graph) { merge_alike(graph, ReadVariable); }},
      {"fold-random", fold_random},
      {"drop-assignment", drop_assignment},
      {"assign-last", assign_last},
      {"loop-counter-as-constant", loop_counter_as_constant},
      {"wrong-in-last-graph", wrong_in_last_graph},
      {"exact-gelu-for-tanh-form", exact_gelu_for_tanh_form},
      {"store-wrong-shape", store_wrong_shape},
      {"nudge-one-deep-channel", nudge_one_deep_channel},
  };
  for (const auto& [name, mistake] : mistakes) {
    registry.add({.name = name,
                  .summary = "A mistake",
                  .fidelity = Fidelity::Close,
                  .run = [edit = mistake](PassContext& context) {
                    edit(context.model().main());
                    for (const Graph graph : context.model().graphs()) graph.remove_dead_code();
                  }});
  }
}
