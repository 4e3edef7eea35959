#include "status.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "jobs/ledger.h"
#include "tflpipe/bytes.h"

namespace tflpipe::daemon {
namespace {

using Row = std::array<std::string, 4>;

std::string shown_path(const std::string& path) {
  const std::string here = std::filesystem::current_path();
  return printable(here != "/" && is_inside(path, here) ? path.substr(here.size() + 1) : path);
}

std::string outcome_of(const Job& job, const Problems& problems) {
  const std::string reason = printable(reason_of(job, problems));
  if (!reason.empty()) return job.attempts > 1 ? fmt::format("{} ({} attempts)", reason, job.attempts) : reason;
  const Value row = to_value(job, problems);
  if (job.state != State::Ok || row["after"].is_null()) return {};
  const auto size = [&](const char* side) { return to_string(ByteSize{row[side]["bytes"].as_int()}); };
  const std::size_t warnings = row["warnings"].as_list().size();
  const auto bytes = [&](const char* field) { return to_string(ByteSize{row["arena"][field].as_int()}); };
  std::string arena = row["arena"].is_null() ? "" : ", arena " + bytes("bytes");
  if (!row["arena"]["budget_bytes"].is_null()) arena += " of " + bytes("budget_bytes");
  const Value& verdict = row["accuracy"].is_null() ? row["verification"] : row["accuracy"]["status"];
  return fmt::format("{} -> {}, {} -> {} ops{}, verification {}{}", size("before"), size("after"),
                     to_json(row["before"]["ops"]), to_json(row["after"]["ops"]), arena, verdict.as_string(),
                     warnings == 0 ? "" : fmt::format(", {} warning{}", warnings, warnings == 1 ? "" : "s"));
}

void print_table(const LedgerSnapshot& ledger) {
  std::vector<Row> rows{{"STATE", "INPUT", "PIPELINE", "RESULT"}};
  for (const Job* job : in_order_of_input(ledger.jobs)) {
    rows.push_back({std::string(name_of(job->state)), shown_path(job->input), printable(job->pipeline),
                    outcome_of(*job, ledger.problems)});
  }
  std::array<std::size_t, 3> widths{};
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column)
      widths.at(column) = std::max(widths.at(column), row.at(column).size());
  }
  for (const Row& row : rows) {
    const std::string line =
        fmt::format("{:{}}  {:{}}  {:{}}  {}", row[0], widths[0], row[1], widths[1], row[2], widths[2], row[3]);
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

void print_totals(const LedgerSnapshot& ledger) {
  const auto count = [&](State state) {
    return std::ranges::count_if(ledger.jobs, [&](const auto& entry) { return entry.second.state == state; });
  };
  fmt::print("{} ok, {} failed, {} running, {} queued; the daemon is {}{}\n", count(State::Ok), count(State::Failed),
             count(State::Running), count(State::Queued), ledger.daemon ? "running" : "not running",
             ledger.daemon > 0 ? fmt::format(" (process {})", *ledger.daemon) : "");
}

}  // namespace

void print_status(const std::string& state_folder, bool as_json) {
  const LedgerSnapshot ledger = read_ledger(state_folder);
  if (as_json) {
    for (const Job* job : in_order_of_input(ledger.jobs)) fmt::print("{}\n", to_json(to_value(*job, ledger.problems)));
  } else {
    if (!ledger.jobs.empty()) print_table(ledger);
    print_totals(ledger);
  }
  for (const auto& [subject, message] : ledger.problems) {
    fmt::print(as_json ? stderr : stdout, "problem: {}: {}\n", printable(subject), printable(message));
  }
}

}  // namespace tflpipe::daemon
