#pragma once

#include <filesystem>

namespace tflpipe::files {

/// The folder that holds `path`; "." for a bare name.
std::filesystem::path folder_of(const std::filesystem::path& path);
/// Makes a folder and any missing ones above it, so that they last a power cut. Throws FileError.
void make_folder(const std::filesystem::path& folder);
/// Has the folder's names reach the disk. Throws FileError.
void sync_folder(const std::filesystem::path& folder);

}  // namespace tflpipe::files
