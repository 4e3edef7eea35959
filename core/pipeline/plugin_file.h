#pragma once

#include <string>

#include "tflpipe/plugin.h"

namespace tflpipe {

/// Loads a plugin for good, with all symbols bound. Throws UsageError unless it suits this host.
const PluginInfo& open_plugin(const std::string& file);

}  // namespace tflpipe
