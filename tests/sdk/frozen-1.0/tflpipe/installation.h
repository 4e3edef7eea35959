#pragma once

#include <string>
#include <string_view>

#include "tflpipe/export.h"

namespace tflpipe {

/// The release, such as "1.0.0".
TFLPIPE_API std::string_view version();
/// The folder `share/tflpipe` of this installation, which holds the shipped pipelines, targets and templates.
TFLPIPE_API std::string data_folder();

}  // namespace tflpipe
