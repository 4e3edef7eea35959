// Operators that combine the elements along axes, or find the extreme one.

#include <fmt/format.h>

#include <algorithm>

#include "layers/channel_sums.h"
#include "operators.h"
#include "ops/definition.h"
#include "ops/loops.h"
#include "ops/resolved/elementwise.h"

namespace tflpipe::c {
namespace {

/// C for one element of the result.
struct Folding {
  std::string start;
  /// Takes in the element `x`, whose place along a single reduced axis is `{}`.
  std::string step;
  std::string result = "total";
};

std::string extreme_of(DType dtype, bool is_lowest) {
  if (dtype == DType::Float32)
    return c_float(is_lowest ? -std::numeric_limits<float>::max() : std::numeric_limits<float>::max());
  if (dtype == DType::Bool) return is_lowest ? "0" : "1";
  if (dtype == DType::Int64) return is_lowest ? "INT64_MIN" : "INT64_MAX";
  return fmt::to_string(is_lowest ? range_of(dtype).min : range_of(dtype).max);
}

bool has_steps(Tensor tensor) { return tensor.type().is_quantized() && bit_width(tensor.dtype()) <= 16; }

/// From `sum`.
std::string sum_result(Op op, std::int64_t terms) {
  if (!has_steps(op.input(0))) return op.is(OpCode::Mean) ? fmt::format("sum / {}", terms) : "sum";
  const auto [zero_point, multiplier, output] = resolve_sum(op, terms);
  return fmt::format("tp_clamp(tp_add(tp_rescale(tp_add(sum, {}), {}, {}), {}), {}, {})",
                     static_cast<std::int32_t>(-zero_point * terms), multiplier.fraction, multiplier.exponent,
                     output.zero_point, output.clamp.min, output.clamp.max);
}

Folding folding_of(Op op, std::int64_t terms) {
  const Tensor input = op.input(0);
  const std::string type = c_type(input.dtype());
  const bool is_real = input.dtype() == DType::Float32;
  const bool seeks_largest = op.is_any({OpCode::ArgMax, OpCode::ReduceMax, OpCode::ReduceAny});
  const char beats = seeks_largest ? '>' : '<';
  if (op.is_any({OpCode::ArgMax, OpCode::ArgMin})) {
    // The first of equal extremes wins, and NaN loses to all.
    return {
        fmt::format("{} best = {};\nint32_t place = 0;", type,
                    is_real ? "NAN" : extreme_of(input.dtype(), seeks_largest)),
        fmt::format("if (x {} best{}) best = x, place = {{}};", beats, is_real ? " || (isnan(best) && !isnan(x))" : ""),
        "place"};
  }
  if (input.dtype() != op.output().dtype()) throw Unsupported("its input and output differ in type");
  if (op.is(OpCode::ReduceProd)) {
    if (has_steps(input)) throw Unsupported::type_of(input);
    return is_real ? Folding{"float total = 1;", "total *= x;"}
                   : Folding{"uint64_t total = 1;", "total *= (uint64_t)x;"};
  }
  if (!has_property(op, Property::Accumulates)) {
    return {fmt::format("{} total = {};", type, extreme_of(input.dtype(), seeks_largest)),
            fmt::format("if (x {} total) total = x;", beats)};
  }
  if (is_real) return {"float sum = 0;", "sum += x;", sum_result(op, terms)};
  if (has_steps(input)) return {"int32_t sum = 0;", "sum = tp_add(sum, x);", sum_result(op, terms)};
  return {"int64_t sum = 0;", "sum = (int64_t)((uint64_t)sum + (uint64_t)x);", sum_result(op, terms)};
}

bool sums_over_pixels(Op op, const StridedView& targets) {
  const Tensor input = op.input(0);
  const bool has_kernel = input.dtype() == DType::Float32 || (has_steps(input) && input.dtype() != DType::UInt8);
  return (has_property(op, Property::Accumulates) || op.is(OpCode::ReduceMax)) && has_kernel && !input.is_constant() &&
         input.shape().rank() > 1 && targets.strides.back() == 1 &&
         op.output().shape().element_count() == input.shape()[-1];
}

void translate_reduction(Op op, Program& program) {
  const Tensor input = op.input(0);
  const Tensor output = op.output();
  if (!op.input(1).is_constant()) throw Unsupported("its axes are not constant");
  if (input.dtype() == DType::Complex64) throw Unsupported::type_of(input);
  const std::int64_t terms = input.shape().element_count() / output.shape().element_count();
  if (terms == 0) throw Unsupported("its input is empty");
  const std::vector<Operand> operands{Operand::whole(input),
                                      {output, reduction_targets(input.shape(), op.input(1).value())}};
  const Folding folding = folding_of(op, terms);
  if (sums_over_pixels(op, operands[1].view)) {
    program.add(channel_sums_node(op, op.is(OpCode::ReduceMax), [=](Source& source) {
      source.use("rescale.h");
      return op.is(OpCode::ReduceMax) ? "sum" : folding.result;
    }));
    return;
  }
  const std::int64_t rows = operands[1].goes_by_row(rows_of(input)) ? rows_of(input) : 1;
  program.add(row_node(op, rows, {input}, [=](Places& places) {
    places.source().use("rescale.h");
    Loops loops(operands, rows);
    std::vector<Loops::Axis>& axes = loops.axes();
    const auto reduced =
        std::ranges::stable_partition(axes, [](const Loops::Axis& axis) { return axis.strides[1] != 0; });
    const std::ptrdiff_t kept = reduced.begin() - axes.begin();
    const std::string step =
        fmt::format("const {} x = *({});\n{}", c_type(input.dtype()), loops.pointer(places, 0),
                    fmt::format(fmt::runtime(folding.step), reduced.empty() ? "0" : fmt::format("i{}", kept)));
    return loops.around(
        fmt::format("{}\n{}\n*({}) = ({})({});", folding.start, loops.around(step, kept, std::ssize(axes)),
                    loops.pointer(places, 1), c_type(output.dtype()), folding.result),
        0, kept);
  }));
}

}  // namespace

void add_reductions(Translations& table) {
  for (const OpCode code : codes_with(Trait::Reduces)) table[code] = translate_reduction;
  table[OpCode::ArgMax] = table[OpCode::ArgMin] = translate_reduction;
}

}  // namespace tflpipe::c
