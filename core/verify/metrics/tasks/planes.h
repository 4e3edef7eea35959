#pragma once

#include <optional>

#include "tflpipe/graph.h"
#include "verify/data/picture_layout.h"

namespace tflpipe::metrics {

/// The layout of the first input that holds a picture.
std::optional<data::PictureLayout> input_picture(Graph graph);

/// A float32 array as a batch of pictures with any number of channels, such as masks or heat maps.
class Planes {
 public:
  /// Of rank 4, or of rank 2 or 3 with one channel.
  Planes(const Array& values, bool channels_first);
  /// Whether such an output of the graph has its channels first.
  static bool are_channels_first(Tensor output);

  float at(std::int64_t entry, std::int64_t pixel, std::int64_t channel) const {
    return values_[channels_first_ ? (((entry * channels) + channel) * pixels()) + pixel
                                   : (((entry * pixels()) + pixel) * channels) + channel];
  }
  std::int64_t pixels() const { return height * width; }

  std::int64_t batch = 1;
  std::int64_t height = 1;
  std::int64_t width = 1;
  std::int64_t channels = 1;

 private:
  std::span<const float> values_;
  bool channels_first_;
};

}  // namespace tflpipe::metrics
