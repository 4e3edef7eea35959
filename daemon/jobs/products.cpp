#include "jobs/products.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "files/digest.h"
#include "files/staged_file.h"
#include "files/stem.h"
#include "jobs/job.h"

namespace tflpipe::daemon {

std::string destination_of(const std::string& input, const WatchSettings& settings) {
  const std::string folder = input.substr(0, input.size() - file_name(input).size());
  return settings.output + folder.substr(settings.folder.size()) + files::stem_of(input);
}

std::string stamp_products(const std::string& destination, const std::vector<std::string>& suffixes) {
  std::string text;
  for (const std::string& suffix : suffixes) {
    const FileStamp stamp = stamp_of(destination + suffix).value_or(FileStamp());
    text += fmt::format("{} {}\n", stamp.size, stamp.modified_ns);
  }
  return files::digest(text);
}

bool can_write(const std::string& destination, std::int64_t size) {
  constexpr std::int64_t largest_trial = 1 << 20;
  try {
    const files::StagedFile model(destination + std::string(model_suffix),
                                  std::string(std::min(size, largest_trial), ' '));
    const files::StagedFile report(destination + std::string(report_suffix), std::string_view(" "));
    return true;
  } catch (const files::FileError&) {
    return false;
  }
}

void remove_leftovers(const std::string& destination, const std::vector<std::string>& running) {
  const std::string folder = parent_folder(destination);
  const auto is_leftover = [&](const std::string& path) {
    const std::string intended =
        fmt::format("{}/{}", parent_folder(path), files::StagedFile::intended_name(file_name(path)));
    const auto owns = [&](const std::string& owner) { return intended.starts_with(owner + '.'); };
    const auto owns_instead = [&](const std::string& other) {
      return other.size() > destination.size() && owns(other);
    };
    return !intended.ends_with('/') && owns(destination) && std::ranges::none_of(running, owns_instead);
  };
  const auto holds_products = [&](const std::string& path) {
    return path == folder || path.starts_with(destination + '.');
  };
  for (const FileTree::File& file : list_files(folder, holds_products, is_leftover).files) ::unlink(file.path.c_str());
}

}  // namespace tflpipe::daemon
