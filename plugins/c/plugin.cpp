#include "tflpipe/plugin.h"

#include <fmt/core.h>

#include "compiled.h"
#include "operators.h"
#include "support/ctext.h"

namespace tflpipe::c {
namespace {

std::vector<std::string> cpu_names() {
  std::vector<std::string> names;
  for (const Cpu& cpu : cpus) names.emplace_back(cpu.name);
  return names;
}

struct Options {
  Option<std::string> cpu =
      Option<std::string>("cpu", "The core that the kernels are written for", "portable").with_words(cpu_names());
  Option<std::optional<std::string>> name{"name", "What the identifiers start with; by default the file's name"};
  Option<std::optional<ByteSize>> ram =
      Option<std::optional<ByteSize>>("ram",
                                      "The most that the arena may take, or min for the least at some cost in speed")
          .with_words({"min"});
};

void require_one_fixed_graph(const Model& model) {
  for (const Signature& signature : model.signatures()) {
    if (signature.graph != model.main()) {
      throw ModelError(fmt::format("only one signature can be compiled, and the model also has '{}'; keep one first",
                                   printable(signature.key)));
    }
  }
  for (const Tensor tensor : model.main().tensors()) {
    if (tensor.producer() && tensor.dtype() != DType::Resource && !tensor.shape().is_static())
      throw ModelError(fmt::format("the size of {} is not fixed; `legalize` with the target c fixes those that can be",
                                   describe(tensor)));
  }
}

Plan plan_within(Program& program, std::optional<std::int64_t> budget, bool wants_least) {
  const std::vector<Node> nodes = program.nodes();
  Plan quick = plan_arena(program, false);
  if (!wants_least && (!budget || quick.arena <= *budget / arena_alignment * arena_alignment)) return quick;
  std::vector<Node> quick_nodes = std::exchange(program.nodes(), nodes);
  if (Plan frugal = plan_arena(program, true); frugal.arena < quick.arena) return frugal;
  program.nodes() = std::move(quick_nodes);
  return quick;
}

void compile_c(PassContext& context) {
  const Options options;
  require_one_fixed_graph(context.model());
  const Cpu cpu = cpu_named(context.get(options.cpu));
  const std::string name = ctext::identifier(context.get(options.name).value_or(context.stem()));
  const bool wants_least = context.word(options.ram).has_value();
  std::optional<std::int64_t> budget;
  if (!wants_least && context.get(options.ram)) budget = context.get(options.ram)->bytes;

  Program program = translate(context.model().main(), cpu.family);
  const Plan plan = plan_within(program, budget, wants_least);
  Compiled compiled;
  try {
    compiled = print_program(program, plan, name, cpu);
  } catch (const Unsupported& reason) {
    throw ModelError(fmt::format("the model cannot be compiled to C: {}", reason.what()));
  }

  context.report("cpu", cpu.name);
  context.report("total_bytes", compiled.arena);
  context.report("constant_bytes", program.source().constant_bytes());
  const std::string fullest =
      plan.chains.empty() ? "" : "; fullest at " + describe(program.nodes()[plan.chains[plan.fullest].first].op);
  if (budget && compiled.arena > *budget) {
    throw CheckError(fmt::format(
        "the model does not fit in {} ({} bytes): the smallest arena reached is {} ({} bytes){}",
        to_string(ByteSize{*budget}), *budget, to_string(ByteSize{compiled.arena}), compiled.arena, fullest));
  }
  context.note(fmt::format("arena {}, constants {}, for {}; the names start with {}_",
                           to_string(ByteSize{compiled.arena}), to_string(ByteSize{program.source().constant_bytes()}),
                           cpu.name, name));
  context.add_product(".c", Bytes::copy_of(compiled.source));
  context.add_product(".h", Bytes::copy_of(compiled.header));
}

}  // namespace
}  // namespace tflpipe::c

TFLPIPE_PLUGIN(registry) {
  const tflpipe::c::Options options;
  registry.add({.name = "compile-c",
                .summary = "Writes the model as plain C, with kernels made for its layers and no interpreter",
                .options = {options.cpu, options.name, options.ram},
                .run = tflpipe::c::compile_c});
}
