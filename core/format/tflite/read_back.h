#pragma once

#include "tflpipe/model.h"

namespace tflpipe::tflite {

/// Reads `file` and throws CheckError, with the first difference, unless it equals the model that it was written from.
void check_read_back(const Model& model, const Bytes& file);

}  // namespace tflpipe::tflite
