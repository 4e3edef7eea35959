#include "tflpipe/plugin.h"

#include <fmt/core.h>

#include "compiled.h"
#include "dynamic_range.h"
#include "frozen_variables.h"
#include "operators.h"
#include "run/trials.h"
#include "support/ctext.h"
#include "targets/header_product.h"
#include "unroll/unroll.h"

namespace tflpipe::c {
namespace {

/// The kernels count bytes in 32 bits, and a C compiler needs a hundred times the constants' size.
constexpr std::int64_t most_bytes = 64 << 20;
constexpr std::int64_t most_arena_bytes = 1 << 30;

std::vector<std::string> cpu_names() {
  std::vector<std::string> names;
  names.reserve(cpus.size());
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
  Option<bool> measure{"measure", "Also count its instructions, stack and flash on the emulated core", false};
};

void require_one_fixed_graph(const Model& model) {
  for (const Signature& signature : model.signatures()) {
    if (signature.graph == model.main()) continue;
    throw ModelError(fmt::format(
        "only one signature can be compiled, and the model also has '{}'; choose one with the pass select-signature",
        printable(signature.key)));
  }
  for (const Tensor tensor : model.main().tensors()) {
    if (tensor.producer() && tensor.dtype() != DType::Resource && !tensor.shape().is_static()) {
      throw ModelError(fmt::format(
          "the size of {} is not fixed; if it follows from the inputs' sizes, give those with --set shapes=...",
          describe(tensor)));
    }
    const bool has_value = tensor.producer() || tensor.is_constant() || tensor.is_variable() || tensor.is_graph_input();
    if (!has_value && (!tensor.uses().empty() || tensor.is_graph_output()) && tensor.shape().element_count() > 0)
      throw ModelError(fmt::format("{} has no value", describe(tensor)));
  }
}

void require_within_limits(Graph graph) {
  std::int64_t constants = 0;
  for (const Tensor tensor : graph.tensors()) {
    const std::int64_t bytes = tensor.type().byte_size();
    if (tensor.is_constant()) constants += bytes;
    if (constants > most_bytes || bytes > most_bytes) {
      throw ModelError(fmt::format("{} over {}, the most that can be compiled to C",
                                   bytes > most_bytes ? describe(tensor) + " takes" : "the constants take",
                                   to_string(ByteSize{most_bytes})));
    }
  }
}

/// Names the layers of the chain during which the most bytes live.
std::string fullest_text(const Program& program, const Plan& plan) {
  if (plan.chains.empty()) return "";
  const Chain& chain = plan.chains[plan.fullest];
  const std::string first = describe(program.nodes()[chain.first].op);
  return chain.first == chain.last ? first
                                   : fmt::format("the {} layers from {} on", chain.last - chain.first + 1, first);
}

Plan plan_within(Program& program, std::optional<std::int64_t> budget, bool wants_least) {
  const std::vector<Node> nodes = program.nodes();
  Plan quick = plan_arena(program, false);
  if (!wants_least && (!budget || arena_size(quick) <= *budget)) return quick;
  std::vector<Node> quick_nodes = std::exchange(program.nodes(), nodes);
  if (Plan frugal = plan_arena(program, true); frugal.arena < quick.arena) return frugal;
  program.nodes() = std::move(quick_nodes);
  return quick;
}

void compile_c(PassContext& context) {
  const Options options;
  require_one_fixed_graph(context.model());
  require_within_limits(context.model().main());
  const Cpu cpu = cpu_named(context.get(options.cpu));
  const std::string name = ctext::identifier(context.get(options.name).value_or(context.stem()));
  const bool wants_least = context.word(options.ram).has_value();
  std::optional<std::int64_t> budget;
  if (!wants_least && context.get(options.ram)) budget = context.get(options.ram)->bytes;

  Program program = translate(context.model().main(), cpu.family);
  const Plan plan = plan_within(program, budget, wants_least);
  const ByteSize arena{arena_size(plan)};
  context.report("cpu", cpu.name);
  context.report("total_bytes", arena.bytes);
  if (budget) context.report("budget_bytes", *budget);
  context.report("fullest_at", fullest_text(program, plan));
  if (const std::int64_t most = budget.value_or(most_arena_bytes); arena.bytes > std::min(most, most_arena_bytes)) {
    throw CheckError(fmt::format(
        "the model does not fit in {} ({} bytes): the smallest arena reached is {} ({} bytes); fullest at {}",
        to_string(ByteSize{most}), most, to_string(arena), arena.bytes, fullest_text(program, plan)));
  }

  const Compiled compiled = print_program(program, plan, name, cpu);
  context.report("constant_bytes", compiled.constant_bytes);
  context.note(fmt::format("arena {}, constants {}, for {}; the names start with {}_, as in {}_invoke",
                           to_string(arena), to_string(ByteSize{compiled.constant_bytes}), cpu.name, name, name));
  Trials trials(context, compiled);
  if (context.get(options.measure)) trials.measure();
  trials.check();
  context.add_product(".c", Bytes::copy_of(compiled.source));
  targets::add_header(context, compiled.header);
}

}  // namespace
}  // namespace tflpipe::c

TFLPIPE_PLUGIN(registry) {
  const tflpipe::c::Options options;
  registry.add(tflpipe::c::weight_only_pass());
  registry.add(tflpipe::c::unrolling_pass());
  registry.add(tflpipe::c::freezing_pass());
  registry.add({.name = "compile-c",
                .summary = "Writes the model as plain C, with kernels made for its layers and no interpreter",
                .options = {options.cpu, options.name, options.ram, options.measure},
                .run = tflpipe::c::compile_c});
}
