#pragma once

// The roles of an operator's inputs, as a profile's `types` name them.

#include <optional>

#include "tflpipe/graph.h"

namespace tflpipe::targets {

/// The input whose type chooses the kernel; the first result if there is no input. May be null.
Tensor activations_of(Op op);
/// The weights of a convolution, dense, matrix-product or recurrent operator; else null.
Tensor weights_of(Op op);
/// Float activations with integer weights, for which the kernel rounds the activations as it goes.
bool is_hybrid(Op op);
/// 1 for anything but a grouped CONV_2D.
std::int64_t group_count(Op op);
/// What the shapes of a DEPTHWISE_CONV_2D give, which LiteRT goes by whatever the option says.
std::optional<int> depth_multiplier(Op op);
/// The positions of the int64 inputs that are no data, but indices, axes or amounts.
std::vector<int> int64_index_inputs(Op op);
/// The inputs that are present, then the results.
std::vector<Tensor> tensors_of(Op op);

}  // namespace tflpipe::targets
