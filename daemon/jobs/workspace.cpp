#include "jobs/workspace.h"

#include <fmt/core.h>

#include <filesystem>
#include <random>

#include "support/files/digest.h"

namespace tflpipe::daemon {
namespace {

namespace fs = std::filesystem;

// Daemons with different ledgers may share an output.
std::string prefix_of(const WatchSettings& settings) {
  return fmt::format("{}/job-{:.8}-", private_folder_of(settings.output), files::digest(settings.state));
}

}  // namespace

std::string new_workspace(const WatchSettings& settings) {
  std::random_device random;
  return fmt::format("{}{:08x}{:08x}", prefix_of(settings), random(), random());
}

void remove_workspace(const std::string& workspace) {
  std::error_code left_for_the_next_start;
  fs::remove_all(workspace, left_for_the_next_start);
}

void tidy_output(const WatchSettings& settings, const std::set<std::string>& in_use) {
  const std::string folder = private_folder_of(settings.output);
  const std::string prefix = prefix_of(settings);
  std::error_code error;
  fs::create_directory(folder, error);
  for (fs::directory_iterator entry(folder, error); entry != end(entry); entry.increment(error)) {
    const std::string& path = entry->path().native();
    if (path.starts_with(prefix) && !in_use.contains(path)) remove_workspace(path);
  }
}

}  // namespace tflpipe::daemon
