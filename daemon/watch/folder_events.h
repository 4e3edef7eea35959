#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "files/descriptor.h"

namespace tflpipe::daemon {

/// inotify on a set of folders. Folders may be added from one thread while another reads.
class FolderEvents {
 public:
  enum class Hint : std::uint8_t { Look, Opened, Written, Closed, Renamed };

  struct Batch {
    /// The latest that happened to each file, by path.
    std::map<std::string, Hint> files;
    /// A folder came, went or moved, or events were lost.
    bool needs_survey = false;
    bool overflowed = false;
  };

  /// Throws FileError.
  FolderEvents();

  int descriptor() const { return inotify_.number(); }
  Batch read();
  /// Starts to watch a folder, or learns its new path. False if the system has no more watches to give.
  bool add(const std::string& folder);
  /// Stops watching the folders that were not added again since the last call.
  void drop_the_rest();

 private:
  files::Descriptor inotify_;
  std::mutex mutex_;
  std::map<int, std::string> folders_;
  std::set<int> added_;
};

}  // namespace tflpipe::daemon
