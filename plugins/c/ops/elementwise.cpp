#include "ops/elementwise.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>

#include "ops/loops.h"

namespace tflpipe::c {
namespace {

/// The inputs, and then the output.
std::vector<Operand> broadcast_operands(Op op) {
  const std::vector<std::int64_t> sizes = op.output().shape().sizes();
  std::vector<Operand> operands;
  for (const Tensor input : op.inputs()) {
    std::vector<std::int64_t> own = input.shape().sizes();
    // The condition of a SELECT stands for the leading axes.
    if (op.is(OpCode::Select) && operands.empty()) own.resize(sizes.size(), 1);
    operands.push_back({input, StridedView::of(own).broadcast_to(sizes)});
  }
  operands.push_back(Operand::whole(op.output()));
  return operands;
}

/// A routine for the two fastest axes: so many `runs` of `length` elements. Along each, an input advances or stays.
std::string run_routine(Op op, const Formula& formula, const Loops::Axis& run, const Loops::Axis* runs,
                        Source& source) {
  std::string parameters;
  std::string held;
  std::string steps;
  std::array<std::string, 3> elements;
  std::array<std::string, 3> lanes;
  for (int index = 0; index < op.input_count(); ++index) {
    const char name = static_cast<char>('a' + index);
    const std::string type = c_type(op.input(index).dtype());
    const bool advances = run.strides[index] != 0;
    parameters += fmt::format("const {}* {}, ", type, name);
    if (!advances) held += fmt::format("const {0} {1}0 = *{1};\n", type, name);
    if (runs != nullptr && runs->strides[index] != 0)
      steps += fmt::format(", {} += {}", name, advances ? "length" : "1");
    elements.at(index) = name + std::string(advances ? "[i]" : "0");
    lanes.at(index) = advances ? fmt::format("tp_get_{}({} + i)", type, name) : fmt::format("vdupq_n_s32({}0)", name);
  }
  const auto filled = [](const std::string& form, const std::array<std::string, 3>& values) {
    return fmt::format(fmt::runtime(form), values[0], values[1], values[2]);
  };
  const std::string type = c_type(op.output().dtype());
  parameters += fmt::format("{}* out, int32_t length", type);
  std::string body = held + "int32_t i = 0;\n";
  if (!formula.lanes.empty()) {
    body += fmt::format("#ifdef TP_HELIUM\nfor (; i < (length & ~3); i += 4) tp_put_{}(out + i, {});\n{}#endif\n", type,
                        filled(formula.lanes, lanes), run.size % 4 == 0 ? "i = length;\n" : "");
  }
  body += fmt::format("for (; i < length; ++i) out[i] = ({})({});", type, filled(formula.element, elements));
  if (runs != nullptr) {
    parameters += ", int32_t runs";
    body = fmt::format("for (; runs > 0; --runs{}, out += length) {{\n  {}\n}}", steps, indented(body));
  }
  if (!formula.numbers.empty()) parameters += ", const int32_t* numbers";
  if (formula.table) parameters += fmt::format(", const {}* table", c_type(formula.table.dtype()));
  source.use(formula.file);
  return source.routine("tp_" + boost::to_lower_copy(std::string(to_string(op.code()))), parameters,
                        fmt::format("  {}\n", indented(formula.declarations + body)));
}

}  // namespace

std::string Formula::number(std::int64_t value) {
  numbers.push_back(value);
  return fmt::format("numbers[{}]", numbers.size() - 1);
}

std::string Formula::scale(Multiplier multiplier, bool may_halve) {
  constexpr std::int32_t half = 1 << 30;
  if (may_halve && multiplier.fraction == half && multiplier.exponent == 0) return "{TP_HALVES, 0, 0}";
  const std::string fraction = number(multiplier.fraction);
  return fmt::format("{{{}, {}, {}}}",
                     multiplier.fraction >= half && multiplier.exponent < 0 ? "TP_SHRINKS" : "TP_SCALES", fraction,
                     number(multiplier.exponent));
}

void Formula::declare(const std::string& fields, const ResolvedOutput& output) {
  declarations = fmt::format(
      "const tp_arithmetic k = {{\n    {},\n    .zero_point = {}, .min = {}, .max = {}, .drops_negatives = {:d}}};\n",
      fields, number(output.zero_point), output.clamp.min, output.clamp.max, output.clamp.min >= output.zero_point);
}

Formula arithmetic_formula(std::string_view function, int inputs) {
  const std::string_view arguments = inputs == 1 ? "(&k, {0})" : "(&k, {0}, {1})";
  return {"arithmetic.h", fmt::format("{}{}", function, arguments), fmt::format("{}_lanes{}", function, arguments)};
}

Formula rescaling_formula(std::string_view function, std::int32_t input_zero_point, Multiplier multiplier,
                          const ResolvedOutput& output) {
  Formula formula = arithmetic_formula(function, 1);
  const std::string zero = formula.number(input_zero_point);
  formula.declare(fmt::format(".a_zero = {}, .result = {}", zero, formula.scale(multiplier)), output);
  return formula;
}

Node elementwise_node(Op op, const Formula& formula) {
  const std::vector<Operand> operands = broadcast_operands(op);
  Node node{.op = op, .writes = op.outputs(), .rows = rows_of(op.output()), .overwrites = Overwrites::SameRows};
  for (const Operand& operand : operands) {
    c_type(operand.tensor.dtype());
    if (operand.tensor.dtype() == DType::Complex64) throw Unsupported::type_of(operand.tensor);
    if (operand.tensor == op.output()) continue;
    const bool is_read_once = operand.tensor.shape().element_count() == op.output().shape().element_count();
    node.reads.push_back(node.rows > 1 || is_read_once ? operand.read(node.rows) : Read{operand.tensor});
    if (node.reads.back().stride == 1 && !is_read_once && !operand.tensor.is_constant())
      node.overwrites = Overwrites::EarlierRows;
  }
  node.print = [=, rows = node.rows](Places& places) {
    Loops loops(operands, rows);
    const Loops::Axis run = loops.take_innermost(1);
    const bool has_runs = !loops.axes().empty();
    const Loops::Axis runs = loops.take_innermost(0);
    std::vector<std::string> arguments(operands.size());
    for (int index = 0; index < std::ssize(operands); ++index) arguments[index] = loops.pointer(places, index);
    arguments.push_back(run.length());
    if (has_runs) arguments.push_back(runs.length());
    Source& source = places.source();
    if (!formula.numbers.empty()) arguments.push_back(source.integers(formula.numbers));
    if (formula.table) arguments.push_back(source.constant(formula.table));
    return loops.around(fmt::format("{}({});", run_routine(op, formula, run, has_runs ? &runs : nullptr, source),
                                    fmt::join(arguments, ", ")));
  };
  return node;
}

void fail_where(Node& node, Tensor input, const std::string& condition) {
  const bool is_by_row = std::ranges::find(node.reads, input, &Read::tensor)->stride == 1;
  node.can_fail = true;
  node.print = [=, compute = node.print](Places& places) {
    const std::string length = is_by_row ? places.elements(input) : fmt::to_string(input.shape().element_count());
    return for_loop("i", fmt::format("(int32_t)({})", length),
                    fmt::format("const {} x = {}[i];\nif ({}) return 1;", c_type(input.dtype()),
                                is_by_row ? places.rows(input) : places.start(input), condition)) +
           "\n" + compute(places);
  };
}

}  // namespace tflpipe::c
