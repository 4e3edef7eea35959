#include "compiled.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "places.h"
#include "plan/dataflow.h"
#include "support/ctext.h"
#include "targets/header_macros.h"

namespace tflpipe::c {
namespace {

constexpr std::int64_t arena_alignment = 16;

constexpr std::string_view header_form =
    R"(/* A model in plain C for the cpu "{cpu}", written by tflpipe. Make it again rather than edit it. */
#ifndef {NAME}_TFLPIPE_C_H_
#define {NAME}_TFLPIPE_C_H_

#include <stdbool.h>
#include <stdint.h>

/* All memory that the model writes, but for the stack. Each arena is one instance of the model. */
#define {NAME}_ARENA_SIZE {arena}
#define {NAME}_ARENA_ALIGNMENT {alignment}

{inputs}
{outputs}
#ifdef __cplusplus
extern "C" {{
#endif

/* Call it first, and again to reset the model's state; it also clears the inputs.
   Gives 0, unless the arena is null or not aligned. */
int {name}_init(void* arena);
/* Gives 0 on success. {sharing} */
int {name}_invoke(void* arena);

{accessors}
#ifdef __cplusplus
}}
#endif

#endif
)";

constexpr std::string_view entries_form = R"(
int {name}_init(void* memory) {{
  uint8_t* const arena = (uint8_t*)memory;
  if (!arena || (uintptr_t)arena % {alignment} != 0) return 1;
  memset(arena, 0, {arena});
{states}  return 0;
}}

int {name}_invoke(void* memory) {{
  uint8_t* const arena = (uint8_t*)memory;
  if (!arena || (uintptr_t)arena % {alignment} != 0) return 1;
{calls}  return 0;
}}

)";

/// Converters join the names of all that they fuse, and C promises no long lines.
std::string layer_comment(Op op) {
  constexpr std::size_t longest = 100;
  return fmt::format("/* {} {} */", to_string(op.code()),
                     op.output() ? ctext::literal(op.output().name().substr(0, longest)) : "");
}

std::string trace_statements(const Node& node, int index, Places& places) {
  if (node.writes.empty()) return fmt::format("  TFLPIPE_TRACE({}, 0, 0, arena, 0);\n", index);
  std::string text;
  for (std::size_t output = 0; output < node.writes.size(); ++output) {
    const Tensor tensor = node.writes[output];
    const std::int64_t bytes = tensor.type().byte_size();
    text += node.accumulates ? fmt::format("  TFLPIPE_TRACE({}, {}, 0, {}, first + count == {} ? {} : 0);\n", index,
                                           output, places.start(tensor), node.rows, bytes)
                             : fmt::format("  TFLPIPE_TRACE({0}, {1}, first * {3}, {2}, count * {3});\n", index, output,
                                           places.rows(tensor), bytes / node.rows);
  }
  return text;
}

std::string layer_function(Program& program, const Plan& plan, int index) {
  const Node& node = program.nodes()[index];
  Places places(program, plan, index);
  std::string body = node.print(places);
  while (body.ends_with('\n')) body.pop_back();
  return fmt::format(
      "\n{}\nTP_LAYER {} tp_layer_{}(uint8_t* arena, uint32_t first, uint32_t count) {{\n"
      "  (void)arena, (void)first, (void)count;\n  {}\n{}{}}}\n",
      layer_comment(node.op), node.can_fail ? "int" : "void", index, boost::replace_all_copy(body, "\n", "\n  "),
      trace_statements(node, index, places), node.can_fail ? "  return 0;\n" : "");
}

std::string layer_call(const Node& node, int index, std::string_view first, std::int64_t band) {
  const std::string count =
      node.rows % band == 0 ? fmt::to_string(band) : fmt::format("tp_min({}, {} - {})", band, node.rows, first);
  return fmt::format(
      fmt::runtime(node.can_fail ? "if (tp_layer_{}(arena, {}, {})) return 1;" : "tp_layer_{}(arena, {}, {});"), index,
      first, count);
}

std::string chain_statements(Program& program, const Chain& chain) {
  const std::vector<Node>& nodes = program.nodes();
  const Node& head = nodes[chain.first];
  if (chain.calls.size() <= 1) return fmt::format("  {}\n", layer_call(head, chain.first, "0", head.rows));
  if (chain.first == chain.last) {
    return fmt::format("  for (uint32_t row = 0; row < {}; row += {}) {}\n", head.rows, head.band,
                       layer_call(head, chain.first, "row", head.band));
  }
  std::vector<std::int64_t> turns(chain.calls.begin(), chain.calls.end());
  for (std::int64_t& node : turns) node -= chain.first;
  std::string cases;
  for (int node = chain.first; node <= chain.last; ++node) {
    cases += fmt::format("      case {0}: {1} done[{0}] += {2}; break;\n", node - chain.first,
                         layer_call(nodes[node], node, "row", nodes[node].band), nodes[node].band);
  }
  return fmt::format(
      "  for (uint32_t turn = 0, done[{0}] = {{0}}; turn < {1}; ++turn) {{\n"
      "    const uint32_t layer = {2}[turn], row = done[layer];\n    switch (layer) {{\n{3}    }}\n  }}\n",
      chain.last - chain.first + 1, turns.size(),
      program.source().constant(Array::from_ints(DType::UInt8, {std::ssize(turns)}, turns)), cases);
}

/// The arena has just been set to zero.
std::string state_statements(Program& program, const Plan& plan) {
  std::string text;
  for (std::size_t number = 0; number < plan.states.size(); ++number) {
    const Array& initial = program.states()[number];
    const std::span<const std::byte> bytes = initial.bytes().span();
    if (std::ranges::adjacent_find(bytes, std::not_equal_to<>()) != bytes.end()) {
      text += fmt::format("  memcpy(arena + {}, {}, {});\n", plan.states[number], program.source().constant(initial),
                          bytes.size());
    } else if (!bytes.empty() && bytes[0] != std::byte{0}) {
      text += fmt::format("  memset(arena + {}, {}, {});\n", plan.states[number], std::to_integer<int>(bytes[0]),
                          bytes.size());
    }
  }
  return text;
}

struct Accessors {
  std::string declarations;
  std::string definitions;
  /// Statements that end a call.
  std::string copies;
};

Accessors accessors_of(Program& program, const Plan& plan, const std::string& name) {
  Accessors accessors;
  Places places(program, plan, 0);
  const auto add = [&](const std::vector<Tensor>& tensors, std::string_view role, std::string_view qualifier) {
    for (std::size_t index = 0; index < tensors.size(); ++index) {
      const std::string function = fmt::format("{}_{}_{}", name, role, index);
      const std::string type = fmt::format("{}{}_t*", qualifier, function);
      accessors.declarations += fmt::format("{} {}(void* arena);\n", type, function);
      std::string pointer = places.start(tensors[index]);
      if (const auto own = role == "output" ? program.own_place_of(tensors[index]) : std::nullopt) {
        accessors.copies +=
            fmt::format("  memcpy({}, {}, {});\n", places.state(*own), pointer, tensors[index].type().byte_size());
        pointer = places.state(*own);
      }
      accessors.definitions +=
          fmt::format("{0} {1}(void* arena) {{ return (void)arena, ({0}){2}; }}\n", type, function, pointer);
    }
  };
  add(program.graph().inputs(), "input", "");
  add(program.graph().outputs(), "output", "const ");
  return accessors;
}

}  // namespace

std::int64_t arena_size(const Plan& plan) { return rounded_up(std::max<std::int64_t>(plan.arena, 1), arena_alignment); }

Compiled print_program(Program& program, const Plan& plan, const std::string& name, Cpu cpu) {
  using fmt::arg;
  const Graph graph = program.graph();
  Compiled compiled{.name = name, .cpu = cpu};
  compiled.arena = arena_size(plan);
  const Accessors accessors = accessors_of(program, plan, name);
  compiled.header = fmt::format(
      header_form, arg("cpu", cpu.name), arg("name", name), arg("NAME", boost::to_upper_copy(name)),
      arg("arena", compiled.arena), arg("alignment", arena_alignment),
      arg("inputs", targets::tensor_macros(graph.inputs(), name + "_input")),
      arg("outputs", targets::tensor_macros(graph.outputs(), name + "_output")),
      arg("accessors", accessors.declarations),
      arg("sharing",
          program.keeps_inputs()
              ? "The inputs keep their values."
              : "It writes over the input, and the outputs may lie there:\n   fill the input for each call, and "
                "only once you have read the outputs of the last."));

  std::string layers;
  for (int index = 0; index < std::ssize(program.nodes()); ++index) {
    layers += layer_function(program, plan, index);
    compiled.layers.push_back({program.nodes()[index].op, program.nodes()[index].writes});
  }
  std::string calls;
  for (const Chain& chain : plan.chains) calls += chain_statements(program, chain);
  const std::string entries =
      fmt::format(entries_form, arg("name", name), arg("alignment", arena_alignment), arg("arena", compiled.arena),
                  arg("calls", calls + accessors.copies), arg("states", state_statements(program, plan)));
  compiled.source = compiled.header + program.source().text() + layers + entries + accessors.definitions;
  compiled.constant_bytes = program.source().constant_bytes();
  return compiled;
}

}  // namespace tflpipe::c
