#pragma once

#include <optional>
#include <set>

#include "jobs/database.h"
#include "jobs/job.h"
#include "support/files/descriptor.h"

namespace tflpipe::daemon {

/// The jobs of one daemon, which holds the lock of their folder. They live in memory and are saved behind, so that a
/// full disk or a deleted folder loses none: what could not be saved is saved later.
class Ledger {
 public:
  /// Throws Error if another daemon has the folder, or if it cannot be used.
  explicit Ledger(std::string folder);

  const Jobs& jobs() const { return jobs_; }
  /// The job, made if new. It is written at the next `save`.
  Job& edit(const std::string& id);
  void erase(const std::string& id);

  const Problems& problems() const { return problems_; }
  void set_problems(Problems problems);

  /// The mount points on which the daemon's folders and files have been seen.
  const std::set<std::string>& mount_points() const { return mount_points_; }
  void add_mount_point(const std::string& point);

  void save();
  /// Why the last save failed; empty if it did not.
  const std::string& problem() const { return problem_; }
  /// Makes the file anew if it has been deleted or replaced, and says whether it did. Throws Error if another daemon
  /// has taken the folder meanwhile.
  bool restore_if_lost();

 private:
  void open();

  std::string folder_;
  std::optional<files::Descriptor> lock_;
  std::optional<Database> database_;
  std::int64_t inode_ = 0;
  Jobs jobs_;
  Problems problems_;
  std::set<std::string> unsaved_jobs_;
  std::set<std::string> mount_points_;
  bool has_unsaved_problems_ = true;
  bool has_unsaved_mounts_ = false;
  std::string problem_;
};

struct LedgerSnapshot {
  Jobs jobs;
  Problems problems;
  /// The id of the daemon's process, or 0 if it is on another machine. Absent if none is running.
  std::optional<int> daemon;
};

/// Reads without disturbing a running daemon. Throws UsageError if there is no ledger.
LedgerSnapshot read_ledger(const std::string& folder);

}  // namespace tflpipe::daemon
