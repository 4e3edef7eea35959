#pragma once

#include <string>

namespace tflpipe::files {

/// The name of a model's products: `x` for x.tflite, x.zip, x.tar.gz and x.tflite.zip, in either case.
std::string stem_of(const std::string& model_path);

}  // namespace tflpipe::files
