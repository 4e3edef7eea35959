#include "tflpipe/samples.h"

#include "verify/data/sample_source.h"

namespace tflpipe {

struct Samples::Source : data::SampleSource {
  using SampleSource::SampleSource;
};

Samples::Samples(const std::string& path, Graph graph, const PictureScaling& scaling)
    : Samples(path, graph, scaling, {}) {}

Samples::Samples(const std::string& path, Graph graph, const PictureScaling& scaling, std::span<const Tensor> fed_back)
    : source_(std::make_shared<Source>(data::DataFiles(path), graph, scaling, fed_back)) {}

std::size_t Samples::size() const { return source_->size(); }

std::vector<Array> Samples::operator[](std::size_t index) const { return (*source_)[index]; }

const std::optional<std::vector<std::int64_t>>& Samples::labels() const { return source_->labels(); }

}  // namespace tflpipe
