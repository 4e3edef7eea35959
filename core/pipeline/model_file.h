#pragma once

#include <string>

#include "tflpipe/bytes.h"

namespace tflpipe {

/// The `.tflite` bytes that a path stands for: the file itself, the one model in an archive, or a `.tfltext` file
/// written out. Throws UsageError if the file cannot be read, and ModelError if it is an archive with no single model.
Bytes read_model_file(const std::string& path);

}  // namespace tflpipe
