#pragma once

#include <string>

namespace tflpipe::cli {

/// Commands, pipelines and passes are easily taken for one another. These throw a UsageError that shows how `word` is
/// used, if it is the name of a shipped pipeline, or of a shipped pass and of no pipeline or file.
void refuse_if_pipeline(const std::string& word);
void refuse_if_pass(const std::string& word);

}  // namespace tflpipe::cli
