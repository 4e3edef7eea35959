#include "verify/data/sample_source.h"

#include <fmt/core.h>

#include <algorithm>

#include "verify/data/array_sets.h"
#include "verify/data/class_names.h"
#include "verify/data/raw_samples.h"

namespace tflpipe::data {

SampleSource::SampleSource(const DataFiles& data, Graph graph, const std::optional<PictureScaling>& scaling,
                           std::span<const Tensor> fed_back)
    : must_be_finite_(scaling.has_value()) {
  const PictureScaling given = scaling.value_or(PictureScaling());
  const Preparation preparation(given.prepare, data.form);
  std::vector<Tensor> needed;
  for (const Tensor input : graph.inputs()) {
    Array& state = states_.emplace_back();
    if (std::ranges::count(fed_back, input) == 0) needed.push_back(input);
    else state = encoded(Array::zeros(DType::Float32, input.shape().fixed()), input.type());
  }

  ClassNames classes;
  if (data.form == Form::Pictures || data.form == Form::Sound) {
    if (needed.size() != 1) {
      throw UsageError(
          fmt::format("{} can feed one input, but the model has {}; name those that the app feeds back "
                      "as its `state`, or give a .npz file",
                      to_string(data.form), needed.size()));
    }
    if (data.form == Form::Pictures) reader_.emplace(Pictures(data, needed[0], given, preparation));
    else reader_.emplace(Recordings(data, needed[0], given, preparation));
    files_ = data.files;
    has_sample_axis_ = !takes_batch_of_one(needed[0].shape());
  } else {
    ArraySets arrays(data, graph, needed, preparation);
    using enum InputArrays::DynamicBatch;
    InputArrays inputs(arrays.sets, graph, scaling ? OneRow : AllRows, scaling, fed_back);
    for (const ArraySet& set : arrays.sets) files_.push_back(set.path);
    has_sample_axis_ = inputs.has_sample_axis();
    if (preparation.classes != Preparation::Classes::None)
      labels_ = arrays.labels ? classes_in(*arrays.labels, inputs.size()) : inputs.labels();
    if (arrays.class_names.size() == inputs.size()) classes.names = std::move(arrays.class_names);
    reader_.emplace(std::move(inputs));
  }

  if (labels_) return;
  if (classes.names.empty() && files_ == data.files) {
    const ClassNames folders = folder_names(data);
    classes.origin = folders.origin;
    for (std::size_t index = 0; !folders.names.empty() && index < size(); ++index)
      classes.names.push_back(folders.names[place_of_file(index)]);
  }
  labels_ = classes_of(classes, data, graph, preparation);
}

std::size_t SampleSource::size() const {
  return std::visit([](const auto& reader) { return reader.size(); }, reader_.value());
}

std::size_t SampleSource::place_of_file(std::size_t index) const {
  return std::visit([&](const auto& reader) { return reader.file_of(index); }, reader_.value());
}

const std::string& SampleSource::file_of(std::size_t index) const { return files_[place_of_file(index)]; }

std::vector<Array> SampleSource::operator[](std::size_t index) const {
  const auto* arrays = std::get_if<InputArrays>(&reader_.value());
  const auto* pictures = std::get_if<Pictures>(&reader_.value());
  std::vector<Array> values = arrays == nullptr ? states_ : arrays->read(index, must_be_finite_);
  for (std::size_t input = 0; input < values.size(); ++input) {
    if (values[input]) continue;
    if (arrays != nullptr) values[input] = states_[input];
    else values[input] = pictures != nullptr ? (*pictures)[index] : std::get<Recordings>(reader_.value())[index];
  }
  return values;
}

}  // namespace tflpipe::data
