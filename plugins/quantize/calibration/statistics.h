#pragma once

#include <cmath>
#include <map>
#include <vector>

#include "calibration/dataset.h"
#include "calibration/histogram.h"
#include "plan.h"

namespace tflpipe::quantizer {

/// Sums over the values at each index of a tensor's last axis.
struct ChannelSums {
  std::vector<float> peaks;
  std::vector<double> sums;
  std::vector<double> squares;
  double rows = 0;

  std::size_t size() const { return peaks.size(); }
  double mean(std::size_t channel) const { return sums[channel] / rows; }
  double mean_square(std::size_t channel) const { return squares[channel] / rows; }
};

/// What calibration saw of a float tensor. Its size does not depend on the number of samples.
struct TensorStatistics {
  /// Of the ordinary values.
  Range range;
  /// Whether there were others: infinities and the like.
  bool unbounded = false;
  Histogram histogram;
  /// Empty if the last axis is dynamic.
  ChannelSums channels;
  /// For the input of a softmax, the least of the rows' maxima.
  float least_row_maximum = HUGE_VALF;

  void merge(const TensorStatistics& other);
};

/// How large one sample's values were.
struct SampleMagnitude {
  /// The largest magnitude in its float inputs.
  float inputs = 0;
  /// The geometric mean of the largest magnitudes in its activations.
  float activations = 0;
};

struct Statistics {
  /// Only the tensors that some sample reached.
  std::map<TensorId, TensorStatistics> tensors;
  std::vector<SampleMagnitude> samples;

  /// Null if no sample reached the tensor.
  const TensorStatistics* find(Tensor tensor) const;
};

/// Histograms take a third of the time, and only int8 ranges need them.
enum class Histograms : std::uint8_t { With, Without };

/// Runs the model on all samples. The result does not depend on the number of threads.
Statistics collect_statistics(const Model& model, const Dataset& dataset, Histograms histograms, PassContext& context);

/// For an edited copy of the model that `known` is of, on the same samples. A tensor that survives an edit keeps its
/// values, so only the new ones are observed.
Statistics extend_statistics(Statistics known, const Model& model, const Dataset& dataset, Histograms histograms,
                             PassContext& context);

}  // namespace tflpipe::quantizer
