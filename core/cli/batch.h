#pragma once

#include <string>
#include <vector>

namespace tflpipe::cli {

/// One model of a run, and where its products go.
struct Job {
  std::string input;
  std::string model;
  /// The model's path without its extension; other products add their suffixes to it.
  std::string base;
  std::string stem;
  /// The stem with its sub-folders, which no other job has.
  std::string name;
};

/// Expands folders, and gives each model its place under `output`.
/// Throws UsageError if two would write one file, or one would overwrite an input that `output` does not name.
std::vector<Job> plan_jobs(const std::vector<std::string>& inputs, const std::string& output);

}  // namespace tflpipe::cli
