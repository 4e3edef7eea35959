#pragma once

// A ticket lies in the workspace of a job that goes through a launcher, and says what the job is to read. The job runs
// only on a node that sees those very bytes, and only for as long as the ticket is there.

#include <string>

#include "jobs/task.h"

namespace tflpipe::daemon {

/// Makes the workspace. Throws FileError.
void issue_ticket(const Task& task);
/// Whether the job has started on some node.
bool is_ticket_taken(const std::string& workspace);

/// A ticket as a node sees it.
class Ticket {
 public:
  /// Throws Error if it cannot be read.
  explicit Ticket(std::string workspace);

  /// Throws Error, naming the file, unless this machine sees the input and the pipeline's files as the daemon did.
  void require_same_view(const std::string& input) const;
  /// True for only one of the tasks that a launcher may start. Throws FileError.
  bool take() const;
  bool is_withdrawn() const;

 private:
  std::string workspace_;
  Value terms_;
};

}  // namespace tflpipe::daemon
