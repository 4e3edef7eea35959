#include "cli/dump.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/signals.h"
#include "support/files/folder.h"
#include "support/files/name_lock.h"
#include "tflpipe/format.h"

namespace tflpipe::cli {

namespace fs = std::filesystem;

void Dump::remove_earlier_steps(const std::vector<std::string>& passes) const {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(files::folder_of(base_), ignored)) {
    const fs::path with_pass = entry.path().stem();
    const fs::path with_step = with_pass.stem();
    const std::string step = with_step.extension();
    const bool is_step = entry.path().extension() == ".tfltext" && with_step.stem() == fs::path(base_).filename() &&
                         step.size() > 2 && step.find_first_not_of("0123456789", 1) == std::string::npos &&
                         std::ranges::count(passes, with_pass.extension().string().substr(1)) > 0;
    if (is_step && !inputs_.contains(entry.path())) fs::remove(entry.path(), ignored);
  }
}

void Dump::operator()(int step, std::string_view pass, const Model& model) const {
  const std::string path = fmt::format("{}.{:02}.{}.tfltext", base_, step, pass);
  inputs_.refuse_to_overwrite(path);
  const std::string text = to_text(model);
  const Publishing publishing;
  files::replace_file(path, std::as_bytes(std::span(text)));
}

}  // namespace tflpipe::cli
