#include "rewrites.h"

#include <algorithm>
#include <optional>

#include "options.h"
#include "targets/source.h"
#include "tflpipe/facts.h"
#include "tflpipe/pass.h"

namespace tflpipe::tinymaix {
namespace {

Attributes activated(Activation activation) { return Attributes().set(attr::activation, activation); }

/// The inputs of an operator whose weights are these whole numbers times `scale`, in the type of `data`.
std::vector<Tensor> with_weights(const Builder& builder, Tensor data, const Shape& shape, std::int64_t channels,
                                 const std::vector<float>& numbers, float scale) {
  const Array whole = Array::from_floats(DType::Int8, shape, numbers);
  const Quantization step = Quantization::per_tensor(scale, 0);
  const Tensor weights =
      data.type().is_quantized() ? builder.constant(whole, step) : builder.constant(dequantize(whole, step));
  return {data, weights, lowering::zero_bias(builder, data, weights, channels)};
}

bool has_layer_type(Tensor tensor) {
  return (tensor.dtype() == DType::Float32 || tensor.dtype() == DType::Int8) && tensor.shape().element_count() > 0;
}

// An average over the whole image is a MEAN; any other is a depthwise convolution with equal weights.
Outcome lower_average_pool(Op pool, Rewriter& rewriter) {
  const Tensor image = pool.input(0);
  const Shape& shape = image.shape();
  if (!has_layer_type(image) || !shape.without(0).is_static()) return no_match();
  const auto [height, width] = *window_of(pool);
  const Activation activation = pool.get(attr::activation);
  const TensorType result = pool.output().type();

  const bool single = result.shape[1] == 1 && result.shape[2] == 1;
  const auto covers = [](const Window& window, std::int64_t size) {
    return window.size - window.pad_before(size) >= size;
  };
  if (single && covers(height, shape[1]) && covers(width, shape[2])) {
    const Tensor mean =
        rewriter.op(OpCode::Mean, {image, rewriter.ints({1, 2})}, Attributes().set(attr::keep_dims, true), result);
    const auto clamp = as_operator(activation);
    return rewriter.replace(pool, clamp ? rewriter.op(*clamp, {mean}) : mean);
  }
  if (height.pad_after(shape[1]) > 0 || width.pad_after(shape[2]) > 0) return decline("its window is padded");

  const Shape filter{1, height.size, width.size, shape[3]};
  const std::vector<Tensor> inputs =
      with_weights(rewriter, image, filter, shape[3], std::vector<float>(filter.element_count(), 1),
                   1 / static_cast<float>(height.size * width.size));
  const Attributes attributes = activated(activation)
                                    .set(attr::padding, Padding::Valid)
                                    .set(attr::stride_h, static_cast<int>(height.stride))
                                    .set(attr::stride_w, static_cast<int>(width.stride))
                                    .set(attr::depth_multiplier, 1);
  return rewriter.replace(pool, rewriter.op(OpCode::DepthwiseConv2D, inputs, attributes, result));
}

// Only a convolution has an activation, a scale for each channel and several rows, and only it can saturate.
Outcome dense_to_convolution(Op dense, Rewriter& rewriter) {
  const Tensor data = dense.input(0);
  const Tensor weights = dense.input(1);
  const TensorType result = dense.output().type();
  if (!has_layer_type(data) || !weights.is_constant() || !dense.get(attr::weights_format).empty()) return no_match();
  if (!has_layer_type(dense.output())) return no_match();
  const std::int64_t units = weights.shape()[0];
  const std::int64_t depth = weights.shape()[1];
  const bool needed =
      result.is_quantized() || dense.get(attr::activation) != Activation::None || result.shape.element_count() != units;
  if (!needed) return no_match();
  if (weights.dtype() != data.dtype() || result.dtype != data.dtype()) return decline("its operands differ in type");
  if (!result.shape.without(0).is_static()) return decline("its number of rows is dynamic");

  const Dim batch{result.shape.dim(0).dynamic ? result.shape[0] : 1, result.shape.dim(0).dynamic};
  const Shape rows{batch, 1, result.shape.element_count() / units / batch.size, depth};
  const Tensor bias = dense.input(2) ? dense.input(2) : lowering::zero_bias(rewriter, data, weights, units);
  const Tensor product =
      rewriter.op(OpCode::Conv2D, {rewriter.reshape(data, rows), rewriter.reshape(weights, {units, 1, 1, depth}), bias},
                  activated(dense.get(attr::activation)).set(attr::padding, Padding::Valid),
                  result.with_shape(rows.with(3, units)));
  return rewriter.replace(dense, rewriter.reshape(product, result.shape));
}

struct Clamp {
  float low;
  float high;
};

std::optional<Clamp> clamp_of(Op op) {
  if (op.is(OpCode::Relu0To1)) return Clamp{0, 1};
  const auto activation = has_trait(op, Trait::FusesActivation) ? op.get(attr::activation) : as_activation(op.code());
  if (activation == Activation::Relu6) return Clamp{0, 6};
  if (activation == Activation::ReluN1To1) return Clamp{-1, 1};
  return std::nullopt;
}

// clamp(x, low, high) = high - relu(high - low - relu(x - low)). Each step works in place.
Outcome clamp_with_relu(Op op, Rewriter& rewriter) {
  const auto clamp = clamp_of(op);
  if (!clamp || op.output().dtype() != DType::Float32) return no_match();
  const bool fp8 = rewriter.context().get(type_option()).value_or("").starts_with("fp8");
  if (fp8 && clamp->high == 6) return decline("fp8 builds have RELU6");

  Tensor x = op.input(0);
  const bool fused = has_trait(op, Trait::FusesActivation);
  if (fused) {
    const Activation floor = clamp->low == 0 ? Activation::Relu : Activation::None;
    x = rewriter.copy(op, op.inputs(), Attributes(op.attributes()).set(attr::activation, floor)).output();
  }
  if (!fused || clamp->low != 0)
    x = rewriter.op(OpCode::Sub, {x, rewriter.scalar(clamp->low)}, activated(Activation::Relu));
  const Tensor headroom =
      rewriter.op(OpCode::Sub, {rewriter.scalar(clamp->high - clamp->low), x}, activated(Activation::Relu));
  return rewriter.replace(op, rewriter.op(OpCode::Sub, {rewriter.scalar(clamp->high), headroom}));
}

// logistic(x) = softmax([x, 0])[0]
Outcome logistic_to_softmax(Op logistic, Rewriter& rewriter) {
  const Tensor x = logistic.input(0);
  if (!has_layer_type(x)) return no_match();
  if (x.shape().element_count() != 1) return decline("the runtime's softmax takes a single row");
  const TensorType result = logistic.output().type();
  const Dim batch{1, !x.shape().is_static()};

  const Tensor logits = rewriter.op(OpCode::FullyConnected, with_weights(rewriter, x, {2, 1}, 2, {1, 0}, 1), {},
                                    x.type().with_shape({batch, 2}));
  const Tensor both = rewriter.op(OpCode::Softmax, {logits}, {}, result.with_shape({batch, 2}));
  const Tensor first = rewriter.op(OpCode::FullyConnected, with_weights(rewriter, both, {1, 2}, 1, {1, 0}, 1), {},
                                   result.with_shape({batch, 1}));
  return rewriter.replace(logistic, rewriter.reshape(first, result.shape));
}

}  // namespace

std::vector<Rewrite> lowering_rewrites() {
  return {
      {"lower-average-pool",
       "An average pool becomes a MEAN or a depthwise convolution",
       {OpCode::AveragePool2D},
       lower_average_pool},
      {"dense-to-convolution",
       "A fully connected layer becomes a 1x1 convolution, which has an activation and saturates",
       {OpCode::FullyConnected},
       dense_to_convolution},
      {"clamp-with-relu", "A float RELU6 or other clamp is built from RELUs", {}, clamp_with_relu},
      {"logistic-to-softmax",
       "The LOGISTIC of one number becomes a SOFTMAX of two",
       {OpCode::Logistic},
       logistic_to_softmax},
  };
}

}  // namespace tflpipe::tinymaix
