#pragma once

// The arithmetic that convolutions and dense layers share: from stored operands to factors, and from sums to results.
// A kernel is a template over the type of its sums: float (dynamic range too), int32, or int64 for 16x8.

#include "ops/network/factors.h"
#include "ops/network/operands.h"

namespace tflpipe::network {

class LayerOperands {
 public:
  explicit LayerOperands(Op op) : resolved_(resolve_layer(op)), weights_(op.input(resolved_.layout.weights)) {}

  /// Calls `make` with a zero of the type of the sums.
  template <class Make>
  Kernel with_sum_type(const Make& make) const {
    if (resolved_.sum_type == DType::Float32) return make(float{});
    if (resolved_.sum_type == DType::Int32) return make(std::int32_t{});
    return make(std::int64_t{});
  }

  const ResolvedLayer& resolved() const { return resolved_; }
  Tensor weight_tensor() const { return weights_; }

  /// `batch_size` elements share a scale if the layer quantises its input on the fly.
  template <class T>
  Factors<T> data(const Array& input, std::int64_t batch_size) const {
    if constexpr (std::is_same_v<T, float>) return rounded(input.view<float>(), batch_size, resolved_.rounding);
    else return centered<T>(input, resolved_.data_zero_point);
  }

  /// Calls `pack` with the weights as `T`, their axes in the given order; an empty order leaves them as they are.
  template <class T, class Pack>
  auto with_weights(const Array& stored, const Permutation& order, const Pack& pack) const {
    Array values = stored;
    if constexpr (std::is_same_v<T, float>) values = real_weights(weights_, stored);
    if (!order.is_identity()) values = values.transposed(order);
    if constexpr (std::is_same_v<T, float>) return pack(values.view<float>().data());
    else return pack(centered<T>(values, resolved_.weight_zero_point).data);
  }

 private:
  ResolvedLayer resolved_;
  Tensor weights_;
};

/// Turns the sums of one call into its output: adds the bias, rescales, and applies the activation.
template <class Sum>
class OutputStage {
 public:
  /// The last axis of `output` holds the channels.
  OutputStage(const LayerOperands& layer, Inputs inputs, Array& output);
  void store(Rows<const Sum> sums, std::int64_t first_row) const;

 private:
  const ResolvedLayer& layer_;
  std::int64_t channels_;
  Factors<Sum> bias_{};
  DType dtype_;
  std::byte* output_;
};

}  // namespace tflpipe::network
