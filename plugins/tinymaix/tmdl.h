#pragma once

#include <cstdint>
#include <string>

#include "network.h"

namespace tflpipe::tinymaix {

struct Tmdl {
  std::string bytes;
  /// What the runtime needs to hold the file's header and any one layer.
  std::int64_t layer_buffer_bytes = 0;
};

/// The `.tmdl` file. Throws ModelError for a number that does not fit its field.
Tmdl write_tmdl(const Network& network);

}  // namespace tflpipe::tinymaix
