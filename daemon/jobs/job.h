#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "system/file_tree.h"
#include "tflpipe/value.h"

namespace tflpipe::daemon {

enum class State : std::uint8_t { Queued, Running, Ok, Failed };
inline constexpr std::array<std::string_view, 4> state_names{"queued", "running", "ok", "failed"};

/// How a job's last attempt ended.
enum class Verdict : std::uint8_t {
  /// No attempt has ended, or a later one was cut short.
  None,
  Published,
  /// The model is bad, or failed its checks. Trying again would change nothing.
  Rejected,
  /// A crash, a limit, or another failure of the system. It is tried again a few times.
  Faulted,
  /// The products could not be written. It is tried again for as long as it takes.
  Unwritable,
  /// The products would overwrite those of another model, or a model itself.
  Conflict,
  /// An operator ended it on the cluster. It is not tried again unasked.
  Cancelled,
  /// The cluster or a mount is in trouble, which is no result: the job waits, and the ledger never records this.
  Delayed,
};
inline constexpr std::array<std::string_view, 8> verdict_names{"none",       "published", "rejected",  "faulted",
                                                               "unwritable", "conflict",  "cancelled", "delayed"};

inline std::string_view name_of(State state) { return state_names[static_cast<std::size_t>(state)]; }
inline std::string_view name_of(Verdict verdict) { return verdict_names[static_cast<std::size_t>(verdict)]; }

inline constexpr std::string_view model_suffix = ".tflite";
inline constexpr std::string_view report_suffix = ".report.json";

/// What an attempt came to.
struct Result {
  Verdict verdict = Verdict::None;
  std::string error{};
  /// What follows the destination in the path of each product, such as ".tflite".
  std::vector<std::string> products{};
  /// Changes if a product is removed or rewritten.
  std::string products_stamp{};
  /// JSON: the report's main figures, its verification and its warnings, and a stamp of each product.
  std::string summary{};
  std::int64_t finished_unix_ms = 0;
  std::int64_t duration_ms = 0;
};

/// One model under one watch: a row of the ledger.
struct Job {
  std::string input;
  /// The path of the products without their suffixes.
  std::string destination;
  std::string pipeline;
  State state = State::Queued;
  /// What a queued job waits for, besides its turn.
  std::string wait;

  /// The attempts that were made on this content under this recipe, and the result of the last.
  std::string content;
  std::string recipe;
  int attempts = 0;
  Result result;
  /// The input's stamp when it had that content. While it holds, the file need not be read.
  FileStamp stamp;
  /// The limits and launcher of the last attempt. A fault says nothing about other ones.
  std::string conditions;
};

/// By id.
using Jobs = std::map<std::string, Job>;
/// What keeps the daemon from working as configured, by subject.
using Problems = std::map<std::string, std::string>;

std::string job_id(const std::string& input, const std::string& destination);
std::vector<const Job*> in_order_of_input(const Jobs& jobs);
std::string pipeline_subject(const std::string& pipeline);
/// Why a job has failed or must wait; empty if neither.
std::string reason_of(const Job& job, const Problems& problems);
/// Those of the last run's report.
Value::List warnings_of(const Result& result);
/// A line of `tflpipe status --json`.
Value to_value(const Job& job, const Problems& problems);

}  // namespace tflpipe::daemon
