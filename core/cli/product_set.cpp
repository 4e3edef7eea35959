#include "cli/product_set.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>

#include "support/files/staged_file.h"

namespace tflpipe::cli {
namespace {

namespace fs = std::filesystem;

void remove_file(const std::string& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) throw files::FileError("write", path, errno);
}

// Those such as <stem>.ops go with their last file.
void remove_emptied_folders(const std::string& path, const std::string& base) {
  fs::path folder = fs::path(path).parent_path();
  while (folder.string().size() > base.size() && ::rmdir(folder.c_str()) == 0) folder = folder.parent_path();
}

}  // namespace

ProductSet::ProductSet(const Job& job, const InputFiles& inputs, const std::vector<std::string>& paths)
    : job_(job), lock_(job.output) {
  inputs.refuse_to_overwrite(job.report());
  for (const std::string& path : paths) {
    if (path != job.output || !job.in_place) inputs.refuse_to_overwrite(path);
    if (job.writes_model() && path != job.output) retire_report_of(path);
  }
  sort_out(paths, inputs);
}

void ProductSet::sort_out(const std::vector<std::string>& paths, const InputFiles& inputs) {
  const std::set<std::string> written(paths.begin(), paths.end());
  const bool succeeded = written.contains(job_.output);
  for (const auto& [suffix, hash] : files::listed_files(job_.base, job_.report())) {
    const std::string path = job_.base + suffix;
    // The report of m.onnx has the name of that of m.onnx.tflite.
    if (written.contains(path) || (!job_.writes_model() && suffix == ".tflite")) continue;
    // A page shows the report, and so goes with it even if the products stay.
    if (!succeeded && path != job_.page()) kept_[suffix] = hash;
    else if (!inputs.contains(path)) (files::has_hash(path, hash) ? outdated_ : edited_).push_back(path);
  }
}

// A product that was once asked for by name has a report of its own, which is not true of its successor.
void ProductSet::retire_report_of(const std::string& product) {
  const Job named{.input = job_.input, .output = product, .base = job_.base, .stem = job_.stem, .name = job_.name};
  if (named.writes_model()) return;
  const files::Hashes listed = files::listed_files(job_.base, named.report());
  if (!listed.contains(product.substr(job_.base.size()))) return;
  const auto page = listed.find(named.page().substr(job_.base.size()));
  if (page != listed.end() && files::has_hash(named.page(), page->second)) outdated_.push_back(named.page());
  outdated_.push_back(named.report());
}

void ProductSet::replace(const std::string& report, const std::vector<NewFile>& products) const {
  std::vector<files::StagedFile> staged;
  staged.reserve(products.size() + 1);
  staged.emplace_back(job_.report(), report);
  for (const auto& [path, contents] : products) staged.emplace_back(path, contents.span(), job_.output);

  // Several files cannot change at once, so the old model leaves before a new product comes. Without any it is
  // replaced in one step, and a reader always finds one.
  const auto is_product = [&](const std::string& path) { return path != job_.output && path != job_.page(); };
  const bool products_change = std::ranges::any_of(products, is_product, &NewFile::path);
  if (products_change && !job_.in_place) remove_file(job_.output);
  for (const NewFile& product : products) {
    if (product.path != job_.output) remove_file(product.path);
  }
  for (const std::string& path : outdated_) {
    remove_file(path);
    remove_emptied_folders(path, job_.base);
  }
  files::StagedFile::commit(staged);
}

}  // namespace tflpipe::cli
