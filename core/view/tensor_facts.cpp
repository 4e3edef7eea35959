#include "view/tensor_facts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "targets/source.h"
#include "tflpipe/error.h"
#include "view/wording.h"

namespace tflpipe::view {
namespace {

constexpr std::size_t most_scales_listed = 2048;
constexpr std::size_t most_values_listed = 16;
constexpr std::size_t histogram_bars = 32;
// A sparse constant may stand for far more elements than the file has bytes.
constexpr std::int64_t most_elements_read = std::int64_t{1} << 28;

std::string range_text(double low, double high) { return fmt::format("{:.4g} to {:.4g}", low, high); }

template <class T>
std::string first_of(const std::vector<T>& items, std::size_t most) {
  const std::string text = fmt::to_string(fmt::join(std::span(items).first(std::min(items.size(), most)), " "));
  return items.size() <= most ? text : fmt::format("{} and {} more", text, items.size() - most);
}

void add_scale_facts(Tensor tensor, Value& facts) {
  if (tensor.block_quantization()) facts.set("scale", scales_text(tensor));
  if (!tensor.type().is_quantized()) return;
  const Quantization& quantization = tensor.quantization();
  if (!quantization.is_per_axis()) {
    const auto real = [&](std::int64_t step) {
      return quantization.scale() * (static_cast<double>(step) - static_cast<double>(quantization.zero_point()));
    };
    facts.set("scale", scales_text(tensor));
    if (!tensor.is_constant())
      facts.set("holds", range_text(real(range_of(tensor.dtype()).min), real(range_of(tensor.dtype()).max)));
    return;
  }
  const auto [least, most] = std::ranges::minmax(quantization.scales);
  facts.set("scale", fmt::format("{}, from {}", scales_text(tensor), range_text(least, most)));
  facts.set("scales", first_of(quantization.scales, most_scales_listed));
  const bool are_zero = std::ranges::all_of(quantization.zero_points, [](std::int64_t point) { return point == 0; });
  facts.set("zero_points", are_zero ? "all 0" : first_of(quantization.zero_points, most_scales_listed));
}

/// The bars' heights, as digits from 0 to 9. Only an empty bar is 0.
std::string histogram_of(const std::vector<float>& values, double low, double high) {
  std::vector<double> counts(histogram_bars);
  for (const float value : values)
    ++counts[std::min(histogram_bars - 1, static_cast<std::size_t>((value - low) / (high - low) * histogram_bars))];
  const double most = std::ranges::max(counts);
  std::string digits;
  for (const double count : counts) digits += static_cast<char>('0' + std::ceil(9 * count / most));
  return digits;
}

void add_value_facts(Tensor constant, Value& facts) {
  const DType dtype = constant.dtype();
  const std::int64_t count = constant.shape().element_count();
  if ((!is_float(dtype) && !is_integer(dtype) && dtype != DType::Bool) || count > most_elements_read) return;
  const bool is_few = std::cmp_less_equal(count, most_values_listed);
  if (is_few && !is_float(dtype) && scales_text(constant).empty())
    return facts.set("values", first_of(constant.value().to_ints(), most_values_listed));
  std::vector<float> values = constant.real_value().to_floats();
  if (is_few) facts.set("values", fmt::format("{:.6g}", fmt::join(values, " ")));
  const auto not_finite = std::erase_if(values, [](float value) { return !std::isfinite(value); });
  if (not_finite > 0) facts.set("not_finite", not_finite);
  if (values.size() < 2) return;
  const auto [low, high] = std::ranges::minmax(values);
  facts.set("range", range_text(low, high));
  if (!is_few && low < high) facts.set("histogram", histogram_of(values, low, high));
}

}  // namespace

Value tensor_facts(Tensor tensor) {
  Value facts = Value::Map{{"name", printable(tensor.name())}, {"type", type_text(tensor)}};
  if (tensor.is_constant() || tensor.is_variable()) facts.set("stored", tensor.is_variable() ? "variable" : "constant");
  facts.set("size", size_text(tensor.is_constant() ? std::ssize(tensor.stored_bytes()) : tensor.type().byte_size()));
  add_scale_facts(tensor, facts);
  try {
    if (const Tensor constant = lowering::constant_behind(tensor)) add_value_facts(constant, facts);
  } catch (const ModelError& error) {
    // A malformed model is one that people most want to look at.
    facts.set("values", error.what());
  }
  return facts;
}

}  // namespace tflpipe::view
