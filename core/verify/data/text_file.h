#pragma once

#include <string>
#include <string_view>

namespace tflpipe::data {

/// As UTF-8, with no byte order mark and with `\n` between lines. UTF-16 must start with its mark.
std::string plain_text(std::string_view bytes);

/// The same of a user's file. Throws UsageError.
std::string read_text_file(const std::string& path);

}  // namespace tflpipe::data
