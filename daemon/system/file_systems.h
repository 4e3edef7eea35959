#pragma once

#include <map>
#include <string>

#include "support/files/descriptor.h"

namespace tflpipe::daemon {

/// Whether other machines may change what is at `path`, unknown to this kernel. Every FUSE file system counts.
bool is_on_network(const std::string& path);

/// Whether the leases of the file at `path` are a server's to give, as on NFS and SMB.
bool has_remote_leases(const std::string& path);

/// Whether an `errno` value speaks of a share or a device that is out of reach, and not of the file.
bool is_outage(int code);
/// Why the file system at `path` is out of reach; empty if it is not.
std::string outage_at(const std::string& path);

/// The mount points of this process. Asking touches none of them, so a hung share cannot stall it.
class MountTable {
 public:
  struct Mount {
    std::string point;
    /// Whether it only mounts something else on demand, as autofs does.
    bool is_automatic = false;
  };

  /// Throws FileError.
  MountTable();

  /// The innermost mount that holds an absolute, normal path.
  Mount holder_of(const std::string& path);

 private:
  void read();

  files::Descriptor changes_;
  std::map<std::string, Mount> mounts_;
};

}  // namespace tflpipe::daemon
