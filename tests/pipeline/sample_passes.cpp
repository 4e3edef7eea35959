// Small passes with which the tests drive the runner.

#include <tflpipe/plugin.h>

#include <csignal>
#include <thread>

namespace {

using namespace tflpipe;

Outcome drop_double_negation(Op outer, Rewriter& rewriter) {
  const Op inner = outer.input(0).producer();
  if (!inner.is(OpCode::Neg)) return decline("its input is not negated");
  return rewriter.replace(outer, inner.input(0));
}

Outcome drop_negation(Op negation, Rewriter& rewriter) { return rewriter.replace(negation, negation.input(0)); }

Outcome negation_to_custom(Op negation, Rewriter& rewriter) {
  const Tensor result = rewriter.op(OpCode::Custom, negation.inputs(), {}, negation.output().type());
  result.producer().set_custom("Negate", {});
  return rewriter.replace(negation, result);
}

Outcome negate_again(Op negation, Rewriter& rewriter) {
  return rewriter.replace(negation, rewriter.op(OpCode::Neg, negation.inputs()));
}

void drop_one_relu(PassContext& context) {
  const Graph graph = context.model().main();
  for (const Op op : graph.ops()) {
    if (!op.is(OpCode::Relu) || !op.input(0).producer().is(OpCode::Relu)) continue;
    op.set_input(0, op.input(0).producer().input(0));
    graph.remove_dead_code();
    return;
  }
}

const Option<double> factor("factor", "What to multiply by", 1.1);

void scale_weights(PassContext& context) {
  const Op dense = context.model().main().ops().at(0);
  std::vector<float> weights = dense.input(1).value().to_floats();
  for (float& weight : weights) weight *= static_cast<float>(context.get(factor));
  dense.set_input(1, Builder(dense).floats(dense.input(1).shape(), weights));
}

const Option<std::string> text("text", "Any text", "hello");
const auto count = Option<std::int64_t>("count", "A number", 1).within(0, 10);
const auto mode = Option<std::string>("mode", "A word", "fast").with_words({"fast", "small"});
const Option<std::optional<ByteSize>> ram("ram", "A size");
const Option<std::optional<Path>> file("file", "A path");
const Option<Mapping<std::vector<std::int64_t>>> shapes("shapes", "Lists by name");

void echo(PassContext& context) {
  context.report("text", context.get(text));
  context.report("count", context.get(count));
  context.report("mode", context.get(mode));
  if (const auto size = context.get(ram)) context.report("ram", size->bytes);
  if (const auto path = context.get(file)) context.report("file", path->path);
  for (const auto& [name, sizes] : context.get(shapes)) context.report(name, sizes);
  context.add_product(".txt", Bytes::copy_of(context.get(text)));
}

const auto how = Option<std::string>("how", "Which fault")
                     .with_words({"throw", "throw-int", "crash", "crash-aside", "recurse", "orphan", "cycle", "stale"});

int recurse(const volatile int* depth) {
  const volatile int deeper = *depth + 1;
  return deeper < 0 ? 0 : recurse(&deeper) + deeper;
}

void misbehave(PassContext& context) {
  const Graph graph = context.model().main();
  const Op op = graph.ops().at(0);
  const std::string fault = context.get(how);
  const int depth = 0;
  if (fault == "throw") throw std::runtime_error("out of ideas");
  if (fault == "throw-int") throw 7;
  if (fault == "crash") std::raise(SIGSEGV);
  if (fault == "crash-aside") std::thread([] { std::raise(SIGSEGV); }).join();
  if (fault == "recurse") recurse(&depth);
  if (fault == "cycle") return op.set_input(0, op.output());
  graph.remove(op);
  if (fault == "stale") op.input(0);
}

Pass rewriting(const std::string& name, Outcome (*rewrite)(Op, Rewriter&)) {
  return {.name = name, .summary = "Rewrites NEG", .rewrites = {{name, "Rewrites NEG", {OpCode::Neg}, rewrite}}};
}

}  // namespace

TFLPIPE_PLUGIN(registry) {
  registry.add(rewriting("drop-double-negation", drop_double_negation));
  registry.add(rewriting("drop-negation", drop_negation));
  registry.add(rewriting("negation-to-custom", negation_to_custom));
  registry.add(rewriting("negate-again", negate_again));
  registry.add({.name = "drop-one-relu", .summary = "Removes one repeated RELU a run", .run = drop_one_relu});
  registry.add({.name = "rename-again", .summary = "Always changes something", .run = [](PassContext& context) {
                  context.model().set_description(context.model().description() + "x");
                }});
  registry.add({.name = "scale-weights",
                .summary = "Scales weights",
                .fidelity = Fidelity::Lossy,
                .options = {factor},
                .run = scale_weights});
  registry.add({.name = "echo",
                .summary = "Reports its options",
                .options = {text, count, mode, ram, file, shapes},
                .run = echo});
  registry.add({.name = "leave-note", .summary = "Makes a file of its own kind", .run = [](PassContext& context) {
                  context.add_product(".note", Bytes::copy_of(std::string_view("a note")));
                }});
  registry.add({.name = "misbehave", .summary = "Fails", .options = {how}, .run = misbehave});
}
