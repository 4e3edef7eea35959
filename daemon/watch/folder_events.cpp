#include "watch/folder_events.h"

#include <unistd.h>

#include <array>
#include <cerrno>

#include "system/file_tree.h"

namespace tflpipe::daemon {
namespace {

using Hint = FolderEvents::Hint;

constexpr std::uint32_t wanted = IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_MOVE | IN_DELETE |
                                 IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR | IN_EXCL_UNLINK;
constexpr std::uint32_t about_a_folder = IN_ISDIR | IN_DELETE_SELF | IN_MOVE_SELF | IN_UNMOUNT;

Hint hint_after(Hint earlier, std::uint32_t mask) {
  if (mask & (IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE)) return Hint::Changed;
  if (mask & IN_MOVED_TO) return Hint::Renamed;
  return mask & IN_ATTRIB ? earlier : Hint::Look;
}

// Setting the modification time by name gives the same event as a write, but no close follows.
bool was_last_changed_by_a_write(const std::string& path) {
  const std::optional<FileStamp> stamp = stamp_of(path);
  return stamp && stamp->modified_ns == stamp->changed_ns;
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
    if (event.mask & IN_Q_OVERFLOW) unclosed_.clear();
    if (event.mask & (about_a_folder | IN_Q_OVERFLOW)) {
      batch.needs_survey = true;
    } else if (folder != folders_.end() && event.len > 0) {
      const std::string path = folder->second + '/' + event.name;
      follow_writers(event, path);
      Hint& hint = batch.files[path];
      hint = hint_after(hint, event.mask);
    }
  }
  return batch;
}

void FolderEvents::follow_writers(const inotify_event& event, const std::string& path) {
  const std::pair<std::string, int> file(event.name, event.wd);
  const auto known = unclosed_.find(file);
  if (event.mask & IN_CREATE) {
    unclosed_[file] = Use::Made;
  } else if (event.mask & IN_MODIFY) {
    if (known != unclosed_.end() || was_last_changed_by_a_write(path)) unclosed_[file] = Use::Written;
  } else if ((event.mask & IN_MOVED_TO) && event.cookie == moving_.first) {
    unclosed_[file] = moving_.second;
  } else if (known != unclosed_.end() && !(event.mask & IN_ATTRIB)) {
    if (event.mask & IN_MOVED_FROM) moving_ = {event.cookie, known->second};
    unclosed_.erase(known);
  }
}

bool FolderEvents::tell_of_writer(const std::string& path) {
  const std::lock_guard lock(mutex_);
  const std::string name(file_name(path));
  for (auto file = unclosed_.lower_bound({name, 0}); file != unclosed_.end() && file->first.first == name; ++file) {
    if (folders_.at(file->first.second) == parent_folder(path)) return file->second == Use::Written;
  }
  return false;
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
  std::erase_if(unclosed_, [&](const auto& file) { return !added_.contains(file.first.second); });
  added_.clear();
}

}  // namespace tflpipe::daemon
