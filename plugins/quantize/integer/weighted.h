#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "calibration/statistics.h"

namespace tflpipe::quantizer {

/// Integer forms of float weights. Operators that share weights go on sharing them, if their scales agree.
class WeightCache {
 public:
  explicit WeightCache(std::shared_ptr<const LearnedWeights> learned = std::make_shared<LearnedWeights>())
      : learned_(std::move(learned)) {}

  Tensor quantized(Tensor weights, DType dtype, const Quantization& quantization);

 private:
  std::shared_ptr<const LearnedWeights> learned_;
  std::map<std::tuple<TensorId, DType, int, std::vector<float>>, Tensor> made_;
};

/// Enlarges the scale of each channel whose bias would not otherwise fit its accumulator.
void make_room_for_bias(Quantization& weights, std::span<const float> bias, Encoding input);

/// A bias at the product of the input's and the weights' scales: int32, or int64 for an int16 input.
Tensor add_integer_bias(Tensor source, std::span<const float> bias, Encoding input, const Quantization& weights);

/// Zeros, for an integer layer that has no bias.
void add_missing_bias(Op op);

/// Gives a convolution or dense operator weights of `dtype` and an integer bias, at scales at which no kernel's sums
/// overflow. With `input_channels`, the bias also makes
/// up for the mean error that rounding the weights would add to the result.
void quantize_weights_and_bias(Op op, Encoding input, Encoding result, DType dtype, bool per_axis,
                               const ChannelSums* input_channels, WeightCache& cache);

}  // namespace tflpipe::quantizer
