#pragma once

#include <string>
#include <vector>

#include "config.h"

namespace tflpipe::daemon {

/// Where a model's products go, without their suffixes. Sub-folders are kept.
std::string destination_of(const std::string& input, const WatchSettings& settings);

/// A text that changes if one of the products is removed or rewritten.
std::string stamp_products(const std::string& destination, const std::vector<std::string>& suffixes);

/// Whether a trial write of a report, and of a model of up to this size, succeeds. It leaves nothing behind.
bool can_write(const std::string& destination, std::int64_t size);

}  // namespace tflpipe::daemon
