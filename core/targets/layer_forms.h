#pragma once

// The features (features.h) that runtimes lack whose kernels know only the commonest form of each layer.

#include <optional>
#include <string>

#include "tflpipe/graph.h"

namespace tflpipe::targets::forms {

std::optional<std::string> relu6(Op op);
std::optional<std::string> relu_n1_to_1(Op op);
std::optional<std::string> many_rows(Op op);
std::optional<std::string> padded_window(Op op);
std::optional<std::string> skipping_window(Op op);
std::optional<std::string> dilated_strides(Op op);
std::optional<std::string> partial_mean(Op op);
std::optional<std::string> padded_channels(Op op);
std::optional<std::string> computed_operands(Op op);
std::optional<std::string> uneven_operands(Op op);
std::optional<std::string> uneven_slopes(Op op);

}  // namespace tflpipe::targets::forms
