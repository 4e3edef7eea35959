#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "support/yaml/node.h"

namespace tflpipe::yaml {

inline constexpr std::size_t max_bytes = std::size_t{1} << 20;
inline constexpr std::size_t max_depth = 64;
/// How many values, and bytes of their text, the anchors and aliases of one document may copy.
inline constexpr std::size_t max_copied = 250'000;

/// Reads one document; an empty one is null. `source` names the text in messages. Throws UsageError for bad syntax,
/// a repeated key, a second document, a tag other than `!!str`, and input past the limits above.
Node parse(std::string_view text, const std::string& source);
/// The same for a file. One that cannot be read is a UsageError too.
Node parse_file(const std::string& path);

}  // namespace tflpipe::yaml
