#include "support/files/product_set.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>

#include "support/files/staged_file.h"
#include "support/files/stem.h"

namespace tflpipe::files {
namespace {

namespace fs = std::filesystem;

void remove_file(const std::string& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) throw FileError("write", path, errno);
}

// Those such as <stem>.ops go with their last file.
void remove_emptied_folders(const std::string& path, const std::string& base) {
  fs::path folder = fs::path(path).parent_path();
  while (folder.string().size() > base.size() && ::rmdir(folder.c_str()) == 0) folder = folder.parent_path();
}

}  // namespace

bool Destination::writes_model() const { return has_model_extension(output); }

ProductSet::ProductSet(Destination destination, std::vector<std::string> paths,
                       const std::function<bool(const std::string&)>& is_input)
    : destination_(std::move(destination)), paths_(std::move(paths)), lock_(destination_.output) {
  for (const std::string& path : paths_) {
    if (destination_.writes_model()) retire_report_of(path);
  }
  const std::set<std::string> written(paths_.begin(), paths_.end());
  const bool succeeded = written.contains(destination_.output);
  for (const auto& [suffix, hash] : listed_files(destination_.base, destination_.report())) {
    const std::string path = destination_.base + suffix;
    // The report of m.onnx has the name of that of m.onnx.tflite.
    if (written.contains(path) || (!destination_.writes_model() && suffix == ".tflite")) continue;
    if (!succeeded && !destination_.is_account(path)) kept_[suffix] = hash;
    else if (!is_input(path)) (has_hash(path, hash) ? outdated_ : edited_).push_back(path);
  }
}

// A product that was once asked for by name has a report of its own, which is not true of its successor.
void ProductSet::retire_report_of(const std::string& product) {
  const Destination named{.output = product, .base = destination_.base};
  if (named.writes_model()) return;
  const Hashes listed = listed_files(named.base, named.report());
  if (!listed.contains(product.substr(named.base.size()))) return;
  const auto page = listed.find(named.page().substr(named.base.size()));
  if (page != listed.end() && has_hash(named.page(), page->second)) outdated_.push_back(named.page());
  outdated_.push_back(named.report());
}

void ProductSet::note_earlier_files(Value& report) const {
  if (!kept_.empty()) report.set("kept", Value::Map(kept_.begin(), kept_.end()));
  Value::List warnings = report["warnings"].as_list();
  if (!kept_.empty() && !destination_.in_place)
    warnings.emplace_back(destination_.output + " and its products are still those of an earlier run");
  for (const std::string& path : edited_)
    warnings.emplace_back(path + " belongs to an earlier run, but has been changed since and so stays");
  report.set("warnings", warnings);
}

void ProductSet::replace(Value& report, const std::function<Bytes(std::size_t)>& contents) const {
  const std::string& output = destination_.output;
  note_earlier_files(report);
  std::vector<StagedFile> staged;
  staged.reserve(paths_.size() + 1);
  staged.emplace_back(destination_.report(), to_json(report, 2) + '\n');
  for (std::size_t index = 0; index < paths_.size(); ++index)
    staged.emplace_back(paths_[index], contents(index).span(), output);

  // Several files cannot change at once, so the old model leaves before a new product comes. Without any it is
  // replaced in one step, and a reader always finds one.
  const auto is_product = [&](const std::string& path) { return path != output && !destination_.is_account(path); };
  if (std::ranges::any_of(paths_, is_product) && !destination_.in_place) remove_file(output);
  for (const std::string& path : paths_) {
    if (path != output) remove_file(path);
  }
  for (const std::string& path : outdated_) {
    remove_file(path);
    remove_emptied_folders(path, destination_.base);
  }
  StagedFile::commit(staged);
}

}  // namespace tflpipe::files
