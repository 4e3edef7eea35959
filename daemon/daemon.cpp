#include "daemon.h"

#include <fmt/core.h>
#include <malloc.h>

#include <csignal>

#include "jobs/summary.h"
#include "web/site.h"

namespace tflpipe::daemon {
namespace {

using namespace std::chrono_literals;

constexpr Duration upkeep_interval = 500ms;
// Programs such as `timeout` signal a process and then its group, which is one request to stop and not two.
constexpr Duration signal_echo = 300ms;

/// Joins the parts, and answers signals and edits of the configuration.
class Daemon {
 public:
  Daemon(EventLoop& loop, Config config)
      : loop_(loop),
        config_(std::move(config)),
        log_(config_.log),
        ledger_(config_.state),
        mounts_(ledger_),
        scheduler_(loop, ledger_, mounts_, log_),
        site_(loop, config_, ledger_, scheduler_.activity()),
        signals_{loop.on_signal(SIGTERM, [this] { stop(); }), loop.on_signal(SIGINT, [this] { stop(); }),
                 loop.on_signal(SIGHUP, [this] { hang_up(); })} {
    renew_summaries();
    listen(config_.http);
    apply_config();
    keep_up();
  }

 private:
  void renew_summaries() {
    Jobs early;
    std::ranges::copy_if(ledger_.jobs(), std::inserter(early, early.end()),
                         [](const auto& entry) { return has_early_summary(entry.second); });
    if (early.empty()) return;
    renewal_ = loop_.in_background([early] { return renewed_summaries(early); },
                                   [this](const std::map<std::string, std::string>& summaries) {
                                     for (const auto& [id, summary] : summaries) {
                                       if (ledger_.jobs().contains(id) && has_early_summary(ledger_.jobs().at(id)))
                                         ledger_.edit(id).result.summary = summary;
                                     }
                                   });
  }

  void listen(const std::optional<HttpAddress>& address) {
    // The old server goes first, since the new address may overlap with its own.
    server_.reset();
    if (!address) return;
    server_.emplace(loop_, *address,
                    [this](std::string_view target, const auto& reply) { return site_.answer(target, reply); });
    const std::string url = server_->address().url();
    log_.write(Log::Level::Info, "listening", "the page is at " + url, {{"url", url}});
  }

  void apply_config() {
    log_.set_format(config_.log);
    if (server_) server_->set_host_names(config_.http_hosts);
    mounts_last_seen_ = check_mounts();
    scheduler_.configure(config_);
    for (const SharedSettings& watch : config_.watches) {
      log_.write(Log::Level::Info, "watching",
                 fmt::format("watching {} -> {} ({})", watch->folder, watch->output, watch->pipeline),
                 {{"dir", watch->folder}, {"output", watch->output}, {"pipeline", watch->pipeline}});
    }
  }

  void reload() {
    config_.file_stamp = stamp_of(config_.file);
    try {
      Config next = load_config(config_.file);
      if (next.state != config_.state) {
        throw UsageError(
            fmt::format("the ledger would move from {} to {}, which takes a restart", config_.state, next.state));
      }
      if (next.http != config_.http || !server_) listen(next.http);
      config_ = std::move(next);
      config_problem_.clear();
      log_.write(Log::Level::Info, "reloaded", "reloaded " + config_.file);
      apply_config();
    } catch (const Error& error) {
      config_problem_ = std::string(error.what()) + "; the earlier settings stay in force";
      if (!server_) resume_listening();
    }
  }

  void resume_listening() {
    try {
      listen(config_.http);
      if (server_) server_->set_host_names(config_.http_hosts);
    } catch (const Error& error) {
      config_problem_ += std::string(", but ") + error.what();
    }
  }

  void hang_up() {
    scheduler_.forgive_faults();
    if (config_.file.empty()) apply_config();
    else reload();
  }

  void stop() {
    if (stopping_since_) {
      if (Clock::now() - *stopping_since_ > signal_echo) scheduler_.cancel_running();
      return;
    }
    stopping_since_ = Clock::now();
    const std::size_t running = scheduler_.running();
    log_.write(
        Log::Level::Info, "stopping",
        running == 0
            ? "stopping"
            : fmt::format("stopping once the running jobs ({}) end; Ctrl-C or SIGTERM again cancels them", running));
    scheduler_.drain([this] { loop_.stop(); });
  }

  std::vector<Mounts::Finding> check_mounts() {
    std::vector findings{mounts_.check(config_.state)};
    for (const SharedSettings& watch : config_.watches)
      findings.insert(findings.end(), {mounts_.check(watch->folder), mounts_.check(watch->output)});
    return findings;
  }

  void keep_up() {
    const std::vector<Mounts::Finding> mounts = check_mounts();
    const bool has_other_folders = std::exchange(mounts_last_seen_, mounts) != mounts;
    // Products usually share the ledger's folder, so they may have gone with it.
    const bool was_lost = !mounts_.check(config_.state).is_missing && ledger_.restore_if_lost();
    if (has_other_folders || was_lost) scheduler_.configure(config_);
    if (!config_.file.empty()) reload_once_settled();
    publish_problems();
    ledger_.save();
    upkeep_ = loop_.after(upkeep_interval, [this] { keep_up(); });
  }

  void reload_once_settled() {
    const std::optional<FileStamp> stamp = stamp_of(config_.file);
    const bool has_settled = std::exchange(config_stamp_last_seen_, stamp) == stamp;
    if (has_settled && stamp != config_.file_stamp) reload();
  }

  void publish_problems() {
    Problems problems = scheduler_.problems();
    for (const Mounts::Finding& mount : mounts_last_seen_) {
      if (mount.is_missing) problems[mount.subject()] = mount.message();
    }
    if (!config_problem_.empty()) problems["configuration"] = config_problem_;
    if (!ledger_.problem().empty()) problems["ledger"] = ledger_.problem();
    const Problems& earlier = ledger_.problems();
    if (problems == earlier) return;

    for (const auto& [subject, message] : problems) {
      if (earlier.contains(subject) && earlier.at(subject) == message) continue;
      log_.write(Log::Level::Error, "problem", subject + ": " + message, {{"subject", subject}});
    }
    for (const auto& [subject, message] : earlier) {
      if (!problems.contains(subject))
        log_.write(Log::Level::Info, "mended", subject + " is mended", {{"subject", subject}});
    }
    ledger_.set_problems(std::move(problems));
  }

  EventLoop& loop_;
  Config config_;
  Log log_;
  Ledger ledger_;
  Mounts mounts_;
  Scheduler scheduler_;
  Site site_;
  std::optional<HttpServer> server_;
  std::optional<FileStamp> config_stamp_last_seen_;
  std::vector<Mounts::Finding> mounts_last_seen_;
  std::string config_problem_;
  std::optional<Clock::time_point> stopping_since_;
  std::vector<Subscription> signals_;
  Subscription renewal_;
  Subscription upkeep_;
};

}  // namespace

void watch(Config config) {
  // A reader of the log that goes away must not end the daemon.
  std::signal(SIGPIPE, SIG_IGN);
  // Otherwise each thread keeps the memory of its largest survey for good, and the heap that of the largest reply.
  // With the 10,000 models of tests/bench/daemon.py, that is 51 MB in place of 31.
  ::mallopt(M_ARENA_MAX, 1);
  ::mallopt(M_MMAP_THRESHOLD, 128 << 10);
  EventLoop loop;
  for (const SharedSettings& settings : config.watches) require_valid_pipeline(loop, *settings);
  Daemon daemon(loop, std::move(config));
  loop.run();
  // The handlers go with the daemon, and a late signal must not cut its closing short.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

}  // namespace tflpipe::daemon
