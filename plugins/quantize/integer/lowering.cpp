#include "integer/lowering.h"

#include <algorithm>
#include <array>

#include "integer/weighted.h"
#include "transform/legalize.h"

namespace tflpipe::quantizer {
namespace {

targets::Lowering from_catalogue(std::string_view name) {
  const std::vector<targets::Lowering> all = targets::all_lowerings();
  return all.at(std::ranges::find(all, name, &targets::Lowering::name) - all.begin());
}

}  // namespace

std::vector<Rewrite> lowerings(DType dtype, const OpSet& excluded) {
  const auto by = [&](std::string_view name) {
    return [dtype, excluded, lowering = from_catalogue(name)](Op op, Rewriter& rewriter) {
      const auto lacks_kernel = [&](Op own) { return quantization_rule(own.code(), dtype) == QuantizationRule::None; };
      if (!lacks_kernel(op) || !is_float32(op.output()) || excluded.contains(op) || !lowering.is_offered(op)) return no_match();
      const targets::Values values = lowering.apply(op, rewriter, {});
      if (values.empty() || (values[0] != op.input(0) && lacks_kernel(values[0].producer()))) return no_match();
      return rewriter.replace(op, values);
    };
  };
  using enum OpCode;
  return {
      {"neg-as-mul", "NEG becomes a MUL by -1", {Neg}, by("spell-arithmetic")},
      {"square-as-mul", "SQUARE, and POW by a whole number up to 8, become MULs", {Square, Pow}, by("spell-power")},
      {"div-as-mul", "DIV by a constant or a square root becomes a MUL", {Div}, by("spell-division")},
      {"add-n-as-add", "ADD_N becomes a chain of ADD", {AddN}, by("spell-add-n")},
      {"squared-difference-as-mul", "In 16 bits, SQUARED_DIFFERENCE becomes SUB and MUL", {SquaredDifference}, by("spell-arithmetic")},
      {"sum-as-mean", "In 16 bits, SUM becomes MEAN and MUL", {Sum}, by("exchange-sum-and-mean")},
      {"hard-swish-as-mul", "In 16 bits, HARD_SWISH becomes ADD and MUL", {HardSwish}, by("spell-hard-swish")},
      {"prelu-as-add", "In 16 bits, PRELU becomes RELU, SUB, MUL and ADD", {Prelu}, by("spell-leaky-relu")}};
}

void convolve_scaled_rows(PassContext& context, const Plan& plan) {
  const targets::Lowering lowering = from_catalogue("dense-as-convolution");
  const auto convolve = [&](Op op, Rewriter& rewriter) {
    if (!plan.contains(op) || !op.input(1).quantization().is_per_axis() || !targets::can_convolve(op)) return no_match();
    add_missing_bias(op);
    return rewriter.replace(op, lowering.apply(op, rewriter, {}));
  };
  context.apply(std::array{Rewrite{std::string(lowering.name), "", lowering.roots, convolve}});
}

}  // namespace tflpipe::quantizer
