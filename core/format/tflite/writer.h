#pragma once

#include "tflpipe/model.h"

namespace tflpipe::tflite {

/// The model's file without the contents of its constants. It serves only to be compared with another.
Bytes write_outline(const Model& model);

}  // namespace tflpipe::tflite
