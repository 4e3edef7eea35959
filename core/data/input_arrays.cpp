#include "data/input_arrays.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "tflpipe/error.h"

namespace tflpipe::data {
namespace {

using Division = InputArrays::Division;

/// The keys under which the array of an input may stand, the most specific first.
std::vector<std::string> keys_of(Graph graph, int index) {
  const Tensor input = graph.inputs()[index];
  std::vector<std::string> plain{fmt::format("input_{}", index), input.name(), fmt::format("arr_{}", index)};
  std::vector<std::string> keys;
  for (const Signature& signature : graph.model().signatures()) {
    if (signature.graph != graph) continue;
    for (const Signature::Entry& entry : signature.inputs) {
      if (entry.tensor == input) plain.push_back(entry.name);
    }
    for (const std::string& key : plain) keys.push_back(fmt::format("{}/{}", signature.key, key));
  }
  keys.insert(keys.end(), plain.begin(), plain.end());
  return keys;
}

const StoredArray* find_array(const std::vector<StoredArray>& arrays, std::string_view name) {
  const auto found = std::ranges::find(arrays, name, &StoredArray::name);
  return found == arrays.end() ? nullptr : &*found;
}

/// Whether every input has an array under its own name. Keras names its first input `input_1`, so names and positions
/// must not be mixed where names alone will do.
std::vector<const StoredArray*> match_by_name(const std::vector<StoredArray>& arrays, Graph graph) {
  std::vector<const StoredArray*> matches;
  for (const Tensor input : graph.inputs()) {
    const StoredArray* match = input.name().empty() ? nullptr : find_array(arrays, input.name());
    if (match == nullptr || std::ranges::count(matches, match) > 0) return {};
    matches.push_back(match);
  }
  return matches;
}

const StoredArray* array_for(const std::vector<StoredArray>& arrays, Graph graph, int index,
                             std::span<const Tensor> fed_back, const std::string& path) {
  const auto is_state = [&](Tensor input) { return std::ranges::count(fed_back, input) > 0; };
  const auto is_data = [](const StoredArray& array) { return array.name() != "labels"; };
  const bool needs_data = !is_state(graph.inputs()[index]);
  if (std::ranges::count_if(graph.inputs(), std::not_fn(is_state)) == 1 &&
      std::ranges::count_if(arrays, is_data) == 1) {
    return needs_data ? &*std::ranges::find_if(arrays, is_data) : nullptr;
  }
  for (const std::string& key : keys_of(graph, index)) {
    if (const StoredArray* array = key.empty() ? nullptr : find_array(arrays, key)) return array;
  }
  if (!needs_data) return nullptr;
  std::string held;
  for (const StoredArray& array : arrays)
    held += fmt::format("{}'{}'", held.empty() ? "" : ", ", printable(array.name()));
  if (arrays.size() == 1 && arrays[0].name().empty()) held = "one array with no name";
  throw UsageError(fmt::format("{} has no array for {}: name one 'input_{}' or as the tensor (the file holds {})",
                               printable(path), describe(graph.inputs()[index]), index,
                               held.empty() ? "no arrays" : held));
}

bool fits(const Shape& actual, const Shape& wanted) {
  return std::ranges::equal(actual.dims(), wanted.dims(), [](Dim a, Dim b) { return b.dynamic || a.size == b.size; });
}

bool equal_but_for_ones(const Shape& a, const Shape& b) {
  std::vector<std::int64_t> left = a.sizes();
  std::vector<std::int64_t> right = b.sizes();
  std::erase(left, 1);
  std::erase(right, 1);
  return left == right;
}

std::optional<Division> divide(const Shape& stored, const Shape& wanted, InputArrays::DynamicBatch batch) {
  if (!wanted.has_rank()) return Division{1, stored};
  const bool by_rows = batch == InputArrays::DynamicBatch::OneRow && wanted.rank() > 1 && wanted.dim(0).dynamic;
  if (fits(stored, wanted) && !by_rows) return Division{1, stored};
  if (stored.rank() > 0) {
    const Shape row = stored.without(0);
    if (fits(row, wanted)) return Division{stored[0], row};
    if (wanted.rank() > 0 && wanted[0] > 0 && fits(row, wanted.without(0))) {
      const std::int64_t rows = stored[0] % wanted[0] != 0 && wanted.dim(0).dynamic ? 1 : wanted[0];
      if (stored[0] % rows == 0) return Division{stored[0] / rows, stored.with(0, rows)};
    }
  }
  if (fits(stored.inserted(0, 1), wanted)) return Division{1, stored.inserted(0, 1)};
  if (equal_but_for_ones(stored, wanted)) return Division{1, wanted.fixed()};
  if (stored.rank() > 0 && equal_but_for_ones(stored.without(0), wanted)) return Division{stored[0], wanted.fixed()};
  return std::nullopt;
}

std::string shape_advice(const Shape& stored, const Shape& wanted) {
  if (stored.rank() == 4 && wanted.rank() == 4) {
    if (fits(Permutation{0, 2, 3, 1}.apply(stored).without(0), wanted.without(0))) {
      return "the channels come first; transpose it by (0, 2, 3, 1)";
    }
    if (fits(Permutation{0, 3, 1, 2}.apply(stored).without(0), wanted.without(0))) {
      return "the channels come last; transpose it by (0, 3, 1, 2)";
    }
  }
  return "give one sample, or one a row";
}

bool is_real(DType dtype) { return is_float(dtype) || is_integer(dtype) || dtype == DType::Bool; }

}  // namespace

Array initial_state(Tensor input) {
  const Shape shape = input.shape().fixed();
  if (!input.type().is_quantized()) return Array::zeros(input.dtype(), shape);
  return quantize(Array::zeros(DType::Float32, shape), input.dtype(), input.quantization());
}

InputArrays::InputArrays(const std::string& path, Graph graph, DynamicBatch batch, std::span<const Tensor> fed_back) {
  const std::vector<StoredArray> arrays = open_arrays(path);
  const std::vector<const StoredArray*> named = match_by_name(arrays, graph);
  for (const Tensor tensor : graph.inputs()) {
    const auto index = static_cast<int>(states_.size());
    const StoredArray* match = named.empty() ? array_for(arrays, graph, index, fed_back, path) : named[index];
    states_.push_back(match == nullptr ? initial_state(tensor) : Array());
    if (match == nullptr) continue;
    const StoredArray& array = *match;
    const auto division = divide(array.shape(), tensor.shape(), batch);
    if (!division) {
      throw UsageError(fmt::format("{} has the shape {}, but {} takes {}; {}", array.label(), to_string(array.shape()),
                                   describe(tensor), to_string(tensor.shape()),
                                   shape_advice(array.shape(), tensor.shape())));
    }
    if (division->samples == 0) throw UsageError(fmt::format("{} holds no samples", array.label()));
    if (!inputs_.empty() && division->samples != inputs_[0].division.samples) {
      throw UsageError(fmt::format("{} holds {} samples, but {} holds {}", inputs_[0].array.label(), size_,
                                   array.label(), division->samples));
    }
    size_ = division->samples;
    inputs_.push_back({array, tensor.type(), describe(tensor), *division});
  }
  const auto is_input = [](const Input& input) { return input.array.name() == "labels"; };
  if (const StoredArray* labels = find_array(arrays, "labels"); labels && std::ranges::none_of(inputs_, is_input)) {
    labels_ = *labels;
  }
}

Array InputArrays::Input::stored_sample(std::size_t index) const {
  if (division.samples == 1) return array.whole().reshaped(division.sample_shape);
  const std::int64_t rows = array.shape()[0] / division.samples;
  return array.rows(static_cast<std::int64_t>(index) * rows, rows).reshaped(division.sample_shape);
}

Array InputArrays::Input::converted(const Array& value) const {
  if (value.dtype() == type.dtype) return value;
  const auto refusal = [&](std::string_view what) {
    return UsageError(
        fmt::format("{} holds {}, but {} takes {}", array.label(), what, description, to_string(type.dtype)));
  };
  if (value.dtype() == DType::Complex128 && type.dtype == DType::Complex64) {
    const std::vector<float> parts = value.to_floats();
    return {type.dtype, value.shape(), Bytes::copy_of(std::as_bytes(std::span(parts)))};
  }
  if (!is_real(value.dtype()) || !is_real(type.dtype)) throw refusal(to_string(value.dtype()));
  if (is_float(type.dtype)) return Array::from_floats(type.dtype, value.shape(), value.to_floats());
  if (is_float(value.dtype())) {
    const std::vector<float> reals = value.to_floats();
    if (type.is_quantized()) {
      return quantize(Array::from_floats(DType::Float32, value.shape(), reals), type.dtype, type.quantization);
    }
    if (!std::ranges::all_of(reals, [](float real) { return std::isfinite(real) && real == std::trunc(real); })) {
      throw refusal("fractions");
    }
  }
  const std::vector<std::int64_t> integers = value.to_ints();
  const IntegerRange range = type.dtype == DType::Bool ? IntegerRange{0, 1} : range_of(type.dtype);
  for (const std::int64_t integer : integers) {
    if (integer < range.min || integer > range.max) throw refusal(fmt::format("the integer {}", integer));
  }
  return Array::from_ints(type.dtype, value.shape(), integers);
}

std::vector<Array> InputArrays::operator[](std::size_t index) const {
  std::vector<Array> values;
  values.reserve(inputs_.size());
  for (const Input& input : inputs_) values.push_back(input.converted(input.stored_sample(index)));
  return with_states(std::move(values));
}

std::vector<Array> InputArrays::checked(std::size_t index) const {
  std::vector<Array> values;
  for (const Input& input : inputs_) {
    const Array stored = input.stored_sample(index);
    const Array reals = is_float(stored.dtype()) ? dequantize(stored, {}) : Array::zeros(DType::Float32, {0});
    for (const float real : reals.view<float>()) {
      if (real < std::numeric_limits<float>::infinity()) continue;
      throw UsageError(fmt::format("sample {} of {} holds {}", index, input.array.label(),
                                   std::isnan(real) ? "NaN" : "an infinity"));
    }
    values.push_back(input.converted(stored));
  }
  return with_states(std::move(values));
}

std::vector<Array> InputArrays::with_states(std::vector<Array> values) const {
  for (std::size_t index = 0; index < states_.size(); ++index) {
    if (states_[index]) values.insert(values.begin() + static_cast<std::ptrdiff_t>(index), states_[index]);
  }
  return values;
}

bool InputArrays::has_sample_axis() const {
  return !inputs_.empty() && std::ranges::all_of(inputs_, [](const Input& input) {
    return input.array.shape().rank() > input.division.sample_shape.rank();
  });
}

std::optional<std::vector<std::int64_t>> InputArrays::labels() const {
  if (!labels_ || !is_real(labels_->dtype())) return std::nullopt;
  const Shape& shape = labels_->shape();
  if (static_cast<std::size_t>(shape.element_count()) == size_) return labels_->whole().to_ints();
  if (shape.rank() != 2 || static_cast<std::size_t>(shape[0]) != size_ || shape[1] == 0) return std::nullopt;

  std::vector<std::int64_t> classes;
  for (std::int64_t row = 0; row < shape[0]; ++row) {
    const std::vector<float> one_hot = labels_->rows(row, 1).to_floats();
    classes.push_back(std::ranges::max_element(one_hot) - one_hot.begin());
  }
  return classes;
}

}  // namespace tflpipe::data
