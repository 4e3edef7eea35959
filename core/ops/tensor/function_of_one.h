#pragma once

// An elementwise function of one value, from its form for floats.

#include <Eigen/Core>
#include <algorithm>

#include "ops/tensor/operands.h"

namespace tflpipe::tensor_ops {

/// A function on single floats, and a kernel that applies it to a tensor.
struct RealForm {
  std::function<float(float)> function;
  Kernel kernel;
};

template <class Function>
RealForm each(Function function) {
  return {function, [function](Inputs in, Outputs out) {
            std::ranges::transform(in[0].view<float>(), out[0].mutable_view<float>().begin(), function);
          }};
}

/// Every element goes through Eigen's vector code, so that its result does not depend on where it lies. The size
/// need only be a multiple of every vector's.
using Block = Eigen::Array<float, 256, 1>;

RealForm in_blocks(float (*function)(float), Block (*on_block)(const Block&));

/// It is quantised through a table of the real function, unless quantized_functions.cpp knows other arithmetic for it.
Implementation function_of_one(const RealForm& form);
Implementation function_of_one(const std::function<RealForm(Op)>& form_for_options);

}  // namespace tflpipe::tensor_ops
