#pragma once

// The output of TinyMaix's own converter, tflite2tmdl.py, to the byte and with its faults.

#include <cstdint>
#include <string>
#include <vector>

#include "network.h"
#include "tmdl.h"

namespace tflpipe::tinymaix {

struct CompatibleNetwork {
  Network network;
  /// The part of the buffer that layers take turns in. The rest keeps one operand for an ADD.
  std::int64_t ping_pong_bytes = 0;
  /// Each way in which the file is wrong.
  std::vector<std::string> faults{};
};

/// Throws ModelError where the original gives up.
CompatibleNetwork convert_like_original(Graph graph, const Format& format);

std::string original_c_header(const CompatibleNetwork& converted, const Tmdl& file);

}  // namespace tflpipe::tinymaix
