#pragma once

// The steps of one attempt at a job: prepare, launch `tflpipe run`, conclude. The first and last read files, and
// use nothing but their arguments, so they can run in the background.

#include "jobs/job.h"
#include "watch/recipe.h"

namespace tflpipe::daemon {

/// What an attempt was asked to do. Its result only counts if the input and the recipe were these throughout.
struct Task {
  SharedSettings settings;
  std::shared_ptr<const Recipe> recipe;
  std::string input;
  std::string destination;
  FileStamp stamp;
  /// The digest of the input; empty until it is known.
  std::string content;
  /// Whether to see that the output can be written before any work is spent.
  bool tries_output_first;
};

struct Preparation {
  enum class Finding : std::uint8_t { Ready, InputChanged, RecipeChanged, StillUnwritable };
  Finding finding;
  /// Empty if the input cannot be read, which `tflpipe run` will then explain.
  std::string content{};
};

Preparation prepare(const Task& task);
Launch launch_of(const Task& task);
/// The verdict is None if the input or the recipe changed under the attempt. Writes a report if the child left none.
Result conclude(const Task& task, const Exit& exit);

/// The digest of a file, or nothing if it cannot be read.
std::string content_of(const std::string& path);
/// The settings that may decide whether a job faults.
std::string conditions_of(const WatchSettings& settings);

}  // namespace tflpipe::daemon
