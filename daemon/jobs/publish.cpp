#include "jobs/publish.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "support/files/digest.h"
#include "support/files/product_set.h"
#include "support/files/read.h"

namespace tflpipe::daemon {
namespace {

// Listing a large folder for each new model would make a burst take quadratic time.
bool is_worth_sweeping(const std::string& report_path) {
  constexpr off_t small_folder = 32 << 10;
  struct stat folder{};
  return stamp_of(report_path) ||
         (::stat(parent_folder(report_path).c_str(), &folder) == 0 && folder.st_size <= small_folder);
}

Bytes read_draft(const std::string& path, const Value& hash) {
  Bytes contents = files::read_file(path);
  if (hash != Value(files::digest(contents.span()))) throw files::FileError("read", path, ESTALE);
  return contents;
}

}  // namespace

std::vector<std::string> suffixes_in(const Value& report) {
  std::vector<std::string> suffixes;
  for (const auto& [suffix, hash] : report["hashes"].as_map()) {
    if (suffix != model_suffix && (suffix + '/').find("/../") == std::string::npos) suffixes.push_back(suffix);
  }
  suffixes.emplace_back(report_suffix);
  if (!report["hashes"][model_suffix].is_null()) suffixes.emplace_back(model_suffix);
  return suffixes;
}

Value publish(const Task& task, Value report) {
  const files::Destination destination{.output = task.destination + std::string(model_suffix),
                                       .base = task.destination};
  std::vector<std::string> paths = suffixes_in(report);
  for (std::string& path : paths) path.insert(0, destination.base);
  report.set("input", task.input);
  report.set("output", paths.back() == destination.output ? Value(destination.output) : Value());
  report.set("products", paths);
  std::erase(paths, destination.report());

  if (is_worth_sweeping(destination.report())) files::remove_abandoned_files({destination.output});
  const auto suffix_of = [&](const std::string& path) { return path.substr(destination.base.size()); };
  const files::ProductSet set(
      destination, paths, [&](const std::string& path) { return !danger_to_inputs(task, {suffix_of(path)}).empty(); });
  set.replace(report, [&](std::size_t index) {
    const std::string suffix = suffix_of(paths[index]);
    return read_draft(task.draft() + suffix, report["hashes"][suffix]);
  });
  return report;
}

}  // namespace tflpipe::daemon
