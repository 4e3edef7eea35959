#include "header.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <unordered_map>

#include "resolver.h"
#include "support/ctext.h"
#include "targets/header_macros.h"
#include "targets/operands.h"
#include "targets/placement/head.h"
#include "tflpipe/facts.h"
#include "tflpipe/format.h"

namespace tflpipe::firmware {
namespace {

constexpr std::string_view header_form =
    R"(/* A model for TFLite Micro, written by tflpipe. Make it again rather than edit it. */
#ifndef {NAME}_TFLPIPE_H_
#define {NAME}_TFLPIPE_H_

#include <stdint.h>
#ifndef __cplusplus
#include <stdalign.h>
#include <stdbool.h>
#endif

/* With {kernels}: a head of {head} bytes, a tail of {tail} and a margin of {margin}. */
{caution}#define {NAME}_ARENA_SIZE {arena}
#define {NAME}_ARENA_ALIGNMENT {alignment}
/* If this is not 0, give the interpreter a MicroResourceVariables of this size. The arena has room for it. */
#define {NAME}_VARIABLE_COUNT {variables}

{inputs}
{outputs}
/* The size of the MicroMutableOpResolver. */
#define {NAME}_OPERATOR_COUNT {operators}
{missing}
#ifdef __cplusplus
/* Registers the model's operators, and no others. False if one could not be. */
template <class Resolver>
bool {name}_add_operators(Resolver& resolver) {{
{registrations}}}
#endif

#define {NAME}_DATA_SIZE {size}
alignas({alignment}) static const unsigned char {name}_data[{NAME}_DATA_SIZE] = {{
{data}}};

#endif
)";

/// kTfLiteOk is 0.
std::string registration_code(const Registrations& registrations) {
  if (registrations.methods.empty()) return "  (void)resolver;\n  return true;\n";
  return fmt::format("  return resolver.{}() == 0;\n",
                     fmt::join(registrations.methods, "() == 0 &&\n         resolver."));
}

std::string missing_notes(const Registrations& registrations) {
  std::string notes;
  for (const std::string& kind : registrations.missing) {
    notes += fmt::format("/* TFLite Micro has no kernel for {}: register your own. */\n", ctext::literal(kind));
  }
  return notes;
}

}  // namespace

bool needs_reference_kernels(const Model& model) {
  std::unordered_map<Tensor, std::int64_t> offsets;
  for (const auto& [tensor, offset] : model.memory_plan()) offsets[tensor] = offset;
  const auto starts_below_end_of = [&](Tensor a, Tensor b) {
    return offsets.contains(a) && offsets.contains(b) && offsets[a] < offsets[b] + placement::runtime_bytes(b);
  };
  return std::ranges::any_of(model.main().ops(), [&](Op op) {
    if (!window_of(op) && !targets::pads_with_value(op)) return false;
    return starts_below_end_of(op.input(0), op.output()) && starts_below_end_of(op.output(), op.input(0));
  });
}

std::string write_header(const Model& model, const std::string& name, const placement::Arena& arena,
                         const placement::Board& board) {
  const Bytes file = write_tflite(model);
  const Registrations registrations = registrations_for(model);
  const std::size_t operators = registrations.methods.size() + registrations.missing.size();
  const std::string_view caution =
      needs_reference_kernels(model)
          ? "/* Its memory plan overlaps convolutions with their inputs. Any other kernels give wrong results. */\n"
            "#ifdef CMSIS_NN\n"
            "#error \"This model was planned with overlap, for the reference kernels. Make it again without.\"\n"
            "#endif\n"
          : "";
  using fmt::arg;
  return fmt::format(
      header_form, arg("name", name), arg("NAME", boost::to_upper_copy(name)),
      arg("kernels", describe_kernels(arena, board)), arg("head", arena.head), arg("tail", arena.tail),
      arg("margin", board.margin), arg("caution", caution), arg("arena", board.ram_for(arena)),
      arg("alignment", placement::arena_alignment), arg("variables", placement::resource_variable_count(model)),
      arg("inputs", targets::tensor_macros(model.main().inputs(), name + "_input")),
      arg("outputs", targets::tensor_macros(model.main().outputs(), name + "_output")),
      arg("operators", std::max<std::size_t>(operators, 1)), arg("missing", missing_notes(registrations)),
      arg("registrations", registration_code(registrations)), arg("size", file.size()),
      arg("data", ctext::byte_rows(file.span())));
}

}  // namespace tflpipe::firmware
