#include "integer/lowering.h"

#include <algorithm>
#include <array>

#include "integer/weighted.h"
#include "transform/lowerings/lowering.h"

namespace tflpipe::quantizer {

using targets::Lowering;

std::vector<Rewrite> lowerings(DType dtype, const OpSet& excluded) {
  const auto lower = [dtype, excluded, catalogue = targets::function_lowerings()](Op op, Rewriter& rewriter) {
    const auto has_kernel = [&](Op own) { return quantization_rule(own.code(), dtype) != QuantizationRule::None; };
    if (has_kernel(op) || !is_float32(op.output()) || excluded.contains(op)) return no_match();
    for (const Lowering& lowering : catalogue) {
      const targets::Values values = lowering.is_offered(op) ? lowering.apply(op, rewriter, {}) : targets::Values();
      if (!values.empty() && (values[0] == op.input(0) || has_kernel(values[0].producer())))
        return rewriter.replace(op, values);
    }
    return no_match();
  };
  using enum OpCode;
  return {
      {"neg-as-mul", "NEG becomes a MUL by -1", {Neg}, lower},
      {"square-as-mul", "SQUARE, and POW by a whole number up to 8, become MULs", {Square, Pow}, lower},
      {"div-as-mul", "DIV by a constant or a square root becomes a MUL", {Div}, lower},
      {"add-n-as-add", "ADD_N becomes a chain of ADD", {AddN}, lower},
      {"squared-difference-as-mul", "In 16 bits, SQUARED_DIFFERENCE becomes SUB and MUL", {SquaredDifference}, lower},
      {"sum-as-mean", "In 16 bits, SUM becomes MEAN and MUL", {Sum}, lower},
      {"hard-swish-as-mul", "In 16 bits, HARD_SWISH becomes ADD and MUL", {HardSwish}, lower},
      {"prelu-as-add", "In 16 bits, PRELU becomes RELU, SUB, MUL and ADD", {Prelu}, lower}};
}

void convolve_scaled_rows(PassContext& context, const Plan& plan) {
  const std::vector<Lowering> catalogue = targets::dense_lowerings();
  const Lowering& lowering = *std::ranges::find(catalogue, "dense-as-convolution", &Lowering::name);
  const auto convolve = [&](Op op, Rewriter& rewriter) {
    if (!plan.contains(op) || !op.input(1).quantization().is_per_axis() || !targets::can_convolve(op))
      return no_match();
    add_missing_bias(op);
    return rewriter.replace(op, lowering.apply(op, rewriter, {}));
  };
  context.apply(std::array{Rewrite{std::string(lowering.name), "", lowering.roots, convolve}});
}

}  // namespace tflpipe::quantizer
