#include "cli/input_files.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <optional>

#include "tflpipe/error.h"

namespace tflpipe::cli {
namespace {

std::optional<std::pair<dev_t, ino_t>> identity_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

}  // namespace

void InputFiles::add(const std::string& path) {
  if (const auto identity = identity_of(path)) paths_.emplace(*identity, path);
}

bool InputFiles::contains(const std::string& path) const {
  const auto identity = identity_of(path);
  return identity && paths_.contains(*identity);
}

void InputFiles::refuse_to_overwrite(const std::string& path) const {
  const auto identity = identity_of(path);
  const auto input = identity ? paths_.find(*identity) : paths_.end();
  if (input == paths_.end()) return;
  const std::string alias = input->second == path ? "" : fmt::format(", which is the same file as {}", path);
  throw UsageError(printable(
      fmt::format("the result would overwrite the input {}{}; write it somewhere else", input->second, alias)));
}

}  // namespace tflpipe::cli
