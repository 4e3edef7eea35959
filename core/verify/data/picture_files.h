#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tflpipe::data {

/// The format of a picture that can be read, by how its file starts; empty for any other file.
std::string_view picture_format(std::string_view file);

/// The pictures in and below a folder, in the order of their paths. Follows links, and leaves out hidden files and
/// those that hold no samples. Throws UsageError if there are none, or a file holds samples that cannot be read.
std::vector<std::string> list_pictures(const std::string& folder);

}  // namespace tflpipe::data
