#pragma once

#include "jobs/inputs.h"
#include "jobs/job.h"
#include "watch/recipe.h"

namespace tflpipe::daemon {

/// What an attempt was asked to do. Its result only counts if the input and the recipe were these throughout.
struct Task {
  SharedSettings settings;
  std::shared_ptr<const Recipe> recipe;
  std::shared_ptr<const Inputs> inputs;
  std::string input;
  std::string destination;
  std::string workspace;
  FileStamp stamp;
  /// The digest of the input; empty until it is known.
  std::string content;
  bool events_tell_of_writer = false;
  /// Whether files at the destination that no report lists may be taken for those of an earlier attempt.
  bool has_run_before = false;
  /// Whether to see that the output can be written before any work is spent.
  bool tries_output_first = false;

  /// Where the job writes its products, without their suffixes.
  std::string draft() const { return workspace + '/' + std::string(file_name(destination)); }
};

}  // namespace tflpipe::daemon
