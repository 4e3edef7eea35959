#include "jobs/ledger.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>
#include <filesystem>

#include "jobs/ledger_format.h"

namespace tflpipe::daemon {
namespace {

std::string database_path(const std::string& folder) { return folder + "/ledger.sqlite"; }
std::string lock_path(const std::string& folder) { return folder + "/lock"; }

// A POSIX record lock ends with its process, is not passed to children, names its holder, and works over NFS.
struct flock whole_file_lock() {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  return lock;
}

std::optional<int> holder_of(const files::Descriptor& file) {
  struct flock lock = whole_file_lock();
  if (::fcntl(file.number(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) return std::nullopt;
  return std::max(lock.l_pid, 0);
}

files::Descriptor take_lock(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw files::FileError("make the folder", folder, error.value());

  files::Descriptor file(lock_path(folder), O_RDWR | O_CREAT);
  const struct flock lock = whole_file_lock();
  if (::fcntl(file.number(), F_SETLK, &lock) == 0) return file;
  if (errno != EAGAIN && errno != EACCES) throw files::FileError("lock", folder, errno);
  const int holder = holder_of(file).value_or(0);
  throw Error(fmt::format("another tflpipe watch{} is already running on the ledger in {}",
                          holder > 0 ? fmt::format(" (process {})", holder) : "", folder));
}

std::int64_t inode_of(const std::string& path) { return stamp_of(path).value_or(FileStamp()).inode; }

}  // namespace

Ledger::Ledger(std::string folder) : folder_(std::move(folder)) {
  open();
  jobs_ = load_jobs(*database_);
  mount_points_ = load_mount_points(*database_);
}

void Ledger::open() {
  database_.reset();
  lock_.reset();
  lock_.emplace(take_lock(folder_));
  Database database(database_path(folder_), Database::Access::Write);
  prepare_tables(database);
  inode_ = inode_of(database.path());
  database_.emplace(std::move(database));
}

Job& Ledger::edit(const std::string& id) {
  unsaved_jobs_.insert(id);
  return jobs_[id];
}

void Ledger::erase(const std::string& id) {
  unsaved_jobs_.insert(id);
  jobs_.erase(id);
}

void Ledger::set_problems(Problems problems) {
  problems_ = std::move(problems);
  has_unsaved_problems_ = true;
}

void Ledger::add_mount_point(const std::string& point) {
  if (mount_points_.insert(point).second) has_unsaved_mounts_ = true;
}

void Ledger::save() {
  if (!database_ || (unsaved_jobs_.empty() && !has_unsaved_problems_ && !has_unsaved_mounts_)) return;
  try {
    database_->in_transaction([&] {
      for (const std::string& id : unsaved_jobs_) {
        if (const auto job = jobs_.find(id); job != jobs_.end()) store_job(*database_, id, job->second);
        else delete_job(*database_, id);
      }
      if (has_unsaved_problems_) store_problems(*database_, problems_);
      if (has_unsaved_mounts_) store_mount_points(*database_, mount_points_);
    });
    unsaved_jobs_.clear();
    has_unsaved_problems_ = has_unsaved_mounts_ = false;
    problem_.clear();
  } catch (const files::FileError& error) {
    problem_ = error.what();
  }
}

bool Ledger::restore_if_lost() {
  if (database_ && inode_of(database_->path()) == inode_) return false;
  try {
    open();
    delete_all_jobs(*database_);
  } catch (const files::FileError& error) {
    database_.reset();
    problem_ = error.what();
    return false;
  }
  for (const auto& [id, job] : jobs_) unsaved_jobs_.insert(id);
  has_unsaved_problems_ = has_unsaved_mounts_ = true;
  save();
  return true;
}

LedgerSnapshot read_ledger(const std::string& folder) {
  if (!stamp_of(database_path(folder))) {
    throw UsageError(
        fmt::format("there is no ledger in {}; give the -o or --config that tflpipe watch was given", folder));
  }
  LedgerSnapshot snapshot;
  if (stamp_of(lock_path(folder))) snapshot.daemon = holder_of(files::Descriptor(lock_path(folder), O_RDONLY));
  Database database(database_path(folder), Database::Access::Read);
  database.in_transaction([&] {
    if (!has_tables(database)) return;
    snapshot.jobs = load_jobs(database);
    if (snapshot.daemon) snapshot.problems = load_problems(database);
  });
  for (auto& [id, job] : snapshot.jobs) {
    if (snapshot.daemon) break;
    if (job.state == State::Running) job.state = State::Queued;
    job.wait.clear();
  }
  return snapshot;
}

}  // namespace tflpipe::daemon
