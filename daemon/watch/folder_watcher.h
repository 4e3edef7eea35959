#pragma once

#include <map>

#include "config.h"
#include "system/file_tree.h"
#include "watch/folder_events.h"
#include "watch/skip_log.h"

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

  FolderWatcher(EventLoop& loop, const Log& log, SharedSettings settings,
                std::function<void(const Sighting&)> on_sighting, Callback on_surveyed);

  void look(const std::string& path, FolderEvents::Hint hint = FolderEvents::Hint::Look);
  bool events_tell_of_writer(const std::string& path) const { return events_ && events_->tell_of_writer(path); }
  bool has_surveyed() const { return has_surveyed_; }
  /// Why models may be missed or found late; empty if all is well.
  const std::string& problem() const { return problem_; }

 private:
  struct Survey {
    FileTree tree;
    std::vector<SkipLog::Skip> skipped_folders;
    bool is_fully_watched = false;
    bool is_on_network = false;
  };

  static Survey take_survey(const WatchSettings& settings, FolderEvents* events);
  Duration pause_after(const Survey& survey) const;
  void read_events();
  void survey_soon();
  void start_survey();
  void finish_survey(const Survey& survey);

  EventLoop& loop_;
  const Log& log_;
  SharedSettings settings_;
  SkipLog skips_;
  std::function<void(const Sighting&)> on_sighting_;
  Callback on_surveyed_;
  std::map<std::string, FileStamp> known_;
  std::shared_ptr<FolderEvents> events_;
  std::string problem_;
  bool is_on_network_ = false;
  bool has_surveyed_ = false;
  bool is_surveying_ = false;
  bool is_survey_due_ = false;
  Subscription reading_;
  Subscription survey_;
};

}  // namespace tflpipe::daemon
