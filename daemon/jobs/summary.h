#pragma once

// What the ledger keeps of a job's report, since a consumer may take the report away.

#include <map>
#include <string>

#include "jobs/job.h"

namespace tflpipe::daemon {

/// For `Result::summary`, once `result.products` are in place.
std::string summary_of(const Value& report, const std::string& destination, const Result& result);

/// Whether an earlier release wrote the summary, which then lacks the arena, the accuracy and the products' stamps.
bool has_early_summary(const Job& job);
/// New summaries by id, for those of the jobs whose reports are still there. It reads the disk.
std::map<std::string, std::string> renewed_summaries(const Jobs& jobs);

enum class Presence : std::uint8_t { Present, Moved, Replaced };
inline constexpr std::array<std::string_view, 3> presence_names{"present", "moved", "replaced"};
/// What has become of these products of a job since it published them. It reads the disk.
std::vector<Presence> presence_of(const Job& job, const std::vector<std::string>& suffixes);

}  // namespace tflpipe::daemon
