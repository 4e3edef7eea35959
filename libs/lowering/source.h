#pragma once

// What exporters ask of the graph that they translate.

#include <string_view>
#include <vector>

#include "tflpipe/pass.h"

namespace tflpipe::lowering {

/// Throws ModelError: "TARGET cannot run CONV_2D 'name': LIMIT".
[[noreturn]] void refuse(std::string_view target, Op op, std::string_view limit);

/// The constant whose real values `tensor` holds, behind any DEQUANTIZE and DENSIFY; null if there is none.
Tensor constant_behind(Tensor tensor);

/// Throws ModelError if an input has a dynamic dimension besides its batch, which counts as its present size.
void require_fixed_sizes(Graph graph, std::string_view target);

/// For a runtime with fixed shapes: the operators that compute the outputs' values, in order. Those that only work
/// out a shape or unpack a constant are left out. An operator with effects is refused.
std::vector<Op> fixed_shape_operators(Graph graph, std::string_view target);

/// An exported file holds one graph, so this names the signatures that it leaves out.
void warn_of_other_signatures(PassContext& context);

}  // namespace tflpipe::lowering
