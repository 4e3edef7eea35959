#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tflpipe::data {

/// In a folder that holds several, the first is the samples.
enum class Form : std::uint8_t { Pictures, Sound, Arrays, Raw, Table };

/// As messages name it, such as `CSV tables`.
std::string_view to_string(Form form);

/// The files that hold the samples at a path.
struct DataFiles {
  /// Of a folder, those in and below it, through links, without hidden files and those that hold no samples. Throws
  /// UsageError if there are none, or a file holds samples that cannot be read with the others.
  explicit DataFiles(std::string where);

  std::string path;
  bool is_folder = false;
  Form form = Form::Arrays;
  /// In the order of their paths, with 2 before 10.
  std::vector<std::string> files;

  /// The names on the way from the folder to one of its files, with the file's own.
  std::vector<std::string> steps_to(const std::string& file) const;
};

/// The format of a picture that can be read, by how its file starts; empty for any other file.
std::string_view picture_format(std::string_view file);

}  // namespace tflpipe::data
