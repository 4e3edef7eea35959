#include <fmt/core.h>

#include <filesystem>

#include "cli/command.h"
#include "ops/call_sizes.h"
#include "pipeline/model_file.h"
#include "support/files/digest.h"
#include "support/files/read.h"
#include "support/files/stem.h"
#include "tflpipe/error.h"
#include "tflpipe/format.h"
#include "view/report_page.h"

namespace tflpipe::cli {
namespace {

namespace fs = std::filesystem;

/// The model with the report's hash: at the report's path for it, or beside the report if their folder has moved.
std::optional<Model> find_model(const Value& path, const Value& hash, const fs::path& report) {
  if (path.is_null() || hash.is_null()) return std::nullopt;
  const fs::path named = path.as_string();
  for (const fs::path& candidate : {named, report.parent_path() / named.filename()}) {
    try {
      const Bytes file = read_model_file(candidate.string());
      if (files::digest(file.span()) == hash.as_string()) return at_call_sizes(read_tflite(file));
    } catch (const Error&) {
      continue;
    }
  }
  fmt::print(stderr, "warning: {} is gone or has changed, so the page does not draw it\n", printable(named.string()));
  return std::nullopt;
}

Value read_report(const std::string& path) {
  Value report;
  try {
    report = parse_json(files::read_file(path).text());
  } catch (const files::FileError& error) {
    throw UsageError(error.what());
  } catch (const UsageError&) {
    report = {};
  }
  if (report.kind() != Value::Kind::Map || report["format"] != Value(1) || report["verification"].is_null()) {
    throw UsageError(printable(path) + " is not a report; give the .report.json file that tflpipe run wrote");
  }
  return report;
}

int run_report(const Arguments& arguments) {
  const std::string path = arguments.get("REPORT");
  const Value report = read_report(path);
  const std::optional<Model> before = find_model(report["input"], report["before"]["hash"], path);
  const bool wrote_model = report["output"].is_null() || files::has_model_extension(report["output"].as_string());
  const auto after = wrote_model ? find_model(report["output"], report["after"]["hash"], path) : std::nullopt;
  fmt::print("{}", render_report_page(report, before ? &*before : nullptr, after ? &*after : nullptr));
  return 0;
}

}  // namespace

Command report_command() {
  return {"report",
          "Print the report of an earlier run as an HTML page",
          {{"REPORT", "", "A .report.json file", Count::Required}},
          run_report,
          {"out/model.report.json > page.html"}};
}

}  // namespace tflpipe::cli
