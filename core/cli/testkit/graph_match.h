#pragma once

#include <optional>
#include <span>
#include <string>

#include "tflpipe/model.h"

namespace tflpipe::testkit {

/// The first difference in structure between two models, whatever their names and order of operators.
/// The `wildcards` among the expected constants match any values.
std::optional<std::string> first_difference(const Model& expected, std::span<const Tensor> wildcards,
                                            const Model& actual);

}  // namespace tflpipe::testkit
