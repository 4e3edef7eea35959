#include "integer/dense_rows.h"

#include <array>
#include <cmath>

#include "channels.h"
#include "integer/integer_ops.h"
#include "integer/weighted.h"
#include "tflpipe/facts.h"

namespace tflpipe::quantizer {
namespace {

// The largest of many normal rows of 16 values peaks at about twice the typical one.
constexpr double uneven_factor = 2.5;

Outcome dense_as_convolution(Op dense, Rewriter& rewriter) {
  const WeightLayout layout;
  if (!dense.input(layout.bias)) add_zero_bias(dense);
  const Tensor weights = dense.input(layout.weights);
  const Shape& result = dense.output().shape();
  const std::int64_t channels = weights.shape()[0];
  const std::int64_t depth = weights.shape()[1];
  const Dim rows(result.element_count() / channels, !result.is_static());
  TensorType type = dense.output().type();
  type.shape = {1, rows, 1, channels};
  const Tensor convolved = rewriter.op(OpCode::Conv2D,
                                       {rewriter.reshape(dense.input(layout.data), {1, rows, 1, depth}),
                                        rewriter.reshape(weights, {channels, 1, 1, depth}), dense.input(layout.bias)},
                                       Attributes()
                                           .set(attr::padding, Padding::Valid)
                                           .set(attr::stride_h, 1)
                                           .set(attr::stride_w, 1)
                                           .set(attr::activation, dense.get(attr::activation)),
                                       type);
  set_integer_options(convolved.producer());
  return rewriter.replace(dense, rewriter.reshape(convolved, result));
}

}  // namespace

bool can_convolve(Op dense) {
  const Shape& result = dense.output().shape();
  return result.has_rank() && std::ranges::count(result.dims(), true, &Dim::dynamic) <= 1;
}

bool needs_row_scales(Op dense) {
  if (!can_convolve(dense)) return false;
  std::vector<float> peaks = channel_peaks(dense.input(1).value(), 0);
  std::erase(peaks, 0.0F);
  double log_sum = 0;
  for (const float peak : peaks) log_sum += std::log(peak);
  return !peaks.empty() &&
         std::ranges::max(peaks) > uneven_factor * std::exp(log_sum / static_cast<double>(peaks.size()));
}

void convolve_scaled_rows(PassContext& context, const Plan& plan) {
  const auto rewrite = [&](Op op, Rewriter& rewriter) {
    return plan.contains(op) && op.input(1).quantization().is_per_axis() ? dense_as_convolution(op, rewriter)
                                                                         : no_match();
  };
  context.apply(std::array{Rewrite{"dense-as-convolution", "", {OpCode::FullyConnected}, rewrite}});
}

}  // namespace tflpipe::quantizer
