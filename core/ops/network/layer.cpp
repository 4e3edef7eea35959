#include "ops/network/layer.h"

#include <fmt/core.h>

#include <algorithm>

#include "tflpipe/error.h"

namespace tflpipe::network {

template <class Sum>
OutputStage<Sum>::OutputStage(const LayerOperands& layer, Inputs inputs, Array& output)
    : layer_(layer.resolved()),
      channels_(output.shape()[-1]),
      dtype_(output.dtype()),
      output_(output.mutable_bytes().data()) {
  if (const auto scales = std::ssize(layer_.output.multipliers); scales > 1 && scales != channels_) {
    throw ModelError(fmt::format("its weights have {} scales for {} channels", scales, channels_));
  }
  const Array& bias = optional_input(inputs, layer_.layout.bias);
  if (bias && bias.dtype() == dtype_of<Sum>()) {
    bias_.data = bias.view<Sum>().data();
    return;
  }
  bias_.copy = std::make_unique<Sum[]>(channels_);
  bias_.data = bias_.copy.get();
  if (bias) std::ranges::copy(bias.to_ints(), bias_.copy.get());
}

template <class Sum>
void OutputStage<Sum>::store(Rows<const Sum> sums, std::int64_t first_row) const {
  const auto rows_of = [&]<class T>(T) {
    return Rows<T>{reinterpret_cast<T*>(output_) + (first_row * channels_), sums.count, channels_};
  };
  if constexpr (std::is_same_v<Sum, float>) {
    add_bias_and_clamp(sums, bias_.data, layer_.real_clamp, rows_of(float{}));
  } else {
    visit_quantized(dtype_, [&](auto zero) { requantize(sums, bias_.data, layer_.output, rows_of(zero)); });
  }
}

template class OutputStage<float>;
template class OutputStage<std::int32_t>;
template class OutputStage<std::int64_t>;

}  // namespace tflpipe::network
