#include "system/file_systems.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <poll.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <span>

#include "system/file_tree.h"

namespace tflpipe::daemon {
namespace {

constexpr const char* mount_list = "/proc/self/mounts";

constexpr auto shared_file_systems = std::to_array<std::uint32_t>({
    NFS_SUPER_MAGIC,
    SMB_SUPER_MAGIC,
    CIFS_SUPER_MAGIC,
    SMB2_SUPER_MAGIC,
    FUSE_SUPER_MAGIC,
    V9FS_MAGIC,
    CEPH_SUPER_MAGIC,
    AFS_SUPER_MAGIC,
    AFS_FS_MAGIC,
    CODA_SUPER_MAGIC,
    OCFS2_SUPER_MAGIC,
    0x0BD00BD0,  // Lustre
    0x47504653,  // GPFS
    0x19830326,  // BeeGFS
    0xAAD7AAEA,  // PanFS
    0x01161970,  // GFS2
    0x786F4256,  // VirtualBox
});

constexpr auto leasing_file_systems =
    std::to_array<std::uint32_t>({NFS_SUPER_MAGIC, SMB_SUPER_MAGIC, CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC});

bool is_on_one_of(std::span<const std::uint32_t> kinds, const std::string& path) {
  struct statfs status{};
  return ::statfs(path.c_str(), &status) == 0 &&
         std::ranges::count(kinds, static_cast<std::uint32_t>(status.f_type)) > 0;
}

}  // namespace

bool is_on_network(const std::string& path) { return is_on_one_of(shared_file_systems, path); }

bool has_remote_leases(const std::string& path) { return is_on_one_of(leasing_file_systems, path); }

bool is_outage(int code) {
  constexpr std::array codes{EIO, ESTALE, ENOTCONN, ECONNABORTED, ETIMEDOUT, EHOSTDOWN, EHOSTUNREACH, ENODEV};
  return std::ranges::count(codes, code) > 0;
}

std::string outage_at(const std::string& path) {
  struct statfs status{};
  const int code = ::statfs(path.c_str(), &status) == 0 ? 0 : errno;
  return is_outage(code) ? files::FileError("reach", path, code).what() : "";
}

MountTable::MountTable() : changes_(mount_list, O_RDONLY) { read(); }

MountTable::Mount MountTable::holder_of(const std::string& path) {
  pollfd change{.fd = changes_.number(), .events = POLLPRI, .revents = 0};
  if (::poll(&change, 1, 0) > 0) read();
  for (std::string point = path; point.size() > 1; point = parent_folder(point)) {
    if (const auto found = mounts_.find(point); found != mounts_.end()) return found->second;
  }
  return {.point = "/"};
}

void MountTable::read() {
  const std::unique_ptr<FILE, int (*)(FILE*)> list(::setmntent(mount_list, "re"), ::endmntent);
  if (!list) throw files::FileError("read", mount_list, errno);
  mounts_.clear();
  while (const mntent* entry = ::getmntent(list.get()))
    mounts_[entry->mnt_dir] = {entry->mnt_dir, std::string_view(entry->mnt_type) == "autofs"};
}

}  // namespace tflpipe::daemon
