#pragma once

#include <string_view>

#include "tflpipe/plugin.h"

namespace tflpipe::targets {

/// Adds the product `<stem>.h`. Its folder goes on the include path, where it would hide a header of the same name from
/// the whole firmware, so it is `<stem>_model.h` where the C library or the compiler has that name.
void add_header(PassContext& context, std::string_view text);

}  // namespace tflpipe::targets
