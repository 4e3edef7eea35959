#pragma once

// (x - mean) / std, as arithmetic and as operators.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "tflpipe/builder.h"

namespace tflpipe::scaling {

struct Normalization {
  /// Each has one value, or one a channel.
  std::vector<double> means;
  std::vector<double> deviations;
  /// Counted from the end, so that the constants broadcast.
  int axis = -1;

  std::int64_t channels() const { return std::max(std::ssize(means), std::ssize(deviations)); }
  double mean(std::int64_t channel) const { return means[channel % means.size()]; }
  double deviation(std::int64_t channel) const { return deviations[channel % deviations.size()]; }
  double raw(double normalized, std::int64_t channel) const {
    return (normalized * deviation(channel)) + mean(channel);
  }

  double normalized(double raw, std::int64_t channel) const { return (raw - mean(channel)) / deviation(channel); }

  /// `raw` or `normalized` on each element.
  Array map(double (Normalization::*function)(double, std::int64_t) const, const Array& array) const;
};

/// Whether `normalized_in_integers` can give a result of this type.
bool suits_integers(const TensorType& type, const Normalization& normalization);
/// An int8 model stays all integer: a 1x1 depthwise convolution has a scale and a bias for each channel.
Tensor normalized_in_integers(const Builder& builder, Tensor raw, const TensorType& type,
                              const Normalization& normalization);
/// `x` itself if there is nothing to do.
Tensor normalized_in_floats(const Builder& builder, Tensor x, const TensorType& type,
                            const Normalization& normalization);

}  // namespace tflpipe::scaling
