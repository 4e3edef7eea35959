#pragma once

// The arithmetic that convolutions and dense layers share: from stored operands to factors, and from sums to results.
// A kernel is a template over the type of its sums: float (dynamic range too), int32, or int64 for 16x8.

#include "ops/fixed_point.h"
#include "ops/network/factors.h"
#include "ops/network/operands.h"
#include "tflpipe/facts.h"

namespace tflpipe::network {

/// The multiplier of each output channel, laid out for vector loads. One for all channels is repeated to fill a vector.
struct ChannelMultipliers {
  std::vector<std::int32_t> fractions;
  std::vector<std::int32_t> exponents;
  bool per_channel = false;
};

class Layer {
 public:
  /// Throws ModelError for a mix of types that no runtime has.
  Layer(Op op, const WeightLayout& layout);

  /// Calls `make` with a zero of the type of the sums.
  template <class Make>
  Kernel with_sum_type(const Make& make) const {
    if (sum_type_ == DType::Float32) return make(float{});
    if (sum_type_ == DType::Int32) return make(std::int32_t{});
    return make(std::int64_t{});
  }

  const WeightLayout& layout() const { return layout_; }
  Tensor weight_tensor() const { return weights_; }

  /// `batch_size` elements share a scale if the layer quantises its input on the fly.
  template <class T>
  Factors<T> data(const Array& input, std::int64_t batch_size) const {
    if constexpr (std::is_same_v<T, float>) return rounded(input.view<float>(), batch_size, rounding_);
    else return centered<T>(input, data_zero_point_);
  }

  /// Calls `pack` with the weights as `T`, their axes in the given order; an empty order leaves them as they are.
  template <class T, class Pack>
  auto with_weights(const Array& stored, const Permutation& order, const Pack& pack) const {
    Array values = stored;
    if constexpr (std::is_same_v<T, float>) values = real_weights(weights_, stored);
    if (!order.is_identity()) values = values.transposed(order);
    if constexpr (std::is_same_v<T, float>) return pack(values.view<float>().data());
    else return pack(centered<T>(values, weight_zero_point_).data);
  }

 private:
  template <class Sum>
  friend class OutputStage;
  void prepare_integers(Op op);

  WeightLayout layout_;
  Tensor weights_;
  DType sum_type_ = DType::Float32;
  InputRounding rounding_ = InputRounding::None;
  Clamp<float> real_clamp_{};
  std::int32_t data_zero_point_ = 0;
  std::int32_t weight_zero_point_ = 0;
  std::int32_t output_zero_point_ = 0;
  Clamp<std::int32_t> step_clamp_{};
  ChannelMultipliers multipliers_;
};

/// Turns the sums of one call into its output: adds the bias, rescales, and applies the activation.
template <class Sum>
class OutputStage {
 public:
  /// The last axis of `output` holds the channels.
  OutputStage(const Layer& layer, Inputs inputs, Array& output);
  void store(Rows<const Sum> sums, std::int64_t first_row) const;

 private:
  const Layer& layer_;
  std::int64_t channels_;
  Factors<Sum> bias_{};
  DType dtype_;
  std::byte* output_;
};

}  // namespace tflpipe::network
