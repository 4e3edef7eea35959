#pragma once

#include <optional>
#include <string>

#include "tflpipe/option.h"

namespace tflpipe::tinymaix {

/// Both passes take it.
inline Option<std::optional<std::string>> type_option() {
  return Option<std::optional<std::string>>("type", "The runtime's TM_MDL_TYPE; by default the model's own")
      .with_words({"int8", "fp32", "fp16", "fp8_143", "fp8_152"});
}

}  // namespace tflpipe::tinymaix
