#pragma once

// The roles of an operator's inputs, as a profile's `types` name them.

#include <optional>

#include "tflpipe/graph.h"

namespace tflpipe::targets {

/// The input whose type chooses the kernel; the first result if there is no input. May be null.
Tensor activations_of(Op op);
/// The weights of a convolution, dense, matrix-product or recurrent operator; else null.
Tensor weights_of(Op op);
/// A 2-D convolution, depthwise or not, that slides over its input.
bool is_convolution(Op op);
/// A transposed convolution, which takes the size of its result before its data.
bool is_transposed(Op op);
/// It pads its data with one value, rather than with copies of its elements.
bool pads_with_value(Op op);
/// It cuts its data along one axis into results of the same rank.
bool splits(Op op);
/// A conversion, a cast, a call or a custom operator: the type of its result says nothing of its operands'.
bool has_free_types(Op op);
/// Float activations with integer weights, for which the kernel rounds the activations as it goes.
bool is_hybrid(Op op);
/// Constant weights that may be regrouped. That would change how a hybrid kernel rounds its activations.
bool has_plain_weights(Op op);
/// Quantised arithmetic with a result of another type than its activations, such as int8 to int16. Few kernels do that.
bool has_unusual_result(Op op);
/// The scale that the kernels give a quantised result, if they fix it.
std::optional<Quantization> required_output_quantization(Op op);
/// Converters round such scales, and most kernels allow for it.
bool is_nearly(const Quantization& own, const Quantization& required);
/// 1 for anything but a grouped CONV_2D.
std::int64_t group_count(Op op);
/// What the shapes of a DEPTHWISE_CONV_2D give, which LiteRT goes by whatever the option says.
std::optional<int> depth_multiplier(Op op);
/// The positions of the int64 inputs that are no data, but indices, axes or amounts.
std::vector<int> int64_index_inputs(Op op);
/// The inputs that are present, then the results.
std::vector<Tensor> tensors_of(Op op);
/// Which of its producer's results it is.
int output_index(Tensor result);

}  // namespace tflpipe::targets
