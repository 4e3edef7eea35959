#include "watch/selection.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>

namespace tflpipe::daemon {
namespace {

namespace fs = std::filesystem;

bool matches(const std::vector<std::string>& patterns, const std::string& path, const std::string& root) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    const std::size_t start = pattern.find('/') == std::string::npos ? path.rfind('/') : root.size();
    return ::fnmatch(pattern.c_str(), path.c_str() + start + 1, FNM_CASEFOLD) == 0;
  });
}

// Hidden names are how rsync, file managers and tflpipe itself mark files that are not finished.
std::string_view reason_to_ignore(const WatchSettings& settings, const std::string& path) {
  if (file_name(path).starts_with('.')) return "its name is hidden";
  return matches(settings.exclude, path, settings.folder) ? "it matches 'exclude'" : "";
}

bool is_output(const std::string& folder) {
  std::error_code absent;
  return fs::is_directory(private_folder_of(folder), absent);
}

}  // namespace

std::string_view reason_to_skip_file(const WatchSettings& settings, const std::string& path) {
  if (const std::string_view reason = reason_to_ignore(settings, path); !reason.empty()) return reason;
  return matches(settings.include, path, settings.folder) ? "" : "it matches no pattern of 'include'";
}

std::string_view reason_to_skip_folder(const WatchSettings& settings, const std::string& folder) {
  if (folder == settings.folder) return {};
  if (is_among(settings.own_folders, folder, settings.folder)) return "this daemon writes there";
  for (const std::string& spelling : {folder, folder + '/'}) {
    if (const std::string_view reason = reason_to_ignore(settings, spelling); !reason.empty()) return reason;
  }
  return is_output(folder) ? "it is another daemon's output folder; if it no longer is, remove its .tflpipe" : "";
}

std::string_view reason_to_skip_entry(const WatchSettings& settings, const std::string& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_directory(status)) return "links to folders are not followed";
  if (const std::string_view reason = reason_to_skip_file(settings, path); !reason.empty()) return reason;
  if (fs::is_regular_file(status)) return {};
  return fs::exists(status) ? "it is not a regular file" : "it leads to nothing that can be read";
}

bool is_product_of_a_daemon(const WatchSettings& settings, const std::string& path) {
  for (std::string folder = parent_folder(path); is_inside(folder, settings.folder); folder = parent_folder(folder)) {
    if (is_output(folder)) return true;
  }
  return false;
}

}  // namespace tflpipe::daemon
