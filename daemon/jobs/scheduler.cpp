#include "jobs/scheduler.h"

#include <fmt/core.h>

#include <algorithm>

#include "jobs/policy.h"
#include "jobs/products.h"

namespace tflpipe::daemon {
namespace {

using namespace std::chrono_literals;

constexpr Duration pause_between_trial_writes = 2s;

void log_result(const Log& log, const Job& job, bool is_final) {
  const Result& result = job.result;
  for (const Value& warning : warnings_of(result))
    log.write(Log::Level::Warning, "warning", job.input + ": " + warning.as_string(), {{"input", job.input}});
  const bool is_ok = result.verdict == Verdict::Published;
  const std::string message =
      is_ok ? fmt::format("{} -> {}{} ({}, {} ms)", job.input, job.destination, model_suffix, job.pipeline,
                          result.duration_ms)
            : fmt::format("{} failed{}: {}", job.input, is_final ? "" : " and will be tried again", result.error);
  log.write(is_ok      ? Log::Level::Info
            : is_final ? Log::Level::Error
                       : Log::Level::Warning,
            name_of(result.verdict), message,
            {{"input", job.input},
             {"pipeline", job.pipeline},
             {"attempts", job.attempts},
             {"ms", result.duration_ms},
             {"error", is_ok ? Value() : result.error}});
}

}  // namespace

Scheduler::Watch::Watch(Scheduler& scheduler, const SharedSettings& settings)
    : settings(settings),
      folder(
          scheduler.loop_, settings, [this, &scheduler](const auto& sighting) { scheduler.see(*this, sighting); },
          [&scheduler] { scheduler.let_go_of_the_absent(); }),
      recipe(scheduler.loop_, settings, [this, &scheduler] { scheduler.adopt_recipe(*this); }) {}

Scheduler::Scheduler(EventLoop& loop, Ledger& ledger, const Log& log) : loop_(loop), ledger_(ledger), log_(log) {
  // These died with the last daemon.
  for (const auto& [id, job] : ledger_.jobs()) {
    if (job.state != State::Running) continue;
    remove_leftovers(job.destination, {});
    set_state(id, State::Queued);
  }
}

void Scheduler::configure(const Config& config) {
  slots_ = config.jobs;
  models_.clear();
  claims_.clear();
  watches_.clear();
  for (const SharedSettings& settings : config.watches) watches_.emplace_back(*this, settings);
}

void Scheduler::forgive_faults() {
  for (const auto& [id, job] : ledger_.jobs()) {
    if (job.result.verdict != Verdict::Faulted) continue;
    ledger_.edit(id).conditions.clear();
    reconsider(id);
  }
}

void Scheduler::drain(Callback on_idle) {
  on_idle_ = std::move(on_idle);
  wake();
}

void Scheduler::cancel_running() {
  for (auto& [id, attempt] : attempts_) attempt.cancel();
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
  return problems;
}

void Scheduler::see(Watch& watch, const FolderWatcher::Sighting& sighting) {
  const std::string destination = destination_of(sighting.path, *watch.settings);
  const std::string id = job_id(sighting.path, destination);
  const auto [model, is_new] = models_.try_emplace(id, Model{.watch = &watch});
  // Nested watches can agree on a file and its destination; the first to see it has it.
  if (model->second.watch != &watch) return;
  if (is_new) claims_.emplace(destination, id);

  if (!sighting.stamp) {
    watch.queue.erase({model->second.queued_for, id});
    models_.erase(model);
    const auto [first, last] = claims_.equal_range(destination);
    claims_.erase(std::find_if(first, last, [&](const auto& claim) { return claim.second == id; }));
    if (!attempts_.contains(id)) let_go(id);
    return;
  }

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
  if (has_lost_products(ledger_.jobs().at(id))) ledger_.edit(id).result = {};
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
  set_state(id, is_current || is_barred ? resting_state(job, *watch.settings) : State::Queued);

  watch.queue.erase({model.queued_for, id});
  if (!is_barred && (!is_current || will_retry(job, *watch.settings))) {
    model.queued_for = is_current ? std::max(model.settled_at, model.retry_at) : model.settled_at;
    watch.queue.emplace(model.queued_for, id);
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
  if (recorded == ledger_.jobs().end()) return;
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

std::string Scheduler::conflict_of(const std::string& id) const {
  const Job& job = ledger_.jobs().at(id);
  const WatchSettings& settings = *models_.at(id).watch->settings;
  if (is_inside(job.destination, settings.folder) && !is_inside(settings.output, settings.folder)) {
    return "its products would land in the watched folder; rename its sub-folder";
  }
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

void Scheduler::start_due_jobs() {
  is_waking_ = true;
  auto next_due = Clock::time_point::max();
  for (auto watch = watches_.begin(); !on_idle_ && watch != watches_.end() && attempts_.size() < slots_;) {
    const bool has_work = watch->recipe.current() && !watch->queue.empty();
    const auto due = has_work ? watch->queue.begin()->first : Clock::time_point::max();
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
                  .input = job.input,
                  .destination = job.destination,
                  .stamp = model.stamp,
                  .content = is_unchanged ? job.content : "",
                  .tries_output_first = is_unchanged && job.result.verdict == Verdict::Unwritable};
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
      model.settled_at = Clock::now() + pause_between_trial_writes;
      return end(id);
  }

  if (task.content.empty()) ++activity_.models_read;
  task.content = preparation.content;
  Job& job = ledger_.edit(id);
  const bool is_same_work = job.content == task.content && job.recipe == task.recipe->digest;
  const bool is_answered = is_same_work && result_applies(job, *task.settings, task.recipe.get());
  job.stamp = task.stamp;
  if (is_answered && !will_retry(job, *task.settings)) return end(id);

  // The ledger forgets the old result before the child can overwrite its products.
  job.attempts = is_answered ? job.attempts + 1 : 1;
  job.state = State::Running;
  job.content = task.content;
  job.recipe = task.recipe->digest;
  job.conditions = conditions_of(*task.settings);
  job.result = {};
  ledger_.save();
  attempt.started = Clock::now();
  attempt.child =
      std::make_unique<Child>(loop_, launch_of(task), [this, id](Exit exit) { collect(id, std::move(exit)); });
}

void Scheduler::collect(const std::string& id, Exit exit) {
  Attempt& attempt = attempts_.at(id);
  if (exit.status != 0 && exit.json().is_null()) {
    std::vector<std::string> running;
    running.reserve(attempts_.size());
    for (const auto& [other, other_attempt] : attempts_) running.push_back(other_attempt.task.destination);
    remove_leftovers(attempt.task.destination, running);
  }
  if (attempt.is_cancelled) return record(id, {});
  attempt.step = loop_.in_background([task = attempt.task, exit = std::move(exit)] { return conclude(task, exit); },
                                     [this, id](Result result) { record(id, std::move(result)); });
}

void Scheduler::record(const std::string& id, Result result) {
  const Attempt& attempt = attempts_.at(id);
  const auto duration = std::chrono::duration_cast<Duration>(Clock::now() - attempt.started);
  ++activity_.runs.at(static_cast<std::size_t>(result.verdict));
  activity_.run_time += duration;

  Job& job = ledger_.edit(id);
  job.state = State::Queued;
  if (result.verdict == Verdict::None) {
    log_.write(Log::Level::Info, "abandoned", job.input + " was cut short, or changed while it ran",
               {{"input", job.input}});
    return end(id);
  }
  job.result = std::move(result);
  job.result.finished_unix_ms = unix_ms_now();
  job.result.duration_ms = duration.count();
  log_result(log_, job, !will_retry(job, *attempt.task.settings));
  if (const auto model = models_.find(id); model != models_.end())
    model->second.retry_at = Clock::now() + back_off(job.attempts);
  end(id);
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

void Scheduler::Attempt::cancel() {
  if (!child) return;
  is_cancelled = true;
  child->stop("was cancelled");
}

}  // namespace tflpipe::daemon
