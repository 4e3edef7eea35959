#pragma once

#include "places.h"

namespace tflpipe::c {

/// A node that makes its output line by line, each from a whole image of `input`, so that the larger of the two need
/// never be whole. In the C of `line_statement`, `image` points to that image, and `line` to line `y` of the output.
Node image_lines_node(Op op, Tensor input, const std::function<std::string(Places&)>& line_statement);

}  // namespace tflpipe::c
