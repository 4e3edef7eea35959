// What back ends are told of operators. The expected numbers are worked out from the scales and sizes.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "ops/resolved/copies.h"
#include "ops/resolved/elementwise.h"
#include "ops/resolved/layers.h"
#include "ops/resolved/rowwise.h"
#include "tflpipe/error.h"
#include "tflpipe/format.h"

namespace tflpipe {
namespace {

using testing::ElementsAre;

Op last_op(const Model& model) { return model.main().outputs()[0].producer(); }

double real_factor(Multiplier multiplier) { return std::ldexp(multiplier.fraction, multiplier.exponent - 31); }

/// The first output that the copies give, when each input counts up from 1, 11, 21...
std::vector<int> copied(std::string_view text) {
  const Model model = parse_text(text);
  std::vector<int> result(last_op(model).output().shape().element_count(), -1);
  const Copies copies = resolve_copies(last_op(model)).value();
  for (const Copy& copy : copies) {
    if (copy.output != 0) continue;
    for (Runs run{&copy.from, &copy.to}; run; ++run) {
      for (std::int64_t i = 0; i < run.length(); ++i) {
        const auto from = static_cast<int>(run.offset(0) + (i * run.step(0)));
        int& target = result.at(run.offset(1) + (i * run.step(1)));
        if (copy.input == Copy::real_zero) target = 0;
        else target = copy.input == Copy::own_output ? result.at(from) : (10 * copy.input) + from + 1;
      }
    }
  }
  return result;
}

TEST(Resolved, AConvolutionHasItsPaddingAndAMultiplierForEachChannel) {
  const Model model = parse_text(R"(
    %x = input i8[1,6,7,1]<0.5,-3>
    %w = const i8[2,3,3,1]<[0.25,0.75],[0],0>
    %y = conv_2d %x, %w, _ {padding=SAME, stride_h=2, stride_w=2, fused_activation_function=RELU6} : i8[1,3,4,2]<0.125,5>
    output %y)");
  const ResolvedLayer layer = resolve_layer(last_op(model));
  EXPECT_EQ(layer.sum_type, DType::Int32);
  EXPECT_EQ(layer.data_zero_point, -3);
  EXPECT_EQ(real_factor(layer.output.multiplier(0)), 1);
  EXPECT_EQ(real_factor(layer.output.multiplier(1)), 3);
  EXPECT_EQ(layer.output.clamp.min, 5);
  EXPECT_EQ(layer.output.clamp.max, 5 + (6 * 8));
  const Sliding sliding = resolve_sliding(last_op(model));
  EXPECT_EQ(sliding.height.pad, 0);
  EXPECT_EQ(sliding.width.pad, 1);
  EXPECT_EQ(sliding.places(), 12);
}

TEST(Resolved, ATransposedConvolutionSlidesOverItsOutput) {
  const Model model = parse_text(R"(
    %x = input f32[1,3,3,1]
    %w = const f32[1,4,4,1]
    %y = transpose_conv [1,6,6,1], %w, %x {padding=SAME, stride_h=2, stride_w=2}
    output %y)");
  const AxisSliding width = resolve_sliding(last_op(model)).width;
  EXPECT_THAT((std::array{width.size, width.cells, width.places, width.pad}), ElementsAre(4, 6, 3, 1));
}

TEST(Resolved, TheMultipliersOfASumComeToTheRatiosOfItsScales) {
  const Model model = parse_text(R"(
    %a = input i8[4]<0.5,1>
    %b = input i8[4]<0.125,2>
    %y = add %a, %b : i8[4]<0.25,3>
    output %y)");
  const ResolvedArithmetic add = resolve_arithmetic(last_op(model));
  EXPECT_EQ(std::ldexp(real_factor(add.a) * real_factor(add.result), add.headroom), 2);
  EXPECT_EQ(std::ldexp(real_factor(add.b) * real_factor(add.result), add.headroom), 0.5);
  EXPECT_THAT((std::array{add.a_zero_point, add.b_zero_point, add.output.zero_point}), ElementsAre(1, 2, 3));
}

TEST(Resolved, AMeanDividesInItsMultiplier) {
  const Model model = parse_text("%x = input i8[1,5]<0.5,0>\n%y = mean %x, [1] : i8[1]<0.25,0>\noutput %y");
  EXPECT_NEAR(real_factor(resolve_sum(last_op(model), 5).multiplier), 0.4, 1e-8);
}

TEST(Resolved, AnInt16FunctionIsATableOfTheRealOne) {
  const Model model = parse_text("%x = input i16[1]<0.0001,0>\n%y = exp %x : i16[1]<0.001,0>\noutput %y");
  const ResolvedFunction function = resolve_function(last_op(model));
  EXPECT_NEAR(std::get<Int16Pieces>(function.form).knots()[256], 1000, 1);
  EXPECT_NEAR(function(10000), 2718, 2);
}

TEST(Resolved, SoftmaxHasTheExponentialOfEachDistance) {
  const Model model = parse_text("%x = input i8[1,4]<0.125,7>\n%y = softmax %x {beta=2}\noutput %y");
  const auto softmax = std::get<Softmax8>(resolve_softmax(last_op(model)));
  EXPECT_NEAR(std::ldexp(softmax.exponentials[4], -31), std::exp(-1), 1e-6);
}

TEST(Resolved, MovementsAreCopies) {
  EXPECT_THAT(copied("%x = input f32[2,3]\n%y = transpose %x, [1,0]\noutput %y"), ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(copied("%x = input f32[2,2]\n%y = reshape %x, [4]\noutput %y"), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(copied("%x = input f32[5]\n%y = strided_slice %x, [4], [0], [-2]\noutput %y"), ElementsAre(5, 3));
  EXPECT_THAT(copied("%x = input f32[2]\n%y = pad %x, [[1,2]]\noutput %y"), ElementsAre(0, 1, 2, 0, 0));
  EXPECT_THAT(copied("%x = input f32[3]\n%y = mirror_pad %x, [[2,1]] {mode=REFLECT}\noutput %y"),
              ElementsAre(3, 2, 1, 2, 3, 2));
  EXPECT_THAT(copied("%a = input f32[2,1]\n%b = input f32[2,2]\n%y = concatenation %a, %b {axis=1}\noutput %y"),
              ElementsAre(1, 11, 12, 2, 13, 14));
  EXPECT_THAT(copied("%x = input f32[2,2]\n%y, %z = split 1, %x {num_splits=2}\noutput %y, %z"), ElementsAre(11, 13));
}

TEST(Resolved, CopiesStayInsideTheirTensors) {
  EXPECT_THROW(copied("%x = input f32[2,3]\n%y = transpose %x, [1,0] : f32[2,2]\noutput %y"), ModelError);
}

TEST(Resolved, BoundsThatAreComputedGiveNoCopies) {
  const Model model = parse_text("%x = input f32[5]\n%b = input i32[1]\n%y = slice %x, %b, [2] : f32[2]\noutput %y");
  EXPECT_FALSE(resolve_copies(last_op(model)));
}

}  // namespace
}  // namespace tflpipe
