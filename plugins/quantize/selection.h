#pragma once

#include "plan.h"
#include "settings.h"
#include "tflpipe/pass.h"

namespace tflpipe::quantizer {

/// The operators that `include` and `exclude` leave out. An entry is a type, such as `CONV_2D`, or a shell pattern for
/// the name of a result. Throws UsageError for one that is no type and matches no name.
OpSet excluded_ops(const PassContext& context, const Settings& settings);

}  // namespace tflpipe::quantizer
