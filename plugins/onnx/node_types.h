#pragma once

// The element types of ONNX's operators, as far as ONNX Runtime has kernels for them.

#include <optional>
#include <string_view>
#include <vector>

#include "tflpipe/type.h"

namespace tflpipe::onnx {

struct NodeTypes {
  /// The inputs that must be of one type.
  std::vector<int> operands{0};
  /// The operands' types that have a kernel, narrowest first. Empty if all have one.
  std::vector<DType> kernels{};
  /// Whether integers may go through a kernel for floats.
  bool takes_integers = true;
  /// Whether its results may lie between whole operands.
  bool interpolates = false;
  /// The type of the last result, unless that is the operands' like any other's.
  std::optional<DType> last_result{};

  static NodeTypes of(std::string_view node_type, int input_count);

  /// The type in which to compute on operands of `dtype`: the first with a kernel that holds all of its values.
  DType kernel_for(DType dtype) const;
};

}  // namespace tflpipe::onnx
