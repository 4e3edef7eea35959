#include "cli/advice.h"

#include <fmt/core.h>

#include <filesystem>

#include "pipeline/resolve.h"

namespace tflpipe::cli {

void refuse_if_pipeline(const std::string& word) {
  if (!shipped_pipelines().contains(word)) return;
  throw UsageError(
      fmt::format("{0} is a pipeline: `tflpipe run {0} MODEL` runs it, and `tflpipe pipelines {0}` shows it", word));
}

void refuse_if_pass(const std::string& word) {
  std::error_code ignored;
  if (shipped_pipelines().contains(word) || std::filesystem::exists(word, ignored)) return;
  if (PassLibrary({}).find(word) == nullptr) return;
  throw UsageError(
      fmt::format("{0} is a pass: `tflpipe run --pass {0} MODEL` runs it, and `tflpipe passes {0}` shows it", word));
}

}  // namespace tflpipe::cli
