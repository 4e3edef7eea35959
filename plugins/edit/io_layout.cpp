// Moves the channels of four-dimensional inputs and outputs to the front or the back.

#include <fmt/core.h>

#include "channel_axis.h"
#include "encoding.h"
#include "passes.h"
#include "tflpipe/error.h"

namespace tflpipe::edit {
namespace {

bool has_four_axes(Tensor tensor) { return tensor.shape().rank() == 4 && !tensor.quantization().is_per_axis(); }

/// The tensor past a TRANSPOSE at the edge that already is the edge in the new order; else null.
Tensor already_in_order(Side side, Tensor edge, const Permutation& order) {
  const Op transpose = side == Side::Input ? edge.only_reader() : edge.producer();
  if (constant_permutation(transpose) != (side == Side::Input ? order : order.inverse())) return {};
  const Tensor inner = side == Side::Input ? transpose.output() : transpose.input(0);
  return is_on_interface(inner) || inner.is_constant() || !inner.type().same_encoding(edge.type()) ? Tensor{} : inner;
}

void set_layout(PassContext& context, Descriptions& descriptions, Side side, Tensor edge, const std::string& layout) {
  const bool to_front = layout == "nchw";
  const char* other_layout = to_front ? "nhwc" : "nchw";
  const std::optional<int> channels = channel_axis(side, edge);
  if (channels == (to_front ? 1 : 3)) return context.note(fmt::format("{} is {} already", describe(edge), layout));
  if (channels != (to_front ? 3 : 1)) {
    context.warn(
        fmt::format("the model does not show the layout of {}; it is taken to be {}", describe(edge), other_layout));
  }

  const Graph graph = edge.graph();
  const Permutation order = to_front ? Permutation{0, 3, 1, 2} : Permutation{0, 2, 3, 1};
  Tensor replacement = already_in_order(side, edge, order);
  if (replacement) {
    if (side == Side::Input) graph.remove(replacement.producer());
  } else {
    if (side == Side::Input) {
      replacement = graph.add_tensor(edge.type().with_shape(order.apply(edge.shape())));
      Builder(graph, first_op(graph)).transpose(replacement, order.inverse()).producer().set_output(0, edge);
    } else {
      replacement = Builder(graph).transpose(edge, order);
    }
    context.relate(edge, replacement, [order](const Array& value) { return value.transposed(order); });
  }
  if (auto* description = descriptions.find(side, edge)) description->transpose(order, to_front);
  hand_over(descriptions, side, edge, replacement, other_layout);
  context.note(fmt::format("{} is now {}", describe(replacement), to_string(replacement.type())));
  graph.remove_dead_code();
}

Option<std::optional<std::string>> layout_option(const char* name, const char* help) {
  return Option<std::optional<std::string>>(name, help).with_words({"nhwc", "nchw"});
}

void set_io_layout(PassContext& context, const std::optional<std::string>& input,
                   const std::optional<std::string>& output, const Names& named) {
  if (!input && !output) throw UsageError("give `input` or `output`: nhwc or nchw");
  const Graph graph = chosen_graph(context);
  Descriptions descriptions(context.model());
  for (const auto& [side, layout] : {std::pair(Side::Input, input), std::pair(Side::Output, output)}) {
    if (!layout) continue;
    const Tensors edges = chosen_tensors(graph, side, named, has_four_axes, "have four axes and at most one scale");
    if (edges.empty())
      context.note(fmt::format("no {} has a layout to change", side == Side::Input ? "input" : "output"));
    for (const Tensor edge : edges) set_layout(context, descriptions, side, edge, *layout);
  }
  descriptions.write(context);
}

}  // namespace

Pass set_io_layout_pass() {
  const auto input = layout_option("input", "The layout of the inputs");
  const auto output = layout_option("output", "The layout of the outputs");
  const Option<Names> tensors(
      "tensors", "Change only these, not all that have four axes; an index counts the inputs, then the outputs");
  return {.name = "set-io-layout",
          .summary = "Makes four-dimensional inputs and outputs NHWC or NCHW",
          .fidelity = Fidelity::ReshapesInterface,
          .options = {input, output, tensors, signature_option()},
          .run = [=](PassContext& context) {
            set_io_layout(context, context.get(input), context.get(output), context.get(tensors));
          }};
}

}  // namespace tflpipe::edit
