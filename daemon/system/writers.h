#pragma once

// Whether some process has a file open for writing.

#include <optional>
#include <string>

namespace tflpipe::daemon {

/// The kernel's exact answer for this machine, which counts every user, container and mapping. It gives one only to
/// the file's owner or a process with CAP_LEASE, and none on NFS or SMB.
std::optional<bool> kernel_knows_writer(const std::string& path);

/// Where the kernel does not say, it goes by `events_tell_of_writer` and by the processes that it may look into.
bool has_writer(const std::string& path, bool events_tell_of_writer);

}  // namespace tflpipe::daemon
