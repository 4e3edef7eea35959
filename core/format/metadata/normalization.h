#pragma once

#include <optional>
#include <vector>

#include "tflpipe/graph.h"
#include "tflpipe/value.h"

namespace tflpipe::metadata {

/// An input's real values are `(x - mean) / std`, where `x` is a pixel from 0 to 255 or another raw value.
/// Each list has one value, or one a channel.
struct Normalization {
  std::vector<double> mean;
  std::vector<double> std;

  /// Whether all channels are treated alike.
  bool is_uniform() const;
  bool operator==(const Normalization&) const = default;
};

/// What the model's TFLITE_METADATA says of a graph input; nothing if it says nothing usable. Apps copy raw pixels into
/// a uint8 picture input whatever this is. Throws ModelError if the entry is damaged.
std::optional<Normalization> input_normalization(Tensor input);

/// The same, from one TensorMetadata table.
std::optional<Normalization> normalization_in(const Value& tensor);

}  // namespace tflpipe::metadata
