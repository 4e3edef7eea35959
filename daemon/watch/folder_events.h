#pragma once

#include <sys/inotify.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "support/files/descriptor.h"

namespace tflpipe::daemon {

/// inotify on a set of folders. Folders may be added from one thread while another reads.
class FolderEvents {
 public:
  enum class Hint : std::uint8_t { Look, Changed, Renamed };

  struct Batch {
    /// The latest that happened to each file, by path.
    std::map<std::string, Hint> files;
    /// A folder came, went or moved, or events were lost.
    bool needs_survey = false;
  };

  /// Throws FileError.
  FolderEvents();

  int descriptor() const { return inotify_.number(); }
  Batch read();
  /// Whether the file was seen to be made or written, under this name or an earlier one, and not to be closed since.
  bool tell_of_writer(const std::string& path);
  /// Starts to watch a folder, or learns its new path. False if the system has no more watches to give.
  bool add(const std::string& folder);
  /// Stops watching the folders that were not added again since the last call.
  void drop_the_rest();

 private:
  /// A new link is made too, but never written or closed.
  enum class Use : std::uint8_t { Made, Written };

  void follow_writers(const inotify_event& event, const std::string& path);

  files::Descriptor inotify_;
  std::mutex mutex_;
  std::map<int, std::string> folders_;
  std::set<int> added_;
  /// By name and folder.
  std::map<std::pair<std::string, int>, Use> unclosed_;
  /// The cookie of the last rename of an unclosed file.
  std::pair<std::uint32_t, Use> moving_{};
};

}  // namespace tflpipe::daemon
