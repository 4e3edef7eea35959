#pragma once

#include <string_view>
#include <vector>

#include "tflpipe/model.h"

namespace tflpipe::text {

struct ParsedText {
  Model model;
  /// The constants that were written without values. The handles follow `model` when it is moved.
  std::vector<Tensor> seeded;
};

/// As `parse_text`, for text that starts at line `first_line` of a file. Errors start with `FILE:LINE:COLUMN:`.
ParsedText parse(std::string_view text, std::string_view file_name, int first_line = 1);

}  // namespace tflpipe::text
