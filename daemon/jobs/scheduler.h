#pragma once

#include <list>
#include <map>
#include <set>

#include "jobs/attempt.h"
#include "jobs/ledger.h"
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
  Scheduler(EventLoop& loop, Ledger& ledger, const Log& log);

  /// Replaces the watches. Running jobs go on, and finished ones are found in the ledger again.
  void configure(const Config& config);
  /// Gives the jobs that have used up their retries a new set.
  void forgive_faults();
  /// Starts no more jobs, and calls back once none is running.
  void drain(Callback on_idle);
  void cancel_running();

  Problems problems() const;
  const Activity& activity() const { return activity_; }
  std::size_t running() const { return attempts_.size(); }

 private:
  struct Watch {
    Watch(Scheduler& scheduler, const SharedSettings& settings);
    SharedSettings settings;
    FolderWatcher folder;
    RecipeWatcher recipe;
    /// Job ids, by the time at which each may start.
    std::set<std::pair<Clock::time_point, std::string>> queue;
  };

  /// A file that a watch has seen and that is still there.
  struct Model {
    Watch* watch = nullptr;
    FileStamp stamp{};
    Clock::time_point settled_at{};
    Clock::time_point retry_at{};
    /// Its key in the watch's queue, if it is there.
    Clock::time_point queued_for{};
  };

  struct Attempt {
    Task task;
    Clock::time_point started{};
    Subscription step{};
    std::unique_ptr<Child> child{};
    Subscription newer_content_check{};
    bool is_cancelled = false;

    void cancel();
  };

  void see(Watch& watch, const FolderWatcher::Sighting& sighting);
  void reconsider(const std::string& id);
  void adopt_recipe(const Watch& watch);
  void let_go(const std::string& id);
  void let_go_of_the_absent();
  void set_state(const std::string& id, State state);
  std::string conflict_of(const std::string& id) const;

  void wake();
  void start_due_jobs();
  void begin(const std::string& id);
  void launch(const std::string& id, const Preparation& preparation);
  void collect(const std::string& id, Exit exit);
  void record(const std::string& id, Result result);
  void end(const std::string& id);
  void cancel_if_outdated(const std::string& id, Duration quiet_time);

  EventLoop& loop_;
  Ledger& ledger_;
  const Log& log_;
  std::size_t slots_ = 0;
  std::list<Watch> watches_;
  /// By job id.
  std::map<std::string, Model> models_;
  std::map<std::string, Attempt> attempts_;
  /// The ids of the models that would write each destination.
  std::multimap<std::string, std::string> claims_;
  Activity activity_;
  Callback on_idle_;
  bool is_waking_ = false;
  Subscription alarm_;
};

}  // namespace tflpipe::daemon
