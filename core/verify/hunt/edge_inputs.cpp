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
/// Random inputs are drawn again until they have about this many elements.
constexpr std::size_t fewest_elements = 16;

double unit_draw(std::minstd_rand& random) { return static_cast<double>(random()) / std::minstd_rand::max(); }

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

}  // namespace

std::vector<Tensor> plain_constants(std::span<const Op> ops) {
  std::vector<Tensor> constants;
  for (const Op op : ops) {
    for (const int index : macs(op) > 0 ? std::vector<int>{} : data_inputs(op)) {
      const Tensor constant = stored_constant(op.input(index));
      const std::int64_t count = constant ? constant.shape().element_count() : 0;
      if (count > 0 && count <= most_constant_elements && holds_numbers(constant.type())) constants.push_back(constant);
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

EdgeInputs::EdgeInputs(std::vector<Slot> slots, std::span<const Tensor> constants, bool elementwise)
    : slots_(std::move(slots)) {
  std::ranges::stable_sort(slots_, std::greater(), [](const Slot& slot) { return slot.shape.element_count(); });
  elements_ = std::max<std::size_t>(slots_.front().shape.element_count(), 1);
  std::vector<Tensor> tensors;
  std::ranges::transform(slots_, std::back_inserter(tensors), &Slot::tensor);
  if (elementwise && count_all_values(tensors) > 0)
    add_all_values(std::ranges::any_of(constants, [](Tensor constant) { return !uniform_value(constant); }));
  else add_edges(constants);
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
      inputs_.push_back({all_values, [=](std::size_t slot, std::size_t element, auto&) {
                           const std::size_t count = (start + element) % counted;
                           const std::size_t place = slot == 0 ? count % first : outer + (count / first * is_flat);
                           return lowest[slot] + (step[slot] * static_cast<double>(place));
                         }});
    }
  }
}

void EdgeInputs::add_edges(std::span<const Tensor> constants) {
  const double step = step_of(slots_.front().tensor);
  const std::vector<double> thresholds = thresholds_in(constants);
  add_noise(large, 300);
  add_choice(zeros, {0});
  add_choice(ties, {-1, 0, 1});
  // Those of the clamps and of HARD_SWISH, and the halves at which rounding is decided.
  std::vector<double> edges = around(thresholds, step);
  for (const double edge : {0.0, step, 0.5, 1.0, 1.5, 2.5, 3.0, 6.0, 6.5}) edges.insert(edges.end(), {edge, -edge});
  add_each(near_constants, edges);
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
    inputs_.push_back({near_constants, [numbers = numbers_of(constant)](auto, std::size_t element, auto&) {
                         return numbers[element % numbers.size()];
                       }});
  }
}

void EdgeInputs::add_noise(std::string_view kind, double factor, double sign, double offset) {
  const auto formula = [=](auto, auto, std::minstd_rand& random) {
    const double drawn = (4 * unit_draw(random)) - 2;
    return offset + (factor * (sign == 0 ? drawn : std::copysign(drawn, sign)));
  };
  const bool repeats = kind == large && offset == 0;
  inputs_.insert(inputs_.end(), repeats ? std::max<std::size_t>(fewest_elements / elements_, 1) : 1, {kind, formula});
}

void EdgeInputs::add_choice(std::string_view kind, std::vector<double> numbers) {
  const std::size_t calls = numbers.size() > 1 ? std::max<std::size_t>(fewest_elements / elements_, 1) : 1;
  inputs_.insert(inputs_.end(), calls, {kind, [numbers = std::move(numbers)](auto, auto, std::minstd_rand& random) {
                                          return numbers[random() % numbers.size()];
                                        }});
}

// The first slot meets each number. The others hold the same one or any other, by chance.
void EdgeInputs::add_each(std::string_view kind, const std::vector<double>& numbers) {
  for (std::size_t start = 0; start < numbers.size(); start += elements_) {
    inputs_.push_back({kind, [=](std::size_t slot, std::size_t element, std::minstd_rand& random) {
                         return numbers[(slot == 0 || random() % 2 == 0 ? start + element : random()) % numbers.size()];
                       }});
  }
}

void EdgeInputs::move_to_front(std::string_view kind) {
  std::ranges::stable_partition(inputs_, [&](const Input& input) { return input.kind == kind; });
}

void EdgeInputs::fill(std::size_t index, Region::Values& values) const {
  // This engine is fast, but its draws from neighbouring seeds are related.
  std::minstd_rand random(content_hash(std::as_bytes(std::span(&index, 1))));
  const Formula& formula = inputs_[index].formula;
  for (std::size_t place = 0; const auto& [tensor, shape, bounds] : slots_) {
    std::vector<double> numbers(shape.element_count());
    for (std::size_t element = 0, channel = 0; double& number : numbers) {
      number = bounds[channel].clamp(formula(place, element++, random));
      if (++channel == bounds.size()) channel = 0;
    }
    values[tensor] = array_of(numbers, tensor.type(), shape);
    ++place;
  }
}

}  // namespace tflpipe::hunt
