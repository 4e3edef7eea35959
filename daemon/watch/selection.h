#pragma once

// Which files of a watched folder are models. Each reason is empty for what is taken, and otherwise worded for the log.

#include <string>
#include <string_view>

#include "config.h"

namespace tflpipe::daemon {

/// By the name alone.
std::string_view reason_to_skip_file(const WatchSettings& settings, const std::string& path);
std::string_view reason_to_skip_folder(const WatchSettings& settings, const std::string& folder);
/// For what has a model's name but is no regular file, too.
std::string_view reason_to_skip_entry(const WatchSettings& settings, const std::string& path);

/// Whether one of the folders between the watched one and this file is some daemon's output.
bool is_product_of_a_daemon(const WatchSettings& settings, const std::string& path);

}  // namespace tflpipe::daemon
