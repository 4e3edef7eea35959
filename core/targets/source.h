#pragma once

// What exporters and lowerings ask of the graph that they translate.

#include <cstdint>
#include <string_view>
#include <vector>

#include "tflpipe/pass.h"

namespace tflpipe::lowering {

/// Throws ModelError: "TARGET cannot run CONV_2D 'name': LIMIT".
[[noreturn]] void refuse(std::string_view target, Op op, std::string_view limit);

/// The constant whose real values `tensor` holds, behind any DEQUANTIZE and DENSIFY; null if there is none.
Tensor constant_behind(Tensor tensor);

/// Input `index` as the operator's kernel reads it. That is a new constant for dynamic-range weights that have a zero
/// point or are labelled uint8, as early converters did: the kernels take all as symmetric and signed.
Tensor kernel_weights(Op op, int index);

/// A bias of zeros for a layer on this data and these weights. `integer_type` counts only if the data is quantised.
Tensor zero_bias(const Builder& builder, Tensor data, Tensor weights, std::int64_t channels,
                 DType integer_type = DType::Int32, const std::string& name = {});

/// The same sizes, each of them dynamic.
Shape all_dynamic(const Shape& shape);

/// Whether the operator's inputs fit it, and its results are stored as they follow from those.
bool is_well_formed(Op op);

/// A copy of the model in which each operator has its `kernel_weights`. An exported file holds one graph, so this also
/// warns of the signatures that are left out.
Model model_to_export(PassContext& context);

}  // namespace tflpipe::lowering
