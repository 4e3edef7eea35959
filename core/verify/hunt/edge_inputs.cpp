#include "verify/hunt/edge_inputs.h"

#include <algorithm>
#include <cmath>

#include "tflpipe/builder.h"
#include "tflpipe/facts.h"

namespace tflpipe::hunt {
namespace {

constexpr std::string_view large = "large values";
constexpr std::string_view tiny = "tiny values";
constexpr std::string_view zeros = "zeros";
constexpr std::string_view ties = "ties";
constexpr std::string_view one_sign = "values of one sign";
constexpr std::string_view near_constants = "values at constants and clamps";
constexpr std::string_view whole_ranges = "the ranges of pixels and integers";

/// A pair of 8-bit values, or one of 16.
constexpr int most_bits = 16;
/// A formula has a few thresholds; beyond that, constants are tables.
constexpr std::size_t most_constants = 12;
constexpr std::int64_t most_constant_elements = 1 << 16;
/// A larger constant that is only moved is a layer's weights on their way to it.
constexpr std::int64_t most_moved_elements = 1 << 10;
/// Random inputs are drawn again until they have about this many elements.
constexpr std::size_t fewest_elements = 16;

int bits_of(Tensor tensor) { return tensor.dtype() == DType::Bool ? 1 : bit_width(tensor.dtype()); }

double step_of(Tensor tensor) { return is_float(tensor.dtype()) ? 0 : tensor.quantization().scale(); }

std::vector<double> numbers_of(Tensor constant) { return numbers_in(constant.value(), constant.type()); }

/// The ends of each constant's range.
std::vector<double> thresholds_in(std::span<const Tensor> constants) {
  std::vector<double> thresholds;
  for (const Tensor constant : constants.first(std::min(constants.size(), most_constants))) {
    Interval range;
    for (const double number : numbers_of(constant)) range.include(number);
    for (const double end : {std::abs(range.low), std::abs(range.high)}) {
      if (end > 0 && end < largest_real && std::ranges::count(thresholds, end) == 0) thresholds.push_back(end);
    }
  }
  return thresholds;
}

/// Each with either sign: at it, a step to either side, and further off, where a threshold that has moved shows.
std::vector<double> around(const std::vector<double>& thresholds, double step) {
  std::vector<double> numbers;
  for (const double at : thresholds) {
    const double least = std::max(step, at * 0x1p-23);
    for (const double number : {at, at + least, at - least, at * 0.9, at * 1.1, at * 2})
      numbers.insert(numbers.end(), {number, -number});
  }
  return numbers;
}

/// For each element of `shape`, the weight that it meets when copies of one filter are laid side by side from `start`.
std::vector<double> tiled(std::span<const float> filter, const Shape& weights, const Shape& shape, std::int64_t start) {
  const bool has_window = weights.rank() == shape.rank() && weights.rank() > 2;
  std::vector<double> numbers(shape.element_count());
  for (std::int64_t element = 0; double& number : numbers) {
    std::int64_t rest = element++;
    std::int64_t place = has_window ? 0 : rest % std::ssize(filter);
    std::int64_t stride = 1;
    for (int axis = has_window ? shape.rank() - 1 : 0; axis > 0; --axis) {
      const std::int64_t shift = axis == shape.rank() - 1 ? 0 : weights[axis] - start;
      place += stride * (((rest % shape[axis]) + shift) % weights[axis]);
      rest /= shape[axis];
      stride *= weights[axis];
    }
    number = filter[place];
  }
  return numbers;
}

}  // namespace

std::vector<Tensor> plain_constants(std::span<const Op> ops) {
  std::vector<Tensor> constants;
  for (const Op op : ops) {
    for (const int index : macs(op) > 0 ? std::vector<int>{} : data_inputs(op)) {
      const Tensor constant = stored_constant(op.input(index));
      const std::int64_t count = constant ? constant.shape().element_count() : 0;
      const std::int64_t most = has_trait(op, Trait::MovesData) ? most_moved_elements : most_constant_elements;
      if (count > 0 && count <= most && holds_numbers(constant.type())) constants.push_back(constant);
    }
  }
  return constants;
}

std::size_t count_all_values(std::span<const Tensor> tensors) {
  int bits = 0;
  for (const Tensor tensor : tensors)
    bits += is_float(tensor.dtype()) || tensor.quantization().is_per_axis() ? most_bits + 1 : bits_of(tensor);
  return bits <= most_bits && tensors.size() <= 2 ? std::size_t{1} << bits : 0;
}

template <class Number>
void EdgeInputs::add(std::string_view kind, Number number, std::size_t calls) {
  const auto formula = [number = std::move(number)](std::size_t slot, std::span<double> numbers, Draws& draws) {
    for (std::size_t element = 0; element < numbers.size(); ++element) numbers[element] = number(slot, element, draws);
  };
  inputs_.insert(inputs_.end(), std::max<std::size_t>(calls, 1), {kind, formula});
}

EdgeInputs::EdgeInputs(std::vector<Slot> slots, const Readers& readers) : slots_(std::move(slots)) {
  std::ranges::stable_sort(slots_, std::greater(), [](const Slot& slot) { return slot.shape.element_count(); });
  elements_ = std::max<std::size_t>(slots_.front().shape.element_count(), 1);
  std::vector<Tensor> tensors;
  std::ranges::transform(slots_, std::back_inserter(tensors), &Slot::tensor);
  if (readers.are_elementwise && count_all_values(tensors) > 0)
    add_all_values(std::ranges::any_of(readers.constants, [](Tensor constant) { return !uniform_value(constant); }));
  else add_edges(readers);
}

// The largest slot counts through its values along its elements. A second one counts on from there if it has the same
// shape, and else from call to call. Where constants differ between elements, each element meets each value.
void EdgeInputs::add_all_values(bool constants_vary) {
  const std::size_t first = std::size_t{1} << bits_of(slots_.front().tensor);
  const std::size_t second = slots_.size() > 1 ? std::size_t{1} << bits_of(slots_.back().tensor) : 1;
  const bool is_flat = slots_.front().shape == slots_.back().shape;
  const std::size_t counted = is_flat ? first * second : first;
  const std::size_t stride = constants_vary && counted == first && first <= 256 ? 1 : elements_;
  const std::array lowest{interval_of(slots_.front().tensor.type()).low, interval_of(slots_.back().tensor.type()).low};
  const std::array step{step_of(slots_.front().tensor), step_of(slots_.back().tensor)};
  for (std::size_t outer = 0; outer < (is_flat ? 1 : second); ++outer) {
    for (std::size_t start = 0; start < counted; start += stride) {
      add(all_values, [=](std::size_t slot, std::size_t element, auto&) {
        const std::size_t count = (start + element) % counted;
        const std::size_t place = slot == 0 ? count % first : outer + (count / first * is_flat);
        return lowest[slot] + (step[slot] * static_cast<double>(place));
      });
    }
  }
}

void EdgeInputs::add_edges(const Readers& readers) {
  const std::span<const Tensor> constants = readers.constants;
  const double step = step_of(slots_.front().tensor);
  const std::vector<double> thresholds = thresholds_in(constants);
  add_noise(large, 300);
  for (std::size_t place = 0; place < slots_.size(); ++place) add_signs_of_filters(place);
  add_choice(zeros, {0});
  add_choice(ties, {-1, 0, 1});
  // Those of the clamps and of HARD_SWISH, and the halves at which rounding is decided.
  std::vector<double> edges = around(thresholds, step);
  for (const double edge : {0.0, step, 0.5, 1.0, 1.5, 2.5, 3.0, 6.0, 6.5}) edges.insert(edges.end(), {edge, -edge});
  // What a scale takes to such a half.
  for (const double scale : readers.jump ? thresholds : std::vector<double>{}) {
    for (const double half : {0.5, -0.5, 1.5, 2.5}) edges.insert(edges.end(), {half / scale, half * scale});
  }
  add_each(near_constants, edges);
  // Round numbers that grow, so that only a function that saturates makes ties of them.
  for (const double first : readers.jump ? std::vector{16.0, -16.0} : std::vector<double>{})
    add(large, [=](auto, std::size_t element, auto&) { return std::ldexp(first, static_cast<int>(element % 7)); });
  add_noise(one_sign, 300, -1);
  for (const double factor : {1e-3, 1e-7}) add_noise(tiny, factor);
  add_each(whole_ranges, {-HUGE_VAL, HUGE_VAL, 127, 128, -128, -129, 255, 256, 32767, 32768, -32768, -32769, 65535,
                          65536, 0x1p24 + 2, 0x1p31, -0x1p31});
  for (const double factor : {10.0, 1e5}) add_noise(large, factor);
  add_noise(one_sign, 300, 1);
  add_noise(one_sign, 1e5, -1);
  add_choice(ties, {1});
  for (const double factor : {1e-1, 1e-5, 1e-12, 1e-24}) add_noise(tiny, factor);
  add_noise(whole_ranges, 64, 0, 128);
  add_noise(large, 1, 0, 1e4);
  add_choice(ties, {-HUGE_VAL, HUGE_VAL});

  // An operator that mixes elements shows a threshold only if all of them are at it.
  for (const double at : thresholds) {
    for (const double number : {at, -at}) add_choice(near_constants, {number});
    if (at > 100) add_noise(near_constants, at, -1, -at);
  }
  for (const Tensor constant : constants.first(std::min(constants.size(), most_constants))) {
    if (uniform_value(constant)) continue;
    add(near_constants, [numbers = numbers_of(constant)](auto, std::size_t element, auto&) {
      return numbers[element % numbers.size()];
    });
  }
}

// Noise mostly cancels in a layer. Its results get to the ends of their range only where the signs match a filter's.
void EdgeInputs::add_signs_of_filters(std::size_t place) {
  const Tensor weights = slots_[place].weights;
  if (!weights || weights.shape().rank() < 2 || weights.shape().element_count() == 0) return;
  const Array real = weights.real_value();
  const std::size_t size = real.size() / weights.shape()[0];
  const auto filter = [&](std::int64_t index) { return real.view<float>().subspan(index * size, size); };
  const Interval range = hull(slots_[place].bounds);
  for (const double sign : {1.0, -1.0}) {
    std::vector<double> furthest(weights.shape()[0]);
    for (std::int64_t index = 0; double& sum : furthest) {
      for (const float weight : filter(index++)) sum += std::max(sign * weight * range.low, sign * weight * range.high);
    }
    const auto strongest = filter(std::ranges::max_element(furthest) - furthest.begin());
    // With a stride, windows start at even places or at odd ones.
    const bool has_window = std::ssize(strongest) > weights.shape()[-1];
    for (std::int64_t start = 0; start <= (has_window ? 1 : 0); ++start) {
      add(large, [=, met = tiled(strongest, weights.shape(), slots_[place].shape, start)](std::size_t slot,
                                                                                          std::size_t element, auto&) {
        return std::copysign(HUGE_VAL, slot == place ? sign * met[element] : sign);
      });
    }
  }
}

void EdgeInputs::add_noise(std::string_view kind, double factor, double sign, double offset) {
  const std::size_t calls = kind == large && offset == 0 ? fewest_elements / elements_ : 1;
  const double size = 2 * factor;
  if (sign == 0) add(kind, [=](auto, auto, Draws& draws) { return offset + (size * draws.signed_unit()); }, calls);
  else
    add(kind, [=](auto, auto, Draws& draws) { return offset + (sign * size * std::abs(draws.signed_unit())); }, calls);
}

void EdgeInputs::add_choice(std::string_view kind, std::vector<double> numbers) {
  const std::size_t calls = numbers.size() > 1 ? fewest_elements / elements_ : 1;
  add(
      kind, [numbers = std::move(numbers)](auto, auto, Draws& draws) { return numbers[draws.below(numbers.size())]; },
      calls);
}

// The first slot meets each number. The others hold the same one or any other, by chance.
void EdgeInputs::add_each(std::string_view kind, const std::vector<double>& numbers) {
  for (std::size_t start = 0; start < numbers.size(); start += elements_) {
    add(kind, [=](std::size_t slot, std::size_t element, Draws& draws) {
      return numbers[slot == 0 || draws.below(2) == 0 ? (start + element) % numbers.size()
                                                      : draws.below(numbers.size())];
    });
  }
}

void EdgeInputs::move_to_front(std::string_view kind) {
  std::ranges::stable_partition(inputs_, [&](const Input& input) { return input.kind == kind; });
}

void EdgeInputs::fill(std::size_t index, Region::Values& values) const {
  Draws draws(index);
  for (std::size_t place = 0; const Slot& slot : slots_) {
    std::vector<double> numbers(slot.shape.element_count());
    inputs_[index].formula(place++, numbers, draws);
    for (std::size_t channel = 0; const Interval bound : slot.bounds) {
      for (std::size_t element = channel++; element < numbers.size(); element += slot.bounds.size())
        numbers[element] = bound.clamp(numbers[element]);
    }
    values[slot.tensor] = array_of(numbers, slot.tensor.type(), slot.shape);
  }
}

}  // namespace tflpipe::hunt
