#include "cluster/launcher_exit.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <sstream>

namespace tflpipe::daemon {
namespace {

// srun ends with the same status whoever ended the job, so only its words tell. The first rule that fits holds.
std::optional<Verdict> verdict_of_slurm(const std::string& errors) {
  struct Rule {
    std::string_view words;
    std::string_view and_words;
    Verdict verdict;
  };
  constexpr auto rules = std::to_array<Rule>({
      {" CANCELLED AT ", " DUE TO TIME LIMIT", Verdict::Faulted},
      {"oom-kill event", "", Verdict::Faulted},
      {"srun: ", "Out Of Memory", Verdict::Faulted},
      {"slurmstepd", "memory limit", Verdict::Faulted},
      {" CANCELLED AT ", " DUE to SIGNAL", Verdict::Cancelled},
      {" CANCELLED AT ", " DUE TO ", Verdict::Delayed},
      {"srun: ", "Node failure", Verdict::Delayed},
      {" CANCELLED AT ", "", Verdict::Cancelled},
      // These three are for a job that was still pending.
      {"Job has been cancelled", "", Verdict::Cancelled},
      {"Job allocation ", " has been revoked", Verdict::Cancelled},
      {"Unable to allocate resources", "already completing or completed", Verdict::Cancelled},
  });
  for (const Rule& rule : rules) {
    std::istringstream lines(errors);
    for (std::string line; std::getline(lines, line);) {
      if (line.find(rule.words) != std::string::npos && line.find(rule.and_words) != std::string::npos)
        return rule.verdict;
    }
  }
  return std::nullopt;
}

Result delay(std::string reason) { return {.verdict = Verdict::Delayed, .error = std::move(reason)}; }

}  // namespace

std::optional<Result> read_launcher_exit(Exit& launcher) {
  if (launcher.was_stopped) return std::nullopt;
  const Value ending = launcher.json("node");
  if (!ending["trouble"].is_null())
    return delay(fmt::format("the node {} {}", ending["node"].as_string(), ending["trouble"].as_string()));
  if (!ending["status"].is_null()) {
    launcher.status = static_cast<int>(ending["status"].as_int());
    return std::nullopt;
  }

  const std::optional<Verdict> verdict = verdict_of_slurm(launcher.errors);
  if (verdict == Verdict::Faulted)
    return Result{.verdict = *verdict, .error = "the job went over a limit of the cluster: " + launcher.reason()};
  if (verdict == Verdict::Cancelled) {
    return Result{.verdict = *verdict,
                  .error = "the job was cancelled on the cluster; SIGHUP runs it again: " + launcher.reason()};
  }
  const int signal = ending["signal"].is_null() ? 0 : static_cast<int>(ending["signal"].as_int());
  if (!verdict && std::ranges::count(std::array{0, SIGTERM, SIGINT, SIGHUP}, signal) == 0) {
    launcher.set_signal(signal);
    return std::nullopt;
  }
  if (launcher.status == 0 && launcher.errors.empty())
    return delay("the job printed no report; a launcher must wait for its command and pass on the output");
  return delay("the launcher did not see the job through: " + launcher.reason());
}

}  // namespace tflpipe::daemon
