#pragma once

// Samples whose file does not state their shape.

#include <optional>
#include <string>

#include "tflpipe/graph.h"
#include "verify/data/array_file.h"

namespace tflpipe::data {

/// Whether the input has a batch axis that takes one sample.
inline bool takes_batch_of_one(const Shape& input) { return input.rank() > 1 && input[0] == 1; }

/// The shape of an array of `count` samples for the input. Throws UsageError if the size of a sample is not known.
Shape shape_of_samples(Tensor input, std::int64_t count);

/// A file of little-endian elements of type `stated`, or else of the input's own. Throws UsageError if that does not
/// give whole samples, or the type is not stated and the file seems to hold another.
StoredArray open_raw_samples(const std::string& path, Tensor input, std::optional<DType> stated);

}  // namespace tflpipe::data
