#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "network.h"
#include "tmdl.h"

namespace tflpipe::tinymaix {

/// The size of one of the runtime's static arrays, which tm_port.h sets.
struct Limit {
  std::string_view macro;
  std::int64_t stock = 0;
  std::int64_t needed = 0;
  /// The operator that needs the most.
  Op origin{};

  bool must_be_raised() const { return needed > stock; }
};
std::vector<Limit> runtime_limits(const Network& network);

/// Whether a layer after the first reads the input. Only the first follows the caller's pointer.
bool needs_input_in_buffer(const Network& network);

/// The file as a C array, under the names that TinyMaix's examples use, with a check of each limit.
std::string c_header(const Network& network, const Tmdl& file, std::string_view stem);

}  // namespace tflpipe::tinymaix
