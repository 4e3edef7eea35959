#pragma once

#include <map>
#include <set>

#include "config.h"
#include "system/file_tree.h"
#include "watch/folder_events.h"

namespace tflpipe::daemon {

/// Tells of every model that appears, changes or goes in one watched folder.
///
/// Events and surveys (listings of the whole tree) only suggest where to look; what is told is always a fresh stamp
/// that differs from the last. So a restart, a lost event and a share with no events all take the same path.
class FolderWatcher {
 public:
  struct Sighting {
    const std::string& path;
    /// Absent if the file has gone.
    std::optional<FileStamp> stamp;
    /// How long the file must now stay as it is before it counts as whole.
    Duration quiet_time;
  };

  FolderWatcher(EventLoop& loop, SharedSettings settings, std::function<void(const Sighting&)> on_sighting,
                Callback on_surveyed);

  void look(const std::string& path, FolderEvents::Hint hint = FolderEvents::Hint::Look);
  bool has_surveyed() const { return has_surveyed_; }
  /// Why models may be missed or found late; empty if all is well.
  const std::string& problem() const { return problem_; }

 private:
  struct Survey {
    FileTree tree;
    bool is_fully_watched;
  };

  void read_events();
  void survey_soon();
  void start_survey();
  void finish_survey(const Survey& survey);

  EventLoop& loop_;
  SharedSettings settings_;
  std::function<void(const Sighting&)> on_sighting_;
  Callback on_surveyed_;
  std::map<std::string, FileStamp> known_;
  /// Files that a writer has not closed yet.
  std::set<std::string> open_;
  std::shared_ptr<FolderEvents> events_;
  std::string problem_;
  bool has_surveyed_ = false;
  bool is_surveying_ = false;
  bool is_survey_due_ = false;
  Subscription reading_;
  Subscription survey_;
};

}  // namespace tflpipe::daemon
