#include "tflpipe/samples.h"

#include <sys/stat.h>

#include "data/input_arrays.h"
#include "data/pictures.h"

namespace tflpipe {

/// Holds either arrays or pictures.
struct Samples::Source {
  std::optional<data::InputArrays> arrays;
  std::optional<data::PictureFolder> pictures;
  std::optional<std::vector<std::int64_t>> labels;
};

Samples::Samples(const std::string& path, Graph graph, const PictureScaling& scaling)
    : Samples(path, graph, scaling, {}) {}

Samples::Samples(const std::string& path, Graph graph, const PictureScaling& scaling,
                 std::span<const Tensor> fed_back) {
  auto source = std::make_shared<Source>();
  struct stat status{};
  if (stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
    source->pictures.emplace(path, graph, scaling, fed_back);
  } else {
    source->labels = source->arrays.emplace(path, graph, data::InputArrays::DynamicBatch::OneRow, fed_back).labels();
  }
  source_ = std::move(source);
}

std::size_t Samples::size() const { return source_->arrays ? source_->arrays->size() : source_->pictures->size(); }

std::vector<Array> Samples::operator[](std::size_t index) const {
  if (source_->arrays) return source_->arrays->checked(index);
  return (*source_->pictures)[index];
}

const std::optional<std::vector<std::int64_t>>& Samples::labels() const { return source_->labels; }

}  // namespace tflpipe
