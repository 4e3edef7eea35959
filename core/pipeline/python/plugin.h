#pragma once

#include <string>
#include <vector>

#include "tflpipe/plugin.h"

namespace tflpipe::python {

/// Whether a plugin is Python's, by its name.
bool is_plugin(const std::string& file);

/// Runs the file in a Python process of its own, which lives as long as its passes do, and adds those. Returns the
/// files in and below its folder that it imports. Throws UsageError if the file cannot be loaded.
std::vector<std::string> load_plugin(const std::string& file, Registry& registry);

}  // namespace tflpipe::python
