#include "jobs/products.h"

#include <fmt/core.h>

#include <algorithm>

#include "jobs/job.h"
#include "support/files/digest.h"
#include "support/files/staged_file.h"
#include "support/files/stem.h"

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

}  // namespace tflpipe::daemon
