#pragma once

#include <string>

#include "support/yaml/node.h"

namespace tflpipe {

/// The value of `--set NAME=VALUE`. Only the option that it ends up in knows whether it is YAML or a path or name that
/// looks like it, so the node has both readings. Throws UsageError if it is empty.
yaml::Node setting_value(const std::string& name, const std::string& text);

}  // namespace tflpipe
