#include "watch/folder_events.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace tflpipe::daemon {
namespace {

using Hint = FolderEvents::Hint;

constexpr std::uint32_t wanted = IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_MOVE | IN_DELETE |
                                 IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR | IN_EXCL_UNLINK;
constexpr std::uint32_t about_a_folder = IN_ISDIR | IN_DELETE_SELF | IN_MOVE_SELF | IN_UNMOUNT;

Hint hint_after(Hint earlier, std::uint32_t mask) {
  if (mask & IN_CREATE) return Hint::Opened;
  if (mask & IN_MODIFY) return Hint::Written;
  if (mask & IN_CLOSE_WRITE) return Hint::Closed;
  if (mask & IN_MOVED_TO) return Hint::Renamed;
  return mask & IN_ATTRIB ? earlier : Hint::Look;
}

}  // namespace

FolderEvents::FolderEvents()
    : inotify_(files::Descriptor::adopt(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC), "inotify")) {}

FolderEvents::Batch FolderEvents::read() {
  alignas(inotify_event) std::array<char, 65536> buffer;
  const ssize_t size = ::read(descriptor(), buffer.data(), buffer.size());

  const std::lock_guard lock(mutex_);
  Batch batch;
  for (ssize_t offset = 0; offset < size;) {
    const auto& event = *reinterpret_cast<const inotify_event*>(buffer.data() + offset);
    offset += static_cast<ssize_t>(sizeof event + event.len);
    const auto folder = folders_.find(event.wd);
    if (event.mask & IN_Q_OVERFLOW) batch.overflowed = true;
    if (event.mask & (about_a_folder | IN_Q_OVERFLOW)) {
      batch.needs_survey = true;
    } else if (folder != folders_.end() && event.len > 0) {
      Hint& hint = batch.files[folder->second + '/' + event.name];
      hint = hint_after(hint, event.mask);
    }
  }
  return batch;
}

bool FolderEvents::add(const std::string& folder) {
  const std::lock_guard lock(mutex_);
  const int watch = ::inotify_add_watch(descriptor(), folder.c_str(), wanted);
  if (watch < 0) return errno != ENOSPC && errno != ENOMEM;
  folders_[watch] = folder;
  added_.insert(watch);
  return true;
}

void FolderEvents::drop_the_rest() {
  const std::lock_guard lock(mutex_);
  std::erase_if(folders_, [&](const auto& folder) {
    if (added_.contains(folder.first)) return false;
    ::inotify_rm_watch(descriptor(), folder.first);
    return true;
  });
  added_.clear();
}

}  // namespace tflpipe::daemon
