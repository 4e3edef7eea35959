#include "jobs/scheduler.h"

#include <fmt/core.h>

#include <algorithm>

#include "jobs/job_log.h"
#include "jobs/policy.h"
#include "jobs/products.h"
#include "jobs/workspace.h"
#include "support/files/name_lock.h"

namespace tflpipe::daemon {
namespace {

using namespace std::chrono_literals;

// For what is found out without running anything.
constexpr Duration pause_between_looks = 2s;
constexpr Duration rest_after_delay = 1s;
constexpr Duration longest_delay = 30s;
constexpr Duration time_to_be_refused = 30s;
constexpr std::string_view pending_reason = "it is pending on the cluster";

}  // namespace

Scheduler::Watch::Watch(Scheduler& scheduler, const SharedSettings& settings)
    : settings(settings),
      folder(
          scheduler.loop_, scheduler.log_, settings,
          [this, &scheduler](const auto& sighting) { scheduler.see(*this, sighting); },
          [&scheduler] { scheduler.let_go_of_the_absent(); }),
      recipe(scheduler.loop_, settings, [this, &scheduler] { scheduler.adopt_recipe(*this); }) {}

Scheduler::Scheduler(EventLoop& loop, Ledger& ledger, Mounts& mounts, const Log& log)
    : loop_(loop), ledger_(ledger), mounts_(mounts), log_(log) {
  // These died with the last daemon.
  for (const auto& [id, job] : ledger_.jobs()) {
    if (!job.wait.empty()) ledger_.edit(id).wait.clear();
    if (job.state != State::Running) continue;
    files::remove_abandoned_files({job.destination + std::string(model_suffix)});
    set_state(id, State::Queued);
  }
}

void Scheduler::configure(const Config& config) {
  slots_ = config.jobs;
  models_.clear();
  claims_.clear();
  watches_.clear();
  inputs_ = std::make_shared<Inputs>();
  std::set<std::string> in_use;
  for (auto& [id, attempt] : attempts_) {
    in_use.insert(attempt.task.workspace);
    const bool has_old_launcher = attempt.task.settings->launcher != config.watches.front()->launcher;
    if (attempt.process && has_old_launcher) attempt.process->cancel_if_pending();
  }
  for (const SharedSettings& settings : config.watches) {
    if (!mounts_.check(settings->output).is_missing) tidy_output(*settings, in_use);
    watches_.emplace_back(*this, settings);
  }
}

void Scheduler::forgive_faults() {
  for (const auto& [id, job] : ledger_.jobs()) {
    if (!is_forgivable(job)) continue;
    ledger_.edit(id).conditions.clear();
    reconsider(id);
  }
}

void Scheduler::drain(Callback on_idle) {
  on_idle_ = std::move(on_idle);
  for (auto& [id, attempt] : attempts_) {
    if (attempt.process) attempt.process->cancel_if_pending();
  }
  wake();
}

void Scheduler::cancel_running() {
  for (auto& [id, attempt] : attempts_) attempt.cancel();
}

std::size_t Scheduler::running() const {
  return std::ranges::count_if(
      attempts_, [](const auto& entry) { return entry.second.process && !entry.second.process->is_pending(); });
}

Problems Scheduler::problems() const {
  Problems problems;
  // A watch that a reload has just made knows nothing yet, which does not mean that anything was mended.
  const auto note = [&](const std::string& subject, const std::string& problem, bool is_known) {
    if (!problem.empty()) problems[subject] = problem;
    else if (!is_known && ledger_.problems().contains(subject)) problems[subject] = ledger_.problems().at(subject);
  };
  for (const Watch& watch : watches_) {
    note("folder " + watch.settings->folder, watch.folder.problem(), watch.folder.has_surveyed());
    note(pipeline_subject(watch.settings->pipeline), watch.recipe.problem(), watch.recipe.current() != nullptr);
  }
  if (!outages_.empty()) problems["jobs"] = outages_.begin()->second;
  return problems;
}

void Scheduler::see(Watch& watch, const FolderWatcher::Sighting& sighting) {
  const std::string destination = destination_of(sighting.path, *watch.settings);
  const std::string id = job_id(sighting.path, destination);
  const auto [model, is_new] = models_.try_emplace(id, Model{.watch = &watch});
  // Nested watches can agree on a file and its destination; the first to see it has it.
  if (model->second.watch != &watch) return;
  if (is_new) claims_.emplace(destination, id);
  inputs_->remove({model->second.stamp.inode, sighting.path, watch.settings.get()});

  if (!sighting.stamp) {
    watch.queue.erase({model->second.queued_for, id});
    models_.erase(model);
    const auto [first, last] = claims_.equal_range(destination);
    claims_.erase(std::find_if(first, last, [&](const auto& claim) { return claim.second == id; }));
    if (!attempts_.contains(id)) let_go(id);
    return;
  }

  inputs_->add({sighting.stamp->inode, sighting.path, watch.settings.get()});
  model->second.stamp = *sighting.stamp;
  model->second.settled_at = Clock::now() + sighting.quiet_time;
  model->second.retry_at = {};
  const auto recorded = ledger_.jobs().find(id);
  if (recorded == ledger_.jobs().end() || recorded->second.pipeline != watch.settings->pipeline) {
    Job& job = ledger_.edit(id);
    job.input = sighting.path;
    job.destination = destination;
    job.pipeline = watch.settings->pipeline;
  }
  if (!mounts_.check(destination).is_missing && has_lost_products(ledger_.jobs().at(id))) ledger_.edit(id).result = {};
  if (attempts_.contains(id)) cancel_if_outdated(id, sighting.quiet_time);
  reconsider(id);
}

void Scheduler::reconsider(const std::string& id) {
  const auto found = models_.find(id);
  if (found == models_.end() || attempts_.contains(id)) return;
  Model& model = found->second;
  Watch& watch = *model.watch;
  const Job& job = ledger_.jobs().at(id);

  const bool is_current =
      job.stamp == model.stamp && result_applies(job, *watch.settings, watch.recipe.current().get());
  const bool is_barred = job.result.verdict == Verdict::Conflict && !conflict_of(id).empty();
  const bool is_dangerous = job.result.verdict == Verdict::Conflict && model.is_dangerous;
  set_state(id, is_current || is_barred || is_dangerous ? resting_state(job, *watch.settings) : State::Queued);

  watch.queue.erase({model.queued_for, id});
  if (!is_barred && (!is_current || will_retry(job, *watch.settings))) {
    model.queued_for = is_current ? std::max(model.settled_at, model.retry_at) : model.settled_at;
    watch.queue.emplace(model.queued_for, id);
  } else {
    stop_waiting(id);
  }
  wake();
}

void Scheduler::adopt_recipe(const Watch& watch) {
  for (const auto& [id, model] : models_) {
    if (model.watch != &watch) continue;
    const auto attempt = attempts_.find(id);
    if (attempt == attempts_.end()) reconsider(id);
    else if (attempt->second.task.recipe->digest != watch.recipe.current()->digest) attempt->second.cancel();
  }
}

void Scheduler::let_go(const std::string& id) {
  const auto recorded = ledger_.jobs().find(id);
  // A model on a share that is not mounted has not gone.
  if (recorded == ledger_.jobs().end() || mounts_.check(recorded->second.input).is_missing) return;
  stop_waiting(id);
  const auto [first_rival, last_rival] = claims_.equal_range(recorded->second.destination);
  if (is_worth_keeping(recorded->second)) set_state(id, State::Ok);
  else ledger_.erase(id);
  for (auto rival = first_rival; rival != last_rival; ++rival) reconsider(rival->second);
  wake();
}

void Scheduler::let_go_of_the_absent() {
  if (!std::ranges::all_of(watches_, [](const Watch& watch) { return watch.folder.has_surveyed(); })) return;
  std::vector<std::string> absent;
  for (const auto& [id, job] : ledger_.jobs()) {
    if (!models_.contains(id) && !attempts_.contains(id)) absent.push_back(id);
  }
  for (const std::string& id : absent) let_go(id);
}

void Scheduler::set_state(const std::string& id, State state) {
  if (ledger_.jobs().at(id).state != state) ledger_.edit(id).state = state;
}

void Scheduler::stop_waiting(const std::string& id) {
  outages_.erase(id);
  if (!ledger_.jobs().at(id).wait.empty()) ledger_.edit(id).wait.clear();
}

std::string Scheduler::conflict_of(const std::string& id) const {
  const Job& job = ledger_.jobs().at(id);
  const auto taken_by = [&](const std::string& input) {
    return fmt::format("{} also makes {}{}; rename one of them", input, job.destination, model_suffix);
  };
  for (const auto& [other, attempt] : attempts_) {
    if (other != id && attempt.task.destination == job.destination) return taken_by(attempt.task.input);
  }
  for (auto [claim, last] = claims_.equal_range(job.destination); claim != last; ++claim) {
    const Job& rival = ledger_.jobs().at(claim->second);
    const bool has_run = rival.result.verdict != Verdict::None && rival.result.verdict != Verdict::Conflict;
    if (claim->second != id && has_run) return taken_by(rival.input);
  }
  return {};
}

// Many changes in one turn of the loop make one look at the queues, and one transaction.
void Scheduler::wake() {
  if (!std::exchange(is_waking_, true)) alarm_ = loop_.after(0s, [this] { start_due_jobs(); });
}

// Publishing waits for the disk and not for a core, so the next job may run meanwhile.
bool Scheduler::has_free_slot() const {
  const std::size_t at_work =
      std::ranges::count_if(attempts_, [](const auto& entry) { return !entry.second.is_concluding; });
  return at_work < slots_ && attempts_.size() < 2 * slots_;
}

void Scheduler::start_due_jobs() {
  is_waking_ = true;
  auto next_due = Clock::time_point::max();
  for (auto watch = watches_.begin(); !on_idle_ && watch != watches_.end() && has_free_slot();) {
    const bool has_work = watch->recipe.current() && !watch->queue.empty();
    const auto due = has_work ? std::max(watch->queue.begin()->first, watch->rests_until) : Clock::time_point::max();
    if (due > Clock::now()) {
      next_due = std::min(next_due, due);
      ++watch;
      continue;
    }
    begin(watch->queue.extract(watch->queue.begin()).value().second);
    // The watches take turns, so that a burst in one folder does not hold up the others.
    watches_.splice(watches_.end(), watches_, watch);
    watch = watches_.begin();
  }
  ledger_.save();
  is_waking_ = false;
  if (next_due != Clock::time_point::max()) alarm_ = loop_.after(next_due - Clock::now(), [this] { start_due_jobs(); });
  if (on_idle_ && attempts_.empty()) on_idle_();
}

void Scheduler::begin(const std::string& id) {
  if (std::string conflict = conflict_of(id); !conflict.empty()) {
    Job& job = ledger_.edit(id);
    models_.at(id).is_dangerous = false;
    job.result = {.verdict = Verdict::Conflict, .error = std::move(conflict), .finished_unix_ms = unix_ms_now()};
    log_result(log_, job, true);
    return reconsider(id);
  }
  const Model& model = models_.at(id);
  const Job& job = ledger_.jobs().at(id);
  const bool is_unchanged = job.stamp == model.stamp;
  Attempt& attempt = attempts_[id];
  attempt.task = {.settings = model.watch->settings,
                  .recipe = model.watch->recipe.current(),
                  .inputs = inputs_,
                  .input = job.input,
                  .destination = job.destination,
                  .workspace = new_workspace(*model.watch->settings),
                  .stamp = model.stamp,
                  .content = is_unchanged ? job.content : "",
                  .events_tell_of_writer = model.watch->folder.events_tell_of_writer(job.input),
                  .has_run_before = job.attempts > 0,
                  .tries_output_first = is_unchanged && job.result.verdict == Verdict::Unwritable};
  if (const std::string missing = missing_mount(attempt.task); !missing.empty()) {
    outages_[id] = missing;
    return postpone(id, missing, pause_between_looks);
  }
  attempt.step = loop_.in_background([task = attempt.task] { return prepare(task); },
                                     [this, id](const Preparation& preparation) { launch(id, preparation); });
}

void Scheduler::launch(const std::string& id, const Preparation& preparation) {
  Attempt& attempt = attempts_.at(id);
  Task& task = attempt.task;
  const auto found = models_.find(id);
  if (found == models_.end() || found->second.watch->settings != task.settings || on_idle_) return end(id);
  Model& model = found->second;

  switch (preparation.finding) {
    case Preparation::Finding::Ready: break;
    case Preparation::Finding::InputChanged:
      model.settled_at = std::max(model.settled_at, Clock::now() + task.settings->settle);
      model.watch->folder.look(task.input);
      return end(id);
    case Preparation::Finding::RecipeChanged: model.watch->recipe.refresh(); return end(id);
    case Preparation::Finding::StillUnwritable:
      stop_waiting(id);
      model.settled_at = Clock::now() + pause_between_looks;
      return end(id);
    case Preparation::Finding::StillOpen:
      outages_.erase(id);
      return postpone(id, preparation.reason, pause_between_looks);
    case Preparation::Finding::Outage:
      outages_[id] = preparation.reason;
      return postpone(id, preparation.reason, pause_between_looks);
    case Preparation::Finding::EndangersInput: return bar(id, preparation.reason, pause_between_looks);
  }

  if (task.content.empty()) ++activity_.models_read;
  task.content = preparation.content;
  Job& job = ledger_.edit(id);
  const bool is_same_work = job.content == task.content && job.recipe == task.recipe->digest;
  const bool is_answered = is_same_work && result_applies(job, *task.settings, task.recipe.get());
  job.stamp = task.stamp;
  if (is_answered && !will_retry(job, *task.settings)) return end(id);

  // The ledger forgets the old result before its products are overwritten.
  job.attempts = is_answered ? job.attempts + 1 : 1;
  job.state = State::Queued;
  job.content = task.content;
  job.recipe = task.recipe->digest;
  job.conditions = conditions_of(*task.settings);
  job.result = {};
  attempt.process = std::make_unique<JobProcess>(
      loop_, task,
      JobProcess::Listener{.on_pending = [this, id] { mark_pending(id); },
                           .on_start = [this, id] { mark_running(id); },
                           .on_exit = [this, id](Exit exit) { collect(id, std::move(exit)); },
                           .on_failure = [this, id](Result failure) { record(id, std::move(failure)); }});
}

void Scheduler::mark_running(const std::string& id) {
  stop_waiting(id);
  set_state(id, State::Running);
  ledger_.save();
}

void Scheduler::mark_pending(const std::string& id) {
  // While the launcher may yet fail as it did last time, that trouble stays on show.
  if (outages_.contains(id) && attempts_.at(id).process->age() < time_to_be_refused) return;
  outages_.erase(id);
  if (ledger_.jobs().at(id).wait != pending_reason) ledger_.edit(id).wait = pending_reason;
}

void Scheduler::collect(const std::string& id, Exit exit) {
  Attempt& attempt = attempts_.at(id);
  std::optional<Result> foregone;
  if (std::string missing = missing_mount(attempt.task); !missing.empty())
    foregone = {.verdict = Verdict::Delayed, .error = std::move(missing)};
  if (attempt.process->is_cancelled()) foregone = Result();
  if (const auto model = models_.find(id); model != models_.end())
    attempt.task.events_tell_of_writer = model->second.watch->folder.events_tell_of_writer(attempt.task.input);

  const auto finish = [task = attempt.task, exit = std::move(exit), foregone] {
    Result result = foregone ? *foregone : conclude(task, exit);
    remove_workspace(task.workspace);
    return result;
  };
  attempt.step = loop_.in_background(finish, [this, id](Result result) { record(id, std::move(result)); });
  attempt.is_concluding = true;
  wake();
}

void Scheduler::record(const std::string& id, Result result) {
  const Attempt& attempt = attempts_.at(id);
  const Duration duration = attempt.process->age();
  ++activity_.runs.at(static_cast<std::size_t>(result.verdict));
  activity_.run_time += duration;

  Job& job = ledger_.edit(id);
  job.state = State::Queued;
  const auto found = models_.find(id);
  Model* model = found == models_.end() ? nullptr : &found->second;
  if (result.verdict == Verdict::Delayed || result.verdict == Verdict::Conflict) {
    if (model == nullptr) return end(id);
    const Duration pause = back_off(++model->delays);
    if (result.verdict == Verdict::Conflict) return bar(id, result.error, pause);
    outages_[id] = result.error;
    model->watch->rests_until = Clock::now() + rest_after_delay;
    return postpone(id, result.error, std::min(pause, longest_delay));
  }

  stop_waiting(id);
  if (result.verdict == Verdict::None) {
    log_.write(Log::Level::Info, "abandoned", job.input + " was cut short, or changed while it ran",
               {{"input", job.input}});
    return end(id);
  }
  job.result = std::move(result);
  job.result.finished_unix_ms = unix_ms_now();
  job.result.duration_ms = duration.count();
  log_result(log_, job, !will_retry(job, *attempt.task.settings));
  if (model != nullptr) {
    model->retry_at = Clock::now() + back_off(job.attempts);
    model->delays = 0;
  }
  end(id);
}

void Scheduler::postpone(const std::string& id, const std::string& reason, Duration pause) {
  if (ledger_.jobs().at(id).wait != reason) {
    ledger_.edit(id).wait = reason;
    log_wait(log_, ledger_.jobs().at(id));
  }
  Model& model = models_.at(id);
  // A file that has changed meanwhile, as by being closed, need only settle.
  if (model.settled_at <= Clock::now()) model.settled_at = Clock::now() + pause;
  end(id);
}

void Scheduler::bar(const std::string& id, const std::string& danger, Duration pause) {
  stop_waiting(id);
  if (ledger_.jobs().at(id).result.error != danger) {
    Job& job = ledger_.edit(id);
    job.result = {.verdict = Verdict::Conflict, .error = danger, .finished_unix_ms = unix_ms_now()};
    job.attempts = 0;
    log_result(log_, job, true);
  }
  models_.at(id).is_dangerous = true;
  models_.at(id).settled_at = Clock::now() + pause;
  end(id);
}

std::string Scheduler::missing_mount(const Task& task) {
  std::vector<std::string> paths = task.recipe->sources;
  paths.insert(paths.end(), {task.input, task.destination, task.workspace});
  for (const std::string& path : paths) {
    if (const Mounts::Finding mount = mounts_.check(path); mount.is_missing) return mount.message();
  }
  return {};
}

void Scheduler::end(const std::string& id) {
  const auto ended = attempts_.extract(id);
  for (auto [claim, last] = claims_.equal_range(ended.mapped().task.destination); claim != last; ++claim)
    reconsider(claim->second);
  if (!models_.contains(id)) let_go(id);
  wake();
}

// A job on old contents may be long, or hung, and the new contents should not wait for it. A mere touch lets it run on.
void Scheduler::cancel_if_outdated(const std::string& id, Duration quiet_time) {
  Attempt& attempt = attempts_.at(id);
  attempt.newer_content_check = loop_.after(quiet_time, [this, &attempt] {
    attempt.newer_content_check = loop_.in_background([input = attempt.task.input] { return content_of(input); },
                                                      [&attempt](const std::string& content) {
                                                        if (!content.empty() && content != attempt.task.content)
                                                          attempt.cancel();
                                                      });
  });
}

void Scheduler::Attempt::cancel() const {
  if (process) process->cancel();
}

}  // namespace tflpipe::daemon
