#include "jobs/summary.h"

#include <fmt/core.h>

#include "jobs/products.h"
#include "pipeline/reserved_arena.h"
#include "support/files/read.h"
#include "tflpipe/error.h"
#include "view/accuracy_summary.h"

namespace tflpipe::daemon {
namespace {

std::string stamp_text(const FileStamp& stamp) { return fmt::format("{} {}", stamp.size, stamp.modified_ns); }

Value figures_of_report(const Value& report) {
  Value summary;
  for (const char* side : {"before", "after"}) {
    Value figures;
    for (const char* name : {"ops", "bytes", "macs", "arena_bytes"}) {
      if (!report[side][name].is_null()) figures.set(name, report[side][name]);
    }
    summary.set(side, figures);
  }
  if (const auto arena = arena_in(report)) summary.set("arena", to_value(*arena));
  summary.set("verification", report["verification"]["status"]);
  const view::AccuracySummary accuracy = view::accuracy_in(report);
  summary.set("accuracy", Value::Map{{"status", accuracy.status}, {"text", view::findings_text(accuracy)}});
  summary.set("warnings", report["warnings"]);
  return summary;
}

}  // namespace

std::string summary_of(const Value& report, const std::string& destination, const Result& result) {
  Value summary = figures_of_report(report);
  if (stamp_products(destination, result.products) != result.products_stamp) return to_json(summary);
  Value::Map stamps;
  for (const std::string& suffix : result.products)
    stamps.emplace_back(suffix, stamp_text(stamp_of(destination + suffix).value_or(FileStamp())));
  summary.set("stamps", std::move(stamps));
  return to_json(summary);
}

bool has_early_summary(const Job& job) {
  return !job.result.summary.empty() && job.result.summary.find(R"("accuracy":)") == std::string::npos;
}

std::map<std::string, std::string> renewed_summaries(const Jobs& jobs) {
  std::map<std::string, std::string> summaries;
  for (const auto& [id, job] : jobs) {
    if (presence_of(job, {std::string(report_suffix)}).front() != Presence::Present) continue;
    try {
      const Value report = parse_json(files::read_file(job.destination + std::string(report_suffix)).text());
      if (report["before"]["hash"] == Value(job.content))
        summaries[id] = summary_of(report, job.destination, job.result);
    } catch (const std::runtime_error&) {
      continue;  // The figures that the ledger has are right, if fewer.
    }
  }
  return summaries;
}

std::vector<Presence> presence_of(const Job& job, const std::vector<std::string>& suffixes) {
  const Result& result = job.result;
  const Value stamps = result.summary.empty() ? Value() : parse_json(result.summary)["stamps"];
  const bool are_all_there =
      stamps.is_null() && stamp_products(job.destination, result.products) == result.products_stamp;
  const auto is_as_published = [&](const std::string& suffix, const FileStamp& stamp) {
    if (!stamps[suffix].is_null()) return stamps[suffix] == Value(stamp_text(stamp));
    return are_all_there || stamp.changed_ns / 1'000'000 <= result.finished_unix_ms;
  };
  std::vector<Presence> found;
  for (const std::string& suffix : suffixes) {
    const std::optional<FileStamp> stamp = stamp_of(job.destination + suffix);
    found.push_back(!stamp                            ? Presence::Moved
                    : is_as_published(suffix, *stamp) ? Presence::Present
                                                      : Presence::Replaced);
  }
  return found;
}

}  // namespace tflpipe::daemon
