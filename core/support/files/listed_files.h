#pragma once

// A run's report is the only record of which files beside it are tflpipe's, and which are the user's.

#include <map>
#include <string>

namespace tflpipe::files {

/// The hash that each file was written with, by the suffix that its path adds to the base of its set.
using Hashes = std::map<std::string, std::string>;

/// The files at `base` that are still there of those that the report lists under `hashes` and `kept`.
/// None if `report_path` is no report.
Hashes listed_files(const std::string& base, const std::string& report_path);

/// Whether the file can be read and has that hash, so that nobody has changed it.
bool has_hash(const std::string& path, const std::string& hash);

}  // namespace tflpipe::files
