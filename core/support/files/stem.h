#pragma once

#include <string>
#include <string_view>

namespace tflpipe::files {

/// The name of a model's products: `x` for x.tflite, x.zip, x.tar.gz and x.tflite.zip, in either case.
std::string stem_of(const std::string& model_path);

/// Whether a file's name ends in `.tflite`, in either case.
bool has_model_extension(std::string_view name);

}  // namespace tflpipe::files
