#pragma once

#include "file.h"
#include "interface.h"
#include "tflpipe/pass.h"

namespace tflpipe::onnx {

/// Has verification run the file's bytes against the context's model. `main` tells only where to look for each tensor.
void check_onnx(PassContext& context, const OnnxFile& file, const MainGraph& main, const ConversionOptions& options);

}  // namespace tflpipe::onnx
