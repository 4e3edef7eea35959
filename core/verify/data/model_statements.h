#pragma once

// What TFLITE_METADATA says of a model's data, besides its scaling. Damaged metadata says nothing.

#include <optional>
#include <string>

#include "tflpipe/graph.h"

namespace tflpipe::data {

/// 0 if none is stated.
int stated_sample_rate(Tensor input);

/// The attached file that names the output's classes, one a line.
std::optional<std::string> attached_class_list(Tensor output);

}  // namespace tflpipe::data
