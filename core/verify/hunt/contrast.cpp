#include "verify/hunt/contrast.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/definition.h"
#include "verify/hunt/draws.h"
#include "verify/hunt/intervals.h"

namespace tflpipe::hunt {
namespace {

/// About a hundred roundings of a float, which a sum of ten thousand terms gathers.
constexpr float nudge = 1e-5F;
/// A nudge's effect on a sum is itself a random sum. It is taken this many times over, and drawn this often, so that
/// it falls short for fewer than one element in 10^12.
constexpr double nudge_margin = 4;
constexpr int most_nudged_runs = 32;
/// An error in a small value counts against the largest that the result has shown, up to the size of an ordinary
/// activation. Right formulas such as `exp(x) - 1` have the absolute error of their larger terms.
constexpr double ordinary_magnitude = 2;
/// Rounding grows from layer to layer, and nudged runs of a deep region are dear. Its samples have held it to the
/// tolerance; what they miss there, such as a lost clamp, is far larger.
constexpr double leniency_for_depth = 100;

bool rounds_floats(Op op) {
  return op.output() && op.output().dtype() == DType::Float32 && !has_trait(op, Trait::MovesData) &&
         !has_trait(op, Trait::Idempotent) && !has_property(op, Property::CommutesWithClamping) &&
         !has_property(op, Property::Discontinuous) && !has_property(op, Property::Quantizes);
}

// As with EXP, a result of zero has underflowed.
bool is_never_zero(Op op) { return has_property(op, Property::Increasing) && has_property(op, Property::NonNegative); }

/// Runs 2n and 2n + 1 move each value in opposite ways, so that one of them leaves a clamp.
class Nudges {
 public:
  explicit Nudges(int run) : draws_(run / 2), size_(run % 2 == 0 ? nudge : -nudge) {}

  /// With `forgives_range`, what has overflowed could be anything, and what has underflowed any value that small.
  void move(Array& array, bool forgives_range = false, bool zero_has_underflowed = false) {
    constexpr float anything = 1e30F;
    if (!array || array.dtype() != DType::Float32) return;
    for (float& value : array.mutable_view<float>()) {
      if (!forgives_range || std::isnormal(value)) value *= 1 + (size_ * draw());
      else if (!std::isfinite(value)) value = anything * size_ * draw();
      else if (value != 0 || zero_has_underflowed) value = std::copysign(std::numeric_limits<float>::min(), value);
    }
  }

  /// For the results of a kernel in which terms of an ordinary size cancel.
  void shift(Array& array) {
    for (float& value : array.mutable_view<float>()) value += size_ * draw();
  }

 private:
  float draw() { return static_cast<float>(draws_.signed_unit()); }

  Draws draws_;
  float size_;
};

double distance_between(double a, double b) { return std::isfinite(a - b) ? std::abs(a - b) : HUGE_VAL; }

/// As 0, 3 or -0.375: a value that data really takes, unlike the neighbours between which rounding decides.
bool is_round_number(float value) {
  int exponent = 0;
  const float digits = std::ldexp(std::frexp(value, &exponent), 12);
  return value == 0 || (digits == std::round(digits) && exponent > -10 && exponent <= 16);
}

/// Their float constants, but for tables and weights, which are too large to hold a threshold for each channel.
std::vector<float> constant_magnitudes(std::span<const Op> ops) {
  constexpr std::int64_t most_channels = 4096;
  std::vector<float> magnitudes;
  for (const Op op : ops) {
    for (const Tensor input : op.inputs()) {
      const Tensor stored = input && input.dtype() == DType::Float32 ? stored_constant(input) : Tensor();
      if (!stored || stored.shape().element_count() > most_channels) continue;
      for (const float value : stored.real_value().to_floats()) magnitudes.push_back(std::abs(value));
    }
  }
  std::ranges::sort(magnitudes);
  return magnitudes;
}

bool is_plain(float value, std::span<const float> constants) {
  return is_round_number(value) || std::ranges::binary_search(constants, std::abs(value));
}

bool is_elementwise(const Region::Side& side) {
  return std::ranges::all_of(side.ops, [](Op op) { return has_trait(op, Trait::Elementwise); });
}

/// Marks the results that follow from a float of `array` which is not plain.
void mark_unless_plain(std::vector<bool>& marks, const Array& array, std::span<const float> constants,
                       bool by_element) {
  if (!array || array.dtype() != DType::Float32) return;
  for (std::size_t index = 0; index < array.size(); ++index) {
    if (is_plain(array.view<float>()[index], constants)) continue;
    if (!by_element || array.size() != marks.size()) return marks.assign(marks.size(), true);
    marks[index] = true;
  }
}

}  // namespace

bool jumps(Op op) {
  const bool takes_floats = op.input(0) && is_float(op.input(0).dtype());
  return has_property(op, Property::Discontinuous) || has_property(op, Property::Chooses) ||
         (takes_floats && op.output() && !holds_reals(op.output().type()) &&
          !has_property(op, Property::ReadsOnlyShape));
}

Contrast::Contrast(Version before, Version after, std::vector<Tensor> originals, const Strictness& strictness)
    : before_(before),
      after_(after),
      originals_(std::move(originals)),
      strictness_(strictness),
      layers_(std::ranges::count_if(before.side.ops, [](Op op) { return macs(op) > 0; })) {}

Array Contrast::run(const Version& version, const Region::Values& values, std::optional<int> nudged_run) {
  Evaluator evaluator = version.evaluator.fork();
  std::optional<Nudges> nudges;
  if (nudged_run) nudges.emplace(*nudged_run);
  ++work_.runs;
  return version.side.run(values, [&](Op op, std::vector<Array>& operands) {
    const bool is_nudged = nudges && rounds_floats(op);
    for (const int index : is_nudged ? data_inputs(op) : std::vector<int>{}) nudges->move(operands[index]);
    std::vector<Array> results = evaluator.run(op, operands);
    for (Array& result : results) {
      work_.elements += static_cast<double>(result.size());
      if (is_nudged) nudges->move(result, !strictness_.is_exact, is_never_zero(op));
      // Its tail is what is left of 1 + erf(x).
      if (is_nudged && op.is(OpCode::Gelu)) nudges->shift(result);
    }
    return results;
  });
}

Region::Values Contrast::for_new_side(const Region::Values& values) const {
  Region::Values own;
  for (std::size_t index = 0; const Tensor source : after_.side.sources) {
    const Tensor old = originals_[index++];
    const auto value = values.find(old);
    if (value == values.end() || !value->second) throw ModelError(describe(old) + " has no value");
    own[source] = old.type().same_encoding(source.type())
                      ? value->second
                      : array_of(numbers_in(value->second, old.type()), source.type(), value->second.shape());
  }
  return own;
}

std::pair<ErrorMargin, double> Contrast::margin_for(const Array& expected) const {
  const TensorType& was = before_.side.result.type();
  ErrorMargin margin = margin_between(was, after_.side.result.type(), strictness_.tolerance);
  if (layers_ > 1) margin.relative *= leniency_for_depth;
  double least = strictness_.minds_small_values ? 0 : std::min(strictness_.magnitude, ordinary_magnitude);
  // A layer's results share their terms, and so their rounding.
  if (layers_ > 0 && was.dtype == DType::Float32) least = std::max<double>(least, magnitude_of(expected.view<float>()));
  return {margin, least};
}

std::vector<bool> Contrast::excusable_elements(const Region::Values& values, const Region::Values& own,
                                               std::size_t count) {
  const bool is_choice = !holds_reals(before_.side.result.type()) || std::ranges::any_of(before_.side.ops, jumps);
  std::vector<bool> marks(count, !is_choice || layers_ > 0);
  if (!is_choice || layers_ > 0) return marks;
  const std::vector<float> constants = constant_magnitudes(before_.side.ops);
  for (const Tensor source : before_.side.sources) {
    if (const auto given = values.find(source); given != values.end())
      mark_unless_plain(marks, given->second, constants, is_elementwise(before_.side));
  }
  if (strictness_.is_exact) return marks;

  // A constant that only one side has may be a rounded product of the other's.
  const std::vector<float> new_constants = constant_magnitudes(after_.side.ops);
  if (!std::ranges::all_of(constants, [&](float value) { return is_plain(value, new_constants); }) ||
      !std::ranges::all_of(new_constants, [&](float value) { return is_plain(value, constants); }))
    marks.assign(count, true);
  const auto mark_rounded = [&](const Version& version, const Region::Values& given) {
    if (std::ranges::count(marks, false) == 0) return;
    Evaluator evaluator = version.evaluator.fork();
    ++work_.runs;
    version.side.run(given, [&](Op op, std::vector<Array>& operands) {
      std::vector<Array> results = evaluator.run(op, operands);
      if (rounds_floats(op)) mark_unless_plain(marks, results[0], {}, is_elementwise(version.side));
      return results;
    });
  };
  mark_rounded(before_, values);
  mark_rounded(after_, own);
  return marks;
}

std::optional<std::string> Contrast::difference(const Region::Values& values) {
  const TensorType& was = before_.side.result.type();
  const TensorType& type = after_.side.result.type();
  work_ = {};
  const Array expected = run(before_, values);
  const Region::Values own = for_new_side(values);
  Array actual;
  try {
    actual = run(after_, own);
  } catch (const NoKernelError&) {
    throw;
  } catch (const ModelError& error) {
    return fmt::format("it no longer runs: {}", error.what());
  }
  if (was.dtype == DType::Float32 && strictness_.magnitude < ordinary_magnitude)
    strictness_.magnitude = std::max<double>(strictness_.magnitude, magnitude_of(expected.view<float>()));
  if (was.same_encoding(type) && expected == actual) return std::nullopt;
  if (expected.shape() != actual.shape() || !holds_numbers(was) || !holds_numbers(type))
    return compare(expected, was, actual, type, strictness_.tolerance).mismatch;

  const std::pair<ErrorMargin, double> limits = margin_for(expected);
  const auto allowance = [&](double number) {
    return limits.first.absolute + (limits.first.relative * std::max(std::abs(number), limits.second));
  };
  if (was.dtype == DType::Float32 && type.dtype == DType::Float32 &&
      largest_difference(expected.view<float>(), actual.view<float>()) <= allowance(0))
    return std::nullopt;

  const std::vector<double> old = numbers_in(expected, was);
  const std::vector<double> now = numbers_in(actual, type);
  const auto tell = [&](std::size_t index) {
    // A NaN's sign means nothing.
    const auto shown = [](double number) { return std::isnan(number) ? NAN : number; };
    return fmt::format("element {} was {:.7g} and is now {:.7g}", index, shown(old[index]), shown(now[index]));
  };
  const auto excess = [&](std::size_t index) {
    return distance_between(old[index], now[index]) - allowance(old[index]);
  };
  std::vector<std::size_t> suspects;
  for (std::size_t index = 0; index < old.size(); ++index) {
    if (std::isfinite(old[index]) && excess(index) > 0) suspects.push_back(index);
    if (strictness_.is_exact && !std::isfinite(old[index]) && std::isfinite(now[index]))
      return tell(index) + ", which only a pass of fidelity `close` may do";
  }
  if (suspects.empty()) return std::nullopt;

  // A nudge breaks a tie, and so would excuse any answer to one.
  const std::vector<bool> excusable = excusable_elements(values, own, old.size());
  const auto tie = std::ranges::find_if(suspects, [&](std::size_t index) { return !excusable[index]; });
  if (tie != suspects.end()) return tell(*tie);

  const auto excuse = [&](const Version& version, const Region::Values& given, const std::vector<double>& plain,
                          int number) {
    if (suspects.empty() || std::ranges::none_of(version.side.ops, rounds_floats)) return;
    const std::vector<double> moved = numbers_in(run(version, given, number), version.side.result.type());
    std::erase_if(suspects, [&](std::size_t index) {
      return moved.size() != plain.size() ||
             (std::isfinite(plain[index]) &&
              excess(index) <= nudge_margin * distance_between(moved[index], plain[index]));
    });
  };
  for (int number = 0; number < (strictness_.is_preliminary ? 2 : most_nudged_runs); ++number) {
    excuse(before_, values, old, number);
    if (strictness_.minds_small_values) excuse(after_, own, now, number);
  }
  return suspects.empty() ? std::nullopt : std::optional(tell(std::ranges::max(suspects, {}, excess)));
}

}  // namespace tflpipe::hunt
