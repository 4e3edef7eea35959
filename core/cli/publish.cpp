#include "cli/publish.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/signals.h"
#include "files/staged_file.h"
#include "tflpipe/format.h"
#include "view/report_page.h"

namespace tflpipe::cli {
namespace {

std::string page_of(const RunResult& result) {
  std::optional<Model> before;
  std::optional<Model> after;
  if (!result.report["before"].is_null()) before = read_tflite(result.original);
  if (!result.model.empty()) after = read_tflite(result.model);
  return render_report_page(result.report, before ? &*before : nullptr, after ? &*after : nullptr);
}

// Stages everything before it renames anything, so that a failure leaves the earlier products as they were.
void write_all(const Job& job, RunResult& result, bool html) {
  const bool succeeded = result.exit_status == 0;
  std::vector<std::string> paths;
  paths.reserve(result.products.size() + 3);
  for (const Product& product : result.products) paths.push_back(job.base + product.suffix);
  if (html) paths.push_back(job.base + ".report.html");
  paths.push_back(job.base + ".report.json");
  if (succeeded) paths.push_back(job.model);
  result.report.set("input", job.input);
  result.report.set("output", succeeded ? Value(job.model) : Value());
  result.report.set("products", paths);

  std::vector<Bytes> contents;
  std::ranges::transform(result.products, std::back_inserter(contents), &Product::contents);
  if (html) contents.push_back(Bytes::copy_of(page_of(result)));
  contents.push_back(Bytes::copy_of(to_json(result.report, 2) + "\n"));
  if (succeeded) contents.push_back(result.model);

  const Publishing publishing;
  std::vector<files::StagedFile> staged;
  staged.reserve(paths.size());
  for (std::size_t index = 0; index < paths.size(); ++index) staged.emplace_back(paths[index], contents[index].span());
  files::StagedFile::commit(staged);
}

}  // namespace

void publish(const Job& job, RunResult& result, bool html) {
  try {
    write_all(job, result, html);
  } catch (const Error& error) {
    const bool had_succeeded = result.exit_status == 0;
    result.exit_status = std::max(result.exit_status, error.exit_status());
    result.model = {};
    result.products.clear();
    result.report.set("error", had_succeeded
                                   ? error.what()
                                   : fmt::format("{}; also, {}", result.report["error"].as_string(), error.what()));
    result.report.set("status", "failed");
    result.report.set("exit_status", result.exit_status);
    for (const char* field : {"after", "output"}) result.report.set(field, {});
    result.report.set("products", Value::List{});
    if (had_succeeded) publish(job, result, false);
  }
}

}  // namespace tflpipe::cli
