#pragma once

#include <list>
#include <map>
#include <set>

#include "jobs/attempt.h"
#include "jobs/job_process.h"
#include "jobs/ledger.h"
#include "jobs/mounts.h"
#include "watch/folder_watcher.h"

namespace tflpipe::daemon {

/// Counts since the daemon started.
struct Activity {
  std::array<std::int64_t, verdict_names.size()> runs{};
  Duration run_time{};
  std::int64_t models_read = 0;
};

/// Compares what the folders hold with what the ledger records, and runs the difference in a bounded pool.
///
/// Whatever happens to a model (a sighting, a new recipe, the end of an attempt) leads to `reconsider`, which works out
/// its state and its place in the queue from the facts alone. So the order in which things happen does not matter.
class Scheduler {
 public:
  Scheduler(EventLoop& loop, Ledger& ledger, Mounts& mounts, const Log& log);

  /// Replaces the watches. Running jobs go on, and finished ones are found in the ledger again.
  void configure(const Config& config);
  /// Gives the jobs that have used up their retries a new set.
  void forgive_faults();
  /// Starts no more jobs, cancels those that a cluster has not started, and calls back once none is running.
  void drain(Callback on_idle);
  void cancel_running();

  Problems problems() const;
  const Activity& activity() const { return activity_; }
  std::size_t running() const;

 private:
  struct Watch {
    Watch(Scheduler& scheduler, const SharedSettings& settings);
    SharedSettings settings;
    FolderWatcher folder;
    RecipeWatcher recipe;
    /// Job ids, by the time at which each may start.
    std::set<std::pair<Clock::time_point, std::string>> queue;
    /// Keeps a long queue from hammering a cluster that refuses jobs.
    Clock::time_point rests_until{};
  };

  /// A file that a watch has seen and that is still there.
  struct Model {
    Watch* watch = nullptr;
    FileStamp stamp{};
    Clock::time_point settled_at{};
    Clock::time_point retry_at{};
    /// Its key in the watch's queue, if it is there.
    Clock::time_point queued_for{};
    /// How many attempts in a row have come to nothing through no fault of the model.
    int delays = 0;
    /// Whether its products were found to endanger an input, which only looking again can tell to have changed.
    bool is_dangerous = false;
  };

  struct Attempt {
    Task task;
    Subscription step{};
    /// Null while the attempt is being prepared.
    std::unique_ptr<JobProcess> process{};
    Subscription newer_content_check{};
    bool is_concluding = false;

    void cancel() const;
  };

  void see(Watch& watch, const FolderWatcher::Sighting& sighting);
  void reconsider(const std::string& id);
  void adopt_recipe(const Watch& watch);
  void let_go(const std::string& id);
  void let_go_of_the_absent();
  void set_state(const std::string& id, State state);
  void stop_waiting(const std::string& id);
  std::string conflict_of(const std::string& id) const;

  void wake();
  bool has_free_slot() const;
  void start_due_jobs();
  void begin(const std::string& id);
  void launch(const std::string& id, const Preparation& preparation);
  void mark_running(const std::string& id);
  void mark_pending(const std::string& id);
  void collect(const std::string& id, Exit exit);
  void record(const std::string& id, Result result);
  void postpone(const std::string& id, const std::string& reason, Duration pause);
  void bar(const std::string& id, const std::string& danger, Duration pause);
  /// Why a mount keeps the task from going on; empty if none does.
  std::string missing_mount(const Task& task);
  void end(const std::string& id);
  void cancel_if_outdated(const std::string& id, Duration quiet_time);

  EventLoop& loop_;
  Ledger& ledger_;
  Mounts& mounts_;
  const Log& log_;
  std::size_t slots_ = 0;
  std::list<Watch> watches_;
  /// By job id.
  std::map<std::string, Model> models_;
  std::map<std::string, Attempt> attempts_;
  /// The ids of the models that would write each destination.
  std::multimap<std::string, std::string> claims_;
  std::shared_ptr<Inputs> inputs_;
  /// The trouble with the cluster or a share that each delayed job last met.
  std::map<std::string, std::string> outages_;
  Activity activity_;
  Callback on_idle_;
  bool is_waking_ = false;
  Subscription alarm_;
};

}  // namespace tflpipe::daemon
