#include "cli/publish.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "cli/signals.h"
#include "ops/call_sizes.h"
#include "support/files/digest.h"
#include "tflpipe/format.h"
#include "view/report_page.h"

namespace tflpipe::cli {
namespace {

struct NewFile {
  std::string path;
  Bytes contents;
};

UsageError no_such_product(const Job& job, const RunResult& result) {
  std::set<std::string> kinds{".tflite"};
  for (const Product& product : result.products) {
    if (product.suffix.find('/') == std::string::npos) kinds.insert(product.suffix);
  }
  return UsageError(printable(fmt::format(
      "-o names {0}, but this pipeline makes no {1} file, only {2}; `tflpipe pipelines` lists those that export, and "
      "-o {0}/ names a folder",
      job.output, std::filesystem::path(job.output).extension().string(), fmt::join(kinds, ", "))));
}

// The products, then a place for the page, then the job's output.
std::vector<NewFile> files_of(const Job& job, const RunResult& result, bool html) {
  const Product* named = job.writes_model() ? nullptr : product_named_by(job.output, result.products);
  const bool succeeded = result.exit_status == 0;
  if (succeeded && !job.writes_model() && named == nullptr) throw no_such_product(job, result);
  std::vector<NewFile> files;
  for (const Product& product : result.products) {
    if (&product != named) files.push_back({job.base + product.suffix, product.contents});
  }
  if (html) files.push_back({job.page(), {}});
  if (succeeded) files.push_back({job.output, named != nullptr ? named->contents : result.model});
  return files;
}

// A model that took its input's place is the user's only copy, so it is not listed for a later run to replace.
Value hashes_of(const Job& job, const std::vector<NewFile>& files) {
  Value::Map hashes;
  for (const auto& [path, contents] : files) {
    if (path != job.output || !job.in_place)
      hashes.emplace_back(path.substr(job.base.size()), files::digest(contents.span()));
  }
  return hashes;
}

void write_all(const Job& job, RunResult& result, bool html, const InputFiles& inputs) {
  const bool succeeded = result.exit_status == 0;
  std::vector<NewFile> files = files_of(job, result, html);
  std::vector<std::string> paths;
  std::ranges::transform(files, std::back_inserter(paths), &NewFile::path);
  std::vector<std::string> listed = paths;
  listed.insert(listed.end() - (succeeded ? 1 : 0), job.report());
  result.report.set("output", succeeded ? Value(job.output) : Value());
  result.report.set("products", listed);
  // Drawing may take long, so it comes before the lock.
  if (html) std::ranges::find(files, job.page(), &NewFile::path)->contents = Bytes::copy_of(page_of(result));
  result.report.set("hashes", hashes_of(job, files));

  const Publishing publishing;
  inputs.refuse_to_overwrite(job.report());
  for (const std::string& path : paths) {
    if (path != job.output || !job.in_place) inputs.refuse_to_overwrite(path);
  }
  const files::ProductSet set(job, paths, [&](const std::string& path) { return inputs.contains(path); });
  set.replace(result.report, [&](std::size_t index) { return files[index].contents; });
}

}  // namespace

std::string page_of(const RunResult& result) {
  std::optional<Model> before;
  std::optional<Model> after;
  if (!result.report["before"].is_null()) before = at_call_sizes(read_tflite(result.original));
  if (!result.model.empty()) after = at_call_sizes(read_tflite(result.model));
  return render_report_page(result.report, before ? &*before : nullptr, after ? &*after : nullptr);
}

void publish(const Job& job, RunResult& result, bool html, const InputFiles& inputs) {
  result.report.set("input", job.input);
  try {
    write_all(job, result, html, inputs);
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
    result.report.set("hashes", Value::Map{});
    // An output that is refused gets no report either.
    if (had_succeeded && result.exit_status == 1) publish(job, result, false, inputs);
  }
}

}  // namespace tflpipe::cli
