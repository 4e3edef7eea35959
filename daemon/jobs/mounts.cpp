#include "jobs/mounts.h"

#include <fmt/core.h>

namespace tflpipe::daemon {
namespace {

std::string waiver_of(const std::string& point) { return point + "/.tflpipe-unmounted"; }

}  // namespace

std::string Mounts::Finding::message() const {
  return fmt::format("{} is not mounted; mount it, or make the file {} to use the bare folder", point,
                     waiver_of(point));
}

Mounts::Finding Mounts::check(const std::string& path) {
  const MountTable::Mount mount = table_.holder_of(path);
  for (std::string point = path; point.size() > mount.point.size(); point = parent_folder(point)) {
    if (!ledger_.mount_points().contains(point)) continue;
    // What has expired is mounted again by its next use.
    if (mount.is_automatic) return {point};
    if (!stamp_of(waiver_of(point))) return {point, true};
  }
  // A container may have single files mounted, which leave no folder to be mistaken.
  const bool is_new = mount.point != "/" && !ledger_.mount_points().contains(mount.point);
  if (is_new && !stamp_of(mount.point)) ledger_.add_mount_point(mount.point);
  return {mount.point};
}

}  // namespace tflpipe::daemon
