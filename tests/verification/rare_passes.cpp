// Passes that claim to be exact, and are wrong only on rare inputs, or right only because of what comes before them.

#include <tflpipe/format.h>
#include <tflpipe/plugin.h>

#include <map>
#include <ranges>

namespace {

using namespace tflpipe;
using enum OpCode;

Outcome clamp_relu(Op relu, Rewriter& rewriter, float top) {
  const Tensor positive = rewriter.op(Maximum, {relu.input(0), rewriter.scalar(0)});
  return rewriter.replace(relu, rewriter.op(Minimum, {positive, rewriter.scalar(top)}));
}

Outcome drop_minimum(Op minimum, Rewriter& rewriter) {
  const auto limit = scalar_operation(minimum);
  return limit ? rewriter.replace(minimum, limit->x) : no_match();
}

Outcome search_from_the_end(Op search, Rewriter& rewriter) {
  const Tensor x = search.input(0);
  if (x.producer().is(ReverseV2)) return no_match();
  const std::int64_t axis = constant_ints(search.input(1))->front();
  const Tensor reversed = rewriter.op(ReverseV2, {x, rewriter.ints({axis})});
  const Tensor place = rewriter.op(ArgMax, {reversed, search.input(1)});
  return rewriter.replace(search, rewriter.op(Sub, {rewriter.index(x.shape()[static_cast<int>(axis)] - 1), place}));
}

Outcome cancel_division(Op divide, Rewriter& rewriter) {
  if (divide.input(0) != divide.input(1)) return no_match();
  const auto& shape = divide.output().shape();
  return rewriter.replace(divide, rewriter.floats(shape, std::vector<float>(shape.element_count(), 1)));
}

Outcome spell_softmax(Op softmax, Rewriter& rewriter) {
  const Tensor powers = rewriter.op(Exp, {softmax.input(0)});
  const Tensor total = rewriter.op(Sum, {powers, rewriter.ints({-1})}, Attributes().set(attr::keep_dims, true));
  return rewriter.replace(softmax, rewriter.op(Div, {powers, total}));
}

Outcome drop_epsilon(Op add, Rewriter& rewriter) {
  const auto shift = scalar_operation(add);
  return shift && shift->scalar > 0 && shift->scalar < 1e-4F ? rewriter.replace(add, shift->x) : no_match();
}

// Right, if the comparison is given the type bool.
Outcome select_positive(Op relu, Rewriter& rewriter) {
  const Tensor x = relu.input(0);
  const Tensor zero = rewriter.scalar(0);
  return rewriter.replace(relu, rewriter.op(SelectV2, {rewriter.op(Greater, {x, zero}), x, zero}));
}

// `lines` are in the text form. They read the graph's tensors by name, and the last defines one of them anew.
void respell_tensor(PassContext& context, std::span<const std::string> lines) {
  const Graph graph = context.model().graphs().back();
  const std::string name = lines.back().substr(1, lines.back().find(' ') - 1);
  const Op old = find_tensor(graph.tensors(), name, "tensor").producer();
  std::string text;
  std::vector<Tensor> known;
  for (const Tensor tensor : graph.tensors()) {
    if (tensor.is_constant() || tensor.name() == name) continue;
    text += "%" + tensor.name() + " = input " + to_string(tensor.type()) + "\n";
    known.push_back(tensor);
  }
  for (const std::string& line : lines) text += line + "\n";
  const Model formula = parse_text(text + "output %" + name);

  const Rewriter rewriter(old, context);
  std::map<int, Tensor> own;
  for (std::size_t index = 0; const Tensor input : formula.main().inputs()) own[input.id()] = known[index++];
  const auto brought_over = [&](std::vector<Tensor> tensors) {
    for (Tensor& tensor : tensors) {
      if (!tensor) continue;
      Tensor& copy = own[tensor.id()];
      if (!copy) copy = graph.add_copy(tensor);
      tensor = copy;
    }
    return tensors;
  };
  for (const Op op : formula.main().ops())
    graph.add_copy(op, brought_over(op.inputs()), brought_over(op.outputs()), old);
  rewriter.replace(old, brought_over(formula.main().outputs()));
  graph.remove_dead_code();
}

// A line "--" parts one tensor's formula from the next one's.
void respell(PassContext& context, const std::vector<std::string>& lines) {
  for (const auto formula : std::views::split(lines, std::string("--"))) respell_tensor(context, formula);
}

}  // namespace

TFLPIPE_PLUGIN(registry) {
  const std::vector<Rewrite> rewrites{
      {"relu-to-20", "", {Relu}, [](Op op, Rewriter& rewriter) { return clamp_relu(op, rewriter, 20); }},
      {"relu-to-50", "", {Relu}, [](Op op, Rewriter& rewriter) { return clamp_relu(op, rewriter, 50); }},
      {"drop-minimum", "", {Minimum}, drop_minimum},
      {"search-from-the-end", "", {ArgMax}, search_from_the_end},
      {"cancel-division", "", {Div}, cancel_division},
      {"spell-softmax", "", {Softmax}, spell_softmax},
      {"drop-epsilon", "", {Add}, drop_epsilon},
      {"select-positive", "", {Relu}, select_positive},
  };
  for (const Rewrite& rewrite : rewrites)
    registry.add({.name = rewrite.name, .summary = "A rewrite", .rewrites = {rewrite}});

  const Option<std::vector<std::string>> lines("lines", "The new formula");
  registry.add({.name = "respell-exactly",
                .summary = "Computes a tensor in another way, and claims to be exact",
                .options = {lines},
                .run = [lines](PassContext& context) { respell(context, context.get(lines)); }});
  registry.add({.name = "respell",
                .summary = "Computes a tensor in another way",
                .fidelity = Fidelity::Close,
                .options = {lines},
                .run = [lines](PassContext& context) { respell(context, context.get(lines)); }});
}
