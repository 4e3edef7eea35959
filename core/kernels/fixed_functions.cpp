#include "kernels/fixed_functions.h"

#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>

namespace tflpipe {

const std::array<std::uint16_t, 256> sigmoid_table{
    32768, 33451, 34133, 34813, 35493, 36169, 36843, 37513, 38180, 38841, 39498, 40149, 40794, 41432, 42064, 42688,
    43304, 43912, 44511, 45102, 45683, 46255, 46817, 47369, 47911, 48443, 48964, 49475, 49975, 50464, 50942, 51409,
    51865, 52311, 52745, 53169, 53581, 53983, 54374, 54755, 55125, 55485, 55834, 56174, 56503, 56823, 57133, 57433,
    57724, 58007, 58280, 58544, 58800, 59048, 59288, 59519, 59743, 59959, 60168, 60370, 60565, 60753, 60935, 61110,
    61279, 61441, 61599, 61750, 61896, 62036, 62172, 62302, 62428, 62549, 62666, 62778, 62886, 62990, 63090, 63186,
    63279, 63368, 63454, 63536, 63615, 63691, 63765, 63835, 63903, 63968, 64030, 64090, 64148, 64204, 64257, 64308,
    64357, 64405, 64450, 64494, 64536, 64576, 64614, 64652, 64687, 64721, 64754, 64786, 64816, 64845, 64873, 64900,
    64926, 64950, 64974, 64997, 65019, 65039, 65060, 65079, 65097, 65115, 65132, 65149, 65164, 65179, 65194, 65208,
    65221, 65234, 65246, 65258, 65269, 65280, 65291, 65301, 65310, 65319, 65328, 65337, 65345, 65352, 65360, 65367,
    65374, 65381, 65387, 65393, 65399, 65404, 65410, 65415, 65420, 65425, 65429, 65433, 65438, 65442, 65445, 65449,
    65453, 65456, 65459, 65462, 65465, 65468, 65471, 65474, 65476, 65479, 65481, 65483, 65485, 65488, 65489, 65491,
    65493, 65495, 65497, 65498, 65500, 65501, 65503, 65504, 65505, 65507, 65508, 65509, 65510, 65511, 65512, 65513,
    65514, 65515, 65516, 65517, 65517, 65518, 65519, 65520, 65520, 65521, 65522, 65522, 65523, 65523, 65524, 65524,
    65525, 65525, 65526, 65526, 65526, 65527, 65527, 65528, 65528, 65528, 65529, 65529, 65529, 65529, 65530, 65530,
    65530, 65530, 65531, 65531, 65531, 65531, 65531, 65532, 65532, 65532, 65532, 65532, 65532, 65533, 65533, 65533,
    65533, 65533, 65533, 65533, 65533, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65535};

namespace {

/// The table at `|x| / 2^fraction_bits`, with that many more bits; `beyond` past its end.
std::int32_t interpolate(std::int64_t x, int fraction_bits, std::int32_t beyond) {
  const std::int64_t index = std::abs(x) >> fraction_bits;
  if (index >= 255) return beyond;
  const auto fraction = static_cast<std::int32_t>(std::abs(x) - (index << fraction_bits));
  return (sigmoid_table[index] << fraction_bits) + (fraction * (sigmoid_table[index + 1] - sigmoid_table[index]));
}

std::int64_t rescaled(std::int16_t x, SigmoidInput input) {
  return ((std::int64_t{x} * input.multiplier) + ((std::int64_t{1} << input.shift) >> 1)) >> input.shift;
}

}  // namespace

SigmoidInput SigmoidInput::of(float scale) {
  // The runtimes take a scale that is nearly 2^-12 for exactly that.
  if (std::abs(std::log2(scale) + 12) < 1e-3F) return {3, 0};
  double multiplier = static_cast<double>(scale) * 4096 * 3;
  int shift = 0;
  for (; multiplier <= 32767 / 2.0 && shift <= 30; ++shift) multiplier *= 2;
  return {static_cast<std::int32_t>(std::min(multiplier, 0x1p30)), shift};
}

std::int16_t logistic_int16(std::int16_t x, SigmoidInput input) {
  const std::int64_t position = rescaled(x, input);
  const std::int32_t value = interpolate(position, 9, 0x7FFF << 10);
  return static_cast<std::int16_t>(((position >= 0 ? value : (1 << 25) - value - 1) + (1 << 9)) >> 10);
}

// tanh(x) = 2 * logistic(2 * x) - 1
std::int16_t tanh_int16(std::int16_t x, SigmoidInput input) {
  const std::int64_t position = rescaled(x, input);
  const std::int32_t value = interpolate(position, 8, 0xFFFF << 8) - (1 << 23);
  return static_cast<std::int16_t>(((position >= 0 ? value : -value - 1) + (1 << 7)) >> 8);
}

Int16Pieces::Int16Pieces(float input_scale, int input_zero_point, float output_scale,
                         const std::function<float(float)>& real) {
  const float first = input_scale * static_cast<float>(-32768 - input_zero_point);
  const float last = input_scale * static_cast<float>(32767 - input_zero_point);
  const float width = (last - first) / pieces;
  const float per_unit = 65536 / ((output_scale * 32767) + (output_scale * 32768));
  const auto steps_at = [&](float x) { return real(x) * per_unit; };
  const auto knot = [](float steps) {
    return static_cast<std::int16_t>(std::min(32767.0F, std::max(-32768.0F, steps)));
  };
  for (int piece = 0; piece < pieces; ++piece) {
    const float x = first + (static_cast<float>(piece) * width);
    const float start = std::round(steps_at(x));
    const float straight = std::round((steps_at(first + (static_cast<float>(piece + 1) * width)) + start) / 2);
    // Each knot moves by half of the error at the middle of its piece.
    knots_[piece] = knot(start - std::round((straight - std::round(steps_at(x + (width / 2)))) / 2));
  }
  knots_[pieces] = knot(std::round(steps_at(last)));
}

std::int16_t Int16Pieces::operator()(std::int64_t x) const {
  x = std::clamp<std::int64_t>(x, -32768, 32767);
  const std::int64_t piece = (pieces / 2) + (x >> 7);
  const auto slope = static_cast<std::int16_t>(knots_[piece + 1] - knots_[piece]);
  return static_cast<std::int16_t>(knots_[piece] + (((slope * (x & 127)) + 64) >> 7));
}

Multiplier inverse_square_root(std::int32_t x) {
  if (x <= 1) return {std::numeric_limits<std::int32_t>::max(), 0};

  // Powers of four bring x between 2^27 and 2^29, where five steps of Newton's method from 1 are enough.
  int exponent = -11;
  for (; x >= 1 << 29; x /= 4) --exponent;
  const int pairs = ((std::countl_zero(static_cast<std::uint32_t>(x)) - 1) / 2) - 1;
  exponent += pairs;
  x <<= 2 * pairs;

  using Q3 = gemmlowp::FixedPoint<std::int32_t, 3>;
  const Q3 half_x = gemmlowp::SaturatingRoundingMultiplyByPOT<-1>(Q3::FromRaw(x >> 1));
  const Q3 three_halves = Q3::FromRaw(3 << 27);
  Q3 root = Q3::One();
  for (int step = 0; step < 5; ++step) {
    root = gemmlowp::Rescale<3>(three_halves * root - half_x * gemmlowp::Rescale<3>(root * root * root));
  }
  constexpr std::int32_t half_root_two = 1518500250;
  const std::int32_t fraction = doubling_high_product(root.raw(), half_root_two);
  return {fraction << std::max(exponent, 0), std::min(exponent, 0)};
}

}  // namespace tflpipe
