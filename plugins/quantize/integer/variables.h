#pragma once

#include <string>
#include <vector>

#include "plan.h"

namespace tflpipe::quantizer {

/// The reads and assignments, in all graphs, of one float resource variable. They must agree on its type and scale.
using VariableOps = std::vector<Op>;

/// None at all if some handle is passed on, since its accesses cannot then be told apart.
std::vector<VariableOps> float_variables(const Model& model);

/// The tensor that a READ_VARIABLE gives or an ASSIGN_VARIABLE takes; null for any other operator.
Tensor variable_value(Op op);

}  // namespace tflpipe::quantizer
