#pragma once

#include "tflpipe/model.h"

namespace tflpipe {

bool has_dynamic_sizes(const Model& model);

/// For counting work and memory. A converter stores 1 for each dynamic size, also where that is a batch times a width.
/// This gives such sizes what they are in a call with inputs of the stored sizes. They stay dynamic.
Model at_call_sizes(Model model);

}  // namespace tflpipe
