#pragma once

#include <string>

#include "jobs/ledger.h"
#include "system/file_systems.h"

namespace tflpipe::daemon {

/// Tells a folder from the bare mount point that is left when it is unmounted. The ledger keeps the mount points that
/// the daemon's paths have been seen on, so this holds across a restart.
class Mounts {
 public:
  explicit Mounts(Ledger& ledger) : ledger_(ledger) {}

  struct Finding {
    /// The innermost mount point that the path has been seen on.
    std::string point;
    bool is_missing = false;

    bool operator==(const Finding&) const = default;
    std::string subject() const { return "mount " + point; }
    std::string message() const;
  };

  /// Learns the path's mount, too.
  Finding check(const std::string& path);

 private:
  Ledger& ledger_;
  MountTable table_;
};

}  // namespace tflpipe::daemon
