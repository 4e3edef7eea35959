#include "verify/data/input_arrays.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "tflpipe/error.h"
#include "verify/data/array_keys.h"
#include "verify/data/picture_layout.h"

namespace tflpipe::data {
namespace {

using Division = InputArrays::Division;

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

/// Whether an array can only be a note on the samples, such as their classes or the names of their files.
bool is_note(const StoredArray& array, const StoredArray& samples, std::size_t count, std::span<const Tensor> inputs) {
  const Shape& shape = array.shape();
  if (array.dtype() == DType::String) return std::ranges::count(inputs, DType::String, &Tensor::dtype) == 0;
  const auto could_feed = [&](Tensor input) {
    return divide(shape, input.shape(), InputArrays::DynamicBatch::OneRow).has_value();
  };
  const bool is_one_a_sample =
      shape.rank() > 0 && static_cast<std::size_t>(shape[0]) == count && shape.element_count() == shape[0];
  return (shape.rank() == 0 || is_one_a_sample) && shape.rank() < samples.shape().rank() &&
         std::ranges::none_of(inputs, could_feed);
}

void refuse_non_finite(const Array& sample, std::size_t index, const StoredArray& array) {
  if (!is_float(sample.dtype())) return;
  const Array reals = dequantize(sample, {});
  for (const float real : reals.view<float>()) {
    if (real < std::numeric_limits<float>::infinity()) continue;
    throw UsageError(
        fmt::format("sample {} of {} holds {}", index, array.label(), std::isnan(real) ? "NaN" : "an infinity"));
  }
}

}  // namespace

InputArrays::InputArrays(std::span<const ArraySet> sets, Graph graph, DynamicBatch batch,
                         const std::optional<PictureScaling>& scaling, std::span<const Tensor> fed_back)
    : input_count_(graph.inputs().size()) {
  for (const ArraySet& set : sets) add(set, graph, batch, fed_back);
  if (scaling) choose_scalings(graph, *scaling, fed_back);
}

void InputArrays::add(const ArraySet& set, Graph graph, DynamicBatch batch, std::span<const Tensor> fed_back) {
  const ArrayRoles roles = roles_of(set.arrays, graph, fed_back, set.path);
  const std::vector<Tensor> tensors = graph.inputs();
  const std::size_t before = set_ends_.empty() ? 0 : set_ends_.back();
  for (std::size_t place = 0; place < tensors.size(); ++place) {
    const std::vector<const StoredArray*>& arrays = roles.inputs[place];
    if (arrays.empty()) continue;
    auto input = std::ranges::find(inputs_, place, &Input::place);
    if (input == inputs_.end())
      input = inputs_.insert(input, Input{place, tensors[place].type(), describe(tensors[place])});
    for (const StoredArray* array : arrays) {
      if (array == arrays[0] || !is_note(*array, *arrays[0], input->size - before, tensors)) input->add(*array, batch);
    }
  }
  for (const Input& input : inputs_) {
    size_ = inputs_[0].size;
    if (input.size != size_) {
      throw UsageError(fmt::format("{} holds {} samples, but {} holds {}", inputs_[0].parts.back().array.label(),
                                   size_ - before, input.parts.back().array.label(),
                                   std::max(input.size, before) - before));
    }
  }
  for (const StoredArray* array : roles.spare) {
    if (inputs_.empty() || is_note(*array, inputs_[0].parts.back().array, size_ - before, tensors)) continue;
    throw UsageError(
        fmt::format("{} is for no input of the model. Join an input's samples into one array, with "
                    "np.concatenate; name the classes 'labels'; leave out the rest",
                    array->label()));
  }
  set_ends_.push_back(size_);
  if (const auto classes = roles.labels == nullptr ? std::nullopt : classes_in(*roles.labels, size_ - before))
    labels_.insert(labels_.end(), classes->begin(), classes->end());
}

std::size_t InputArrays::file_of(std::size_t index) const {
  return std::ranges::upper_bound(set_ends_, index) - set_ends_.begin();
}

void InputArrays::choose_scalings(Graph graph, const PictureScaling& given, std::span<const Tensor> fed_back) {
  std::vector<Tensor> fed = graph.inputs();
  std::erase_if(fed, [&](Tensor input) { return std::ranges::count(fed_back, input) > 0; });
  const std::vector<PictureScaling> shares = share_out(given, fed);
  for (Input& input : inputs_) {
    const auto tensor = std::ranges::find(fed, graph.inputs()[input.place]);
    if (tensor == fed.end()) continue;
    const Part& first = input.parts[0];
    const std::string what = fmt::format("the {} values of {}", to_string(first.array.dtype()), first.array.label());
    try {
      input.scaling = scaling_for(*tensor, first.array.dtype(), shares[tensor - fed.begin()], what);
      if (!input.scaling && picture_layout(tensor->shape()))
        refuse_unscaled_pixels(*tensor, first.sample(0), first.array.label());
    } catch (const UnknownScaling&) {
      // Asking would not help where the answer goes to another input.
      if (!is_given(given)) throw;
      throw UsageError(
          fmt::format("mean and std are for the picture, and nothing says how to scale {}; save scaled floats", what));
    }
  }
}

void InputArrays::Input::add(const StoredArray& array, DynamicBatch batch) {
  const auto division = divide(array.shape(), type.shape, batch);
  if (!division) {
    throw UsageError(fmt::format("{} has the shape {}, but {} takes {}; {}", array.label(), to_string(array.shape()),
                                 description, to_string(type.shape), shape_advice(array.shape(), type.shape)));
  }
  if (division->samples == 0) throw UsageError(fmt::format("{} holds no samples", array.label()));
  const DType usual = parts.empty() ? array.dtype() : parts[0].array.dtype();
  if (array.dtype() != usual && !(is_float(array.dtype()) && is_float(usual))) {
    throw UsageError(fmt::format("{} holds {}, but the samples before it are {}", array.label(),
                                 to_string(array.dtype()), to_string(usual)));
  }
  parts.push_back({array, *division, size});
  size += division->samples;
}

Array InputArrays::Part::sample(std::size_t index) const {
  if (division.samples == 1) return array.whole().reshaped(division.sample_shape);
  const std::int64_t rows = array.shape()[0] / division.samples;
  return array.rows(static_cast<std::int64_t>(index) * rows, rows).reshaped(division.sample_shape);
}

Array InputArrays::Input::converted(const Array& value, const StoredArray& array) const {
  if (scaling) return encoded(scaling->to_real(value), type);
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

std::vector<Array> InputArrays::read(std::size_t index, bool must_be_finite) const {
  std::vector<Array> values(input_count_);
  for (const Input& input : inputs_) {
    const Part& part = *std::prev(std::ranges::upper_bound(input.parts, index, {}, &Part::first));
    const Array stored = part.sample(index - part.first);
    if (must_be_finite) refuse_non_finite(stored, index - part.first, part.array);
    values[input.place] = input.converted(stored, part.array);
  }
  return values;
}

bool InputArrays::has_sample_axis() const {
  return !inputs_.empty() && std::ranges::all_of(inputs_, [](const Input& input) {
    const Shape& sample = input.parts[0].division.sample_shape;
    // Arrays that are a sample each lie along no axis, unless the input has a batch axis.
    return input.parts[0].array.shape().rank() > sample.rank() || (input.parts.size() > 1 && sample.rank() < 2);
  });
}

std::optional<std::vector<std::int64_t>> InputArrays::labels() const {
  return labels_.size() == size_ ? std::optional(labels_) : std::nullopt;
}

std::optional<std::vector<std::int64_t>> classes_in(const StoredArray& labels, std::size_t count) {
  if (!is_real(labels.dtype())) return std::nullopt;
  const Shape& shape = labels.shape();
  if (static_cast<std::size_t>(shape.element_count()) == count) return labels.whole().to_ints();
  if (shape.rank() != 2 || static_cast<std::size_t>(shape[0]) != count || shape[1] == 0) return std::nullopt;

  std::vector<std::int64_t> classes;
  for (std::int64_t row = 0; row < shape[0]; ++row) {
    const std::vector<float> one_hot = labels.rows(row, 1).to_floats();
    classes.push_back(std::ranges::max_element(one_hot) - one_hot.begin());
  }
  return classes;
}

}  // namespace tflpipe::data
