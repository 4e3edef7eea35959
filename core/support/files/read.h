#pragma once

#include <cstddef>
#include <limits>
#include <string>

#include "support/files/descriptor.h"
#include "tflpipe/bytes.h"

namespace tflpipe::files {

/// The whole of a regular file, aligned to 64 bytes. Throws FileError, also for a file of more than `limit` bytes
/// and for one whose size changes meanwhile.
Bytes read_file(const std::string& path, std::size_t limit = std::numeric_limits<std::size_t>::max());

}  // namespace tflpipe::files
