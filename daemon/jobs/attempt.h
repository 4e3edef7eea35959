#pragma once

// The steps of one attempt at a job: prepare, launch `tflpipe run`, conclude. All but the launch read or write files,
// and use nothing but their arguments, so they can run in the background.

#include "jobs/task.h"

namespace tflpipe::daemon {

struct Preparation {
  enum class Finding : std::uint8_t {
    Ready,
    InputChanged,
    RecipeChanged,
    StillUnwritable,
    StillOpen,
    Outage,
    EndangersInput
  };
  Finding finding;
  /// Empty if the input cannot be read, which `tflpipe run` will then explain.
  std::string content{};
  /// For the last three findings.
  std::string reason{};
};

Preparation prepare(const Task& task);
/// Makes the workspace of a job that goes through a launcher. Gives a result only if that fails.
std::optional<Result> prepare_for_launcher(const Task& task);
/// Without its time limit, which begins when the job starts.
Launch launch_of(const Task& task);
/// Publishes what the job made, or else a report that says why not. The verdict is None, and nothing is published, if
/// the input or the recipe changed under the attempt.
Result conclude(const Task& task, Exit exit);

/// The settings that may decide whether a job faults.
std::string conditions_of(const WatchSettings& settings);

}  // namespace tflpipe::daemon
