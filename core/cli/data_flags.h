#pragma once

// The flags with which `diff` and `eval` are told how the app prepares its data.

#include <optional>

#include "cli/command.h"
#include "tflpipe/samples.h"

namespace tflpipe::cli {

commands::Parameter mean_parameter();
commands::Parameter std_parameter();
commands::Parameter prepare_parameter();

/// Nothing if none of them is given. Throws UsageError, also if there is no `--input` for them.
std::optional<PictureScaling> preparation_of(const Arguments& arguments);

}  // namespace tflpipe::cli
