#pragma once

#include <string>

#include "tflpipe/installation.h"

namespace tflpipe {

/// The folder that holds `bin`, `lib` and `share`, in a build tree or wherever the project was installed.
std::string installation_prefix();

}  // namespace tflpipe
