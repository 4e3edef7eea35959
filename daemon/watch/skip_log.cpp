#include "watch/skip_log.h"

#include <fmt/core.h>

#include <filesystem>

#include "watch/selection.h"

namespace tflpipe::daemon {
namespace {

bool is_there(const std::string& path) {
  std::error_code absent;
  return std::filesystem::exists(std::filesystem::symlink_status(path, absent));
}

}  // namespace

void SkipLog::note(const std::string& path) {
  if (!is_there(path)) told_.erase(path);
  else if (told_.insert(path).second) write({path, reason_to_skip_entry(*settings_, path)});
}

void SkipLog::note_all(const std::vector<Skip>& folders, const std::vector<std::string>& entries) {
  constexpr int most_by_name = 100;
  std::set<std::string> earlier = std::exchange(told_, {});
  const auto is_new = [&](const std::string& path) { return told_.insert(path).second && earlier.erase(path) == 0; };
  for (const Skip& folder : folders) {
    if (is_new(folder.path) && folder.path != private_folder_of(parent_folder(folder.path))) write(folder);
  }
  int count = 0;
  for (const std::string& path : entries) {
    if (is_new(path) && ++count <= most_by_name) write({path, reason_to_skip_entry(*settings_, path)});
  }
  if (count > most_by_name) {
    log_.write(Log::Level::Info, "skipped",
               fmt::format("skipped {} more files in {}", count - most_by_name, settings_->folder),
               {{"path", settings_->folder}, {"count", count - most_by_name}});
  }
  // These came after their folder was listed.
  for (const std::string& path : earlier) {
    if (is_there(path)) told_.insert(path);
  }
}

void SkipLog::write(const Skip& skip) const {
  if (skip.reason.empty()) return;
  log_.write(Log::Level::Info, "skipped", fmt::format("skipped {}: {}", skip.path, skip.reason),
             {{"path", skip.path}, {"reason", skip.reason}});
}

}  // namespace tflpipe::daemon
