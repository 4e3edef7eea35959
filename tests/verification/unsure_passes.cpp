// Passes of which verification can check only a part, and resizings that are right and wrong.

#include <tflpipe/plugin.h>

namespace {

using namespace tflpipe;

Outcome drop_double_negation(Op outer, Rewriter& rewriter) {
  const Op inner = outer.input(0).producer();
  return inner.is(OpCode::Neg) ? rewriter.replace(outer, inner.input(0)) : no_match();
}

// Checkable where it meets SIN, and not where it meets the custom operator of that name.
Outcome respell_sine(Op op, Rewriter& rewriter) {
  if (!op.is(OpCode::Sin) && op.custom_name() != "Sine") return no_match();
  const Tensor shifted = rewriter.op(OpCode::Sub, {op.input(0), rewriter.floats({}, std::vector{1.5707964F})});
  return rewriter.replace(op, rewriter.op(OpCode::Cos, {shifted}));
}

void replace_by_hand(PassContext& context, const char* name, OpCode old, OpCode code) {
  for (const Op op : context.model().main().ops()) {
    if (!op.is(old) || !context.is_enabled(name)) continue;
    const Rewriter rewriter(op, context);
    const Tensor result = rewriter.op(code, {op.input(0), op.input(0)}, {}, op.output().type());
    if (code == OpCode::Custom) result.producer().set_custom("Fast", {});
    context.record(name, rewriter.replace(op, result));
  }
}

void add_tidy(Registry& registry) {
  const std::vector<Rewrite> rewrites{{"drop-double-negation", "", {OpCode::Neg}, drop_double_negation},
                                      {"respell-sine", "", {}, respell_sine},
                                      {"multiply-squares", "", {}, {}},
                                      {"use-fast-tanh", "", {}, {}}};
  registry.add({.name = "tidy",
                .summary = "Has rewrites for the driver, and others of its own",
                .fidelity = Fidelity::Close,
                .rewrites = rewrites,
                .run = [rewrites](PassContext& context) {
                  context.apply(rewrites);
                  replace_by_hand(context, "multiply-squares", OpCode::Square, OpCode::Mul);
                  replace_by_hand(context, "use-fast-tanh", OpCode::Tanh, OpCode::Custom);
                }});
}

// Reads a variable anew and negates it four times, so that several new tensors lie between the read and an old one.
void reread(PassContext& context, const std::string& mistake) {
  for (const Op op : context.model().main().ops()) {
    if (!op.is(OpCode::ReadVariable)) continue;
    const Rewriter rewriter(op, context);
    Tensor value = rewriter.op(OpCode::ReadVariable, {op.input(0)}, {}, op.output().type());
    for (int count = mistake == "sign" ? 3 : 4; count > 0; --count) value = rewriter.op(OpCode::Neg, {value});
    rewriter.replace(op, value);
  }
}

// For an input [1,4,6] that is reshaped to [4,2,3] and then multiplied by a constant.
void lengthen(PassContext& context, const std::string& mistake) {
  const Graph graph = context.model().main();
  const Op reshape = graph.ops().at(0);
  const Op multiply = graph.ops().at(1);
  graph.inputs()[0].set_shape({1, 8, 6});
  const Shape shape{8, 2, 3};
  reshape.set_input(1, Builder(graph).ints(shape.sizes()));
  reshape.output().set_shape(shape);
  if (mistake != "stored") multiply.output().set_shape(shape);
  if (mistake == "weights") multiply.set_input(1, Builder(graph).floats({3}, std::vector{1.0F, 2.0F, 4.0F}));
  if (mistake == "mixed") {
    const Builder builder(reshape);
    reshape.set_input(0, builder.transpose(reshape.input(0), {0, 2, 1}));
  }
  graph.remove_dead_code();
}

}  // namespace

TFLPIPE_PLUGIN(registry) {
  add_tidy(registry);
  const Option<std::string> mistake("mistake", "What to get wrong", "none");
  registry.add({.name = "reread",
                .summary = "Puts new operators behind each read of a variable",
                .options = {mistake},
                .run = [mistake](PassContext& context) { reread(context, context.get(mistake)); }});
  registry.add({.name = "lengthen",
                .summary = "Doubles the length of a sequence",
                .fidelity = Fidelity::ReshapesInterface,
                .options = {mistake},
                .run = [mistake](PassContext& context) { lengthen(context, context.get(mistake)); }});
}
