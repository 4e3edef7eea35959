#include "tflpipe/samples.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "verify/data/input_arrays.h"
#include "verify/data/pictures.h"

namespace tflpipe {

/// Holds either arrays or pictures.
struct Samples::Source {
  std::optional<data::InputArrays> arrays;
  std::optional<data::PictureFolder> pictures;
  std::optional<std::vector<std::int64_t>> labels;
  /// For each graph input, a real 0 if it is fed back, and else nothing.
  std::vector<Array> states;
};

Samples::Samples(const std::string& path, Graph graph, const PictureScaling& scaling)
    : Samples(path, graph, scaling, {}) {}

Samples::Samples(const std::string& path, Graph graph, const PictureScaling& scaling,
                 std::span<const Tensor> fed_back) {
  auto source = std::make_shared<Source>();
  std::vector<Tensor> needed;
  for (const Tensor input : graph.inputs()) {
    Array& state = source->states.emplace_back();
    if (std::ranges::count(fed_back, input) == 0) needed.push_back(input);
    else state = data::encoded(Array::zeros(DType::Float32, input.shape().fixed()), input.type());
  }
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) {
    source->labels =
        source->arrays.emplace(path, graph, data::InputArrays::DynamicBatch::OneRow, scaling, fed_back).labels();
  } else if (needed.size() == 1) {
    source->pictures.emplace(path, needed[0], scaling);
  } else {
    throw UsageError(fmt::format("pictures can feed one input, but the model has {}; give a .npz file", needed.size()));
  }
  source_ = std::move(source);
}

std::size_t Samples::size() const { return source_->arrays ? source_->arrays->size() : source_->pictures->size(); }

std::vector<Array> Samples::operator[](std::size_t index) const {
  std::vector<Array> values = source_->arrays ? source_->arrays->checked(index) : source_->states;
  for (std::size_t input = 0; input < values.size(); ++input) {
    if (!values[input]) values[input] = source_->arrays ? source_->states[input] : (*source_->pictures)[index];
  }
  return values;
}

const std::optional<std::vector<std::int64_t>>& Samples::labels() const { return source_->labels; }

}  // namespace tflpipe
