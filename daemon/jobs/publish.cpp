#include "jobs/publish.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "support/files/digest.h"
#include "support/files/listed_files.h"
#include "support/files/name_lock.h"
#include "support/files/read.h"
#include "support/files/staged_file.h"

namespace tflpipe::daemon {
namespace {

constexpr std::string_view page_suffix = ".report.html";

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

/// Notes in the report the earlier files that stay, and returns those that must go.
std::vector<std::string> sort_out_earlier_files(const Task& task, const std::string& report_path, Value& report) {
  const bool has_model = !report["output"].is_null();
  Value::List warnings = report["warnings"].as_list();
  Value kept;
  std::vector<std::string> outdated;
  for (const auto& [suffix, hash] : files::listed_files(task.destination, report_path)) {
    const std::string path = task.destination + suffix;
    if (!report["hashes"][suffix].is_null()) continue;
    if (!has_model && suffix != page_suffix) kept.set(suffix, hash);
    else if (files::has_hash(path, hash) && danger_to_inputs(task, {suffix}).empty()) outdated.push_back(path);
    else warnings.emplace_back(path + " belongs to an earlier run, but stays since it has been edited or is an input");
  }
  if (!kept.is_null()) {
    report.set("kept", kept);
    warnings.emplace_back(task.destination + ".tflite and its products are still those of an earlier run");
  }
  report.set("warnings", warnings);
  return outdated;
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
  const std::string model_path = task.destination + std::string(model_suffix);
  const std::string report_path = task.destination + std::string(report_suffix);
  const std::vector<std::string> suffixes = suffixes_in(report);
  Value::List paths;
  for (const std::string& suffix : suffixes) paths.emplace_back(task.destination + suffix);
  report.set("input", task.input);
  report.set("output", suffixes.back() == model_suffix ? Value(model_path) : Value());
  report.set("products", paths);

  if (is_worth_sweeping(report_path)) files::remove_abandoned_files({model_path});
  const files::NameLock lock(model_path);
  std::vector<std::string> leaving = sort_out_earlier_files(task, report_path, report);
  std::vector<files::StagedFile> staged;
  staged.reserve(suffixes.size());
  staged.emplace_back(report_path, to_json(report, 2) + '\n');
  for (const std::string& suffix : suffixes) {
    if (suffix == report_suffix) continue;
    const Bytes contents = read_draft(task.draft() + suffix, report["hashes"][suffix]);
    staged.emplace_back(task.destination + suffix, contents.span(), model_path);
    if (suffix != model_suffix) leaving.push_back(task.destination + suffix);
  }

  // Several files cannot change at once, so the old model leaves before a new product comes.
  if (suffixes.size() > 2 && suffixes.back() == model_suffix) leaving.insert(leaving.begin(), model_path);
  for (const std::string& path : leaving) {
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) throw files::FileError("write", path, errno);
    std::string folder = parent_folder(path);
    while (folder.size() > task.destination.size() && ::rmdir(folder.c_str()) == 0) folder = parent_folder(folder);
  }
  files::StagedFile::commit(staged);
  return report;
}

}  // namespace tflpipe::daemon
