#include "operators.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "ops/copies.h"
#include "ops/definition.h"
#include "ops/stored_weights.h"
#include "ops/tables.h"
#include "targets/source.h"
#include "tflpipe/error.h"
#include "tflpipe/eval.h"
#include "tflpipe/facts.h"

namespace tflpipe::c {
namespace {

constexpr std::size_t max_refusals_listed = 10;

Translations all_translations() {
  Translations table;
  for (const auto add :
       {add_weighted_layers, add_pools, add_arithmetic, add_batch_blocks, add_comparisons, add_conversions, add_copies,
        add_functions, add_gathers, add_recurrent_layers, add_reductions, add_resizes, add_rowwise, add_spectra,
        add_transposed_convolution, add_variables, add_matrix_products})
    add(table);
  return table;
}

/// The kernels trust the shapes, and an operator's own state is all that they can find. That also goes for an operator
/// that becomes part of its reader.
void check_operands(Op op) {
  const auto refuse = [&](std::string_view reason) {
    throw ModelError(fmt::format("{} cannot be compiled to C: {}", describe(op), reason));
  };
  std::vector<Shape> shapes;
  try {
    shapes = output_shapes(op).value_or(shapes);
  } catch (const ModelError& error) {
    refuse(error.what());
  }
  for (int index = 0; index < op.output_count(); ++index) {
    const Tensor output = op.output(index);
    if (output.is_variable()) refuse("it writes a variable tensor");
    if (index < std::ssize(shapes) && shapes[index].sizes() != output.shape().sizes() &&
        !has_trait(op, Trait::Reshapes)) {
      refuse(fmt::format("its result is stored as {} but comes out as {}", to_string(output.shape()),
                         to_string(shapes[index])));
    }
  }
  for (const Tensor input : op.inputs()) {
    if (input && input.is_variable() && (!has_property(op, Property::Recurrent) || input.use_count() > 1))
      refuse("it reads a variable tensor that is not its own state");
  }
}

/// Prints nothing, unless the results follow from constants, as those of a DEQUANTIZE of half floats do.
Node known_results_node(Op op) {
  const auto is_known = [](Tensor input) { return !input || lowering::constant_behind(input); };
  if (op.has_effects() || op.is(OpCode::Custom) || !std::ranges::all_of(op.inputs(), is_known))
    return whole_node(op, {});
  const auto print = [op](Places& places) {
    std::vector<Array> inputs;
    for (const Tensor input : op.inputs())
      inputs.push_back(input && !input.is_constant() ? known_values(input) : Array());
    std::string text;
    int output = 0;
    for (const Array& value :
         op.is(OpCode::Dequantize) ? std::vector{known_values(op.output())} : evaluate(op, inputs)) {
      text += move_statement(places.source(), places.start(op.output(output++)), places.source().constant(value),
                             std::ssize(value.bytes())) +
              "\n";
    }
    return text;
  };
  return {.op = op, .writes = op.outputs(), .print = print};
}

void translate_operator(Op op, const Translations& table, Program& program) {
  const auto translation = table.find(op.code());
  if (op.is(OpCode::While)) throw Unsupported("a loop must first be unrolled, which takes a fixed number of turns");
  if (translation == table.end()) throw Unsupported("it has no kernel");
  // A recurrent layer's first step is on a constant state, and is not worth another copy of the weights.
  if (Node known = macs(op) > 0 ? known_results_node(op) : Node{}; known.print) return program.add(std::move(known));
  const auto is_empty = [](Tensor tensor) { return tensor.shape().element_count() == 0; };
  const bool acts_only_on_outputs = !op.has_effects() || has_property(op, Property::Recurrent);
  if (op.output() && acts_only_on_outputs && std::ranges::all_of(op.outputs(), is_empty))
    program.add(whole_node(op, [](Places&) { return ""; }));
  else if (!add_table_node(op, program)) translation->second(op, program);
}

/// An operator such as a PAD may have become part of its readers.
void drop_unread_nodes(Program& program) {
  std::vector<bool> is_read(program.graph().tensor_id_limit());
  for (const Tensor output : program.graph().outputs()) is_read[program.root_of(output).id()] = true;
  std::vector<Node> kept;
  for (Node& node : std::views::reverse(program.nodes())) {
    const bool only_writes = !node.op.has_effects() || has_property(node.op, Property::ReadsResource);
    if (only_writes && std::ranges::none_of(node.writes, [&](Tensor each) { return is_read[each.id()]; })) continue;
    for (const Read& read : node.reads) is_read[program.root_of(read.tensor).id()] = true;
    kept.push_back(std::move(node));
  }
  program.nodes().assign(kept.rbegin(), kept.rend());
}

}  // namespace

Program translate(Graph graph, Family family) {
  const Translations table = all_translations();
  Program program(graph, family);
  program.source().use("base.h");
  std::unordered_map<Op, std::string> reasons;
  for (const Op op : graph.ops()) {
    check_operands(op);
    try {
      translate_operator(op, table, program);
    } catch (const ModelError& reason) {
      reasons[op] = reason.what();
      program.add(known_results_node(op));
    }
  }
  drop_unread_nodes(program);

  std::vector<std::string> refusals;
  for (const Node& node : program.nodes()) {
    if (!node.print) refusals.push_back(fmt::format("{}: {}", describe(node.op), reasons[node.op]));
  }
  if (const std::size_t count = refusals.size(); count > 0) {
    refusals.resize(std::min(count, max_refusals_listed));
    throw ModelError(
        fmt::format("{} of the operators cannot be compiled to C:\n  {}", count, fmt::join(refusals, "\n  ")));
  }
  return program;
}

}  // namespace tflpipe::c
