// Operators that give or take truth values.

#include "ops/resolved/comparisons.h"

#include <fmt/core.h>

#include "operators.h"
#include "ops/elementwise.h"

namespace tflpipe::c {
namespace {

using Spelling = std::pair<OpCode, std::string_view>;

constexpr Spelling relations[] = {{OpCode::Equal, "=="},     {OpCode::NotEqual, "!="}, {OpCode::Less, "<"},
                                  {OpCode::LessEqual, "<="}, {OpCode::Greater, ">"},   {OpCode::GreaterEqual, ">="}};
constexpr Spelling connectives[] = {{OpCode::LogicalAnd, "{0} && {1}"},
                                    {OpCode::LogicalOr, "{0} || {1}"},
                                    {OpCode::LogicalNot, "!{0}"},
                                    {OpCode::Select, "{0} ? {1} : {2}"},
                                    {OpCode::SelectV2, "{0} ? {1} : {2}"}};

Formula comparison_formula(Op op, std::string_view relation) {
  const auto comparands = resolve_comparison(op);
  const auto side = [&](int index) {
    if (!comparands) return fmt::format("{{{}}}", index);
    const auto [zero_point, multiplier] = comparands->at(index);
    return fmt::format("tp_rescale(({{{}}} - ({})) * {}, {}, {})", index, zero_point, 1 << ResolvedComparand::headroom,
                       multiplier.fraction, multiplier.exponent);
  };
  return {"rescale.h", fmt::format("{} {} {}", side(0), relation, side(1))};
}

}  // namespace

void add_comparisons(Translations& table) {
  for (const Spelling& each : relations) {
    table[each.first] = [&each](Op op, Program& program) {
      program.add(elementwise_node(op, comparison_formula(op, each.second)));
    };
  }
  for (const Spelling& each : connectives) {
    table[each.first] = [&each](Op op, Program& program) {
      program.add(elementwise_node(op, {.element = std::string(each.second)}));
    };
  }
}

}  // namespace tflpipe::c
