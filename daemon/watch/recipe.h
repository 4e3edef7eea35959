#pragma once

#include <map>
#include <string>
#include <vector>

#include "config.h"
#include "system/child.h"

namespace tflpipe::daemon {

/// All that decides a model's products besides the model: the tool's version, the pipeline's arguments, and the
/// contents of the pipeline, its includes, its plugins and its data.
struct Recipe {
  std::string digest;
  /// The files and data folders that `tflpipe validate` names.
  std::vector<std::string> sources;
  /// Changes whenever one of them is so much as touched.
  std::string stamp;
  std::map<std::string, std::string> source_digests{};

  bool is_untouched(const WatchSettings& settings) const;
};

/// Of a file, or of the files in a data folder but those in `own_folders`. Throws Error.
std::string digest_of_source(const std::string& source, const std::vector<std::string>& own_folders);

/// Runs `tflpipe validate` on a loop that is not yet running. Throws UsageError with its complaint.
void require_valid_pipeline(EventLoop& loop, const WatchSettings& settings);

/// Keeps the recipe of one watch up to date.
class RecipeWatcher {
 public:
  RecipeWatcher(EventLoop& loop, SharedSettings settings, Callback on_change);

  /// Null while the pipeline is broken or being read.
  const std::shared_ptr<const Recipe>& current() const { return current_; }
  /// What is wrong with the pipeline; empty if nothing.
  const std::string& problem() const { return problem_; }
  /// Reads the recipe again, unless that is under way.
  void refresh();

 private:
  void validate();
  void read_sources(std::vector<std::string> sources);
  void fail(std::string problem);
  void poll(Duration pause);

  EventLoop& loop_;
  SharedSettings settings_;
  Callback on_change_;
  std::shared_ptr<const Recipe> current_;
  std::string problem_;
  /// The stamp of the sources when they were last read.
  std::string last_stamp_;
  Subscription step_;
};

}  // namespace tflpipe::daemon
