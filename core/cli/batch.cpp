#include "cli/batch.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <filesystem>
#include <map>
#include <set>

#include "support/files/listed_files.h"
#include "support/files/stem.h"
#include "tflpipe/error.h"

namespace tflpipe::cli {
namespace {

namespace fs = std::filesystem;

// Nobody means a folder by these, whether or not the pipeline makes such a file.
bool has_file_extension(const fs::path& path) {
  constexpr std::array extensions{".onnx", ".tmdl", ".mace", ".h",    ".hpp", ".c",    ".cc",
                                  ".cpp",  ".json", ".html", ".csv",  ".txt", ".npy",  ".npz",
                                  ".bin",  ".pb",   ".tfl",  ".lite", ".zip", ".yaml", ".tfltext"};
  return std::ranges::any_of(extensions,
                             [&](const char* known) { return boost::iequals(path.extension().string(), known); });
}

bool names_a_file(const std::string& output) {
  std::error_code ignored;
  if (files::has_model_extension(output)) return true;
  if (fs::is_regular_file(output, ignored)) return fs::path(output).has_extension();
  return has_file_extension(output) && !fs::is_directory(output, ignored);
}

Job job_for(const fs::path& input, const fs::path& output, const fs::path& subfolder) {
  fs::path stem = output.stem();
  // As in m.mace.cc.
  if (!files::has_model_extension(output.string()) && has_file_extension(stem)) stem = stem.stem();
  return {{output, output.parent_path() / stem}, input, stem, (subfolder / stem).lexically_normal()};
}

fs::path spelling_of(const fs::path& path) { return fs::absolute(path).lexically_normal(); }

fs::path real_path_of(const fs::path& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path), error);
  return error ? fs::absolute(path) : resolved;
}

struct Listing {
  std::set<fs::path> models;
  bool holds_output = false;
};

// Hidden files, and earlier results in an output folder that lies inside, are not inputs.
Listing models_in(const fs::path& folder, const fs::path& output) {
  Listing found;
  std::error_code ignored;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::recursive_directory_iterator(); ++entry) {
    const bool is_hidden = entry->path().filename().string().starts_with('.');
    const bool is_output = entry->is_directory() && fs::equivalent(entry->path(), output, ignored);
    found.holds_output = found.holds_output || is_output;
    if (is_hidden || is_output) entry.disable_recursion_pending();
    else if (!entry->is_directory() && files::has_model_extension(entry->path().string()))
      found.models.insert(entry->path());
  }
  if (found.models.empty())
    throw UsageError(fmt::format("the folder {} holds no .tflite file", printable(folder.string())));
  return found;
}

// Among the inputs, a model that no report accounts for is one of them.
void refuse_to_overwrite_original(const Job& job) {
  std::error_code ignored;
  if (!fs::is_regular_file(job.output, ignored)) return;
  const files::Hashes earlier = files::listed_files(job.base, job.report());
  if (earlier.contains(".tflite") && files::has_hash(job.output, earlier.at(".tflite"))) return;
  throw UsageError(printable(fmt::format(
      "the result of {} would overwrite the input {}, which is no earlier run's result; choose another folder with -o",
      job.input, job.output)));
}

void refuse_clashes(const std::vector<Job>& jobs, const InputFiles& inputs) {
  std::map<fs::path, const Job*> writers;
  for (const Job& job : jobs) {
    const auto [writer, is_first] = writers.emplace(real_path_of(job.output), &job);
    if (!is_first)
      throw UsageError(printable(
          fmt::format("{} and {} would both be written to {}", writer->second->input, job.input, job.output)));
    if (!job.in_place) inputs.refuse_to_overwrite(job.output);
    inputs.refuse_to_overwrite(job.report());
  }
}

}  // namespace

std::vector<Job> plan_jobs(const std::vector<std::string>& paths, const std::string& output, InputFiles& inputs) {
  const bool is_named = names_a_file(output);
  std::vector<Job> jobs;
  const auto add = [&](const fs::path& input, const fs::path& subfolder) {
    const fs::path file =
        is_named ? fs::path(output) : (output / subfolder / (files::stem_of(input) + ".tflite")).lexically_normal();
    jobs.push_back(job_for(input, file, subfolder));
    // Spelling the input's own path is the one way to replace an input.
    jobs.back().in_place = files::has_model_extension(output) && spelling_of(input) == spelling_of(output);
    inputs.add(input);
  };
  bool writes_among_inputs = false;
  for (const std::string& path : paths) {
    std::error_code ignored;
    if (!fs::is_directory(path, ignored)) {
      add(path, "");
      continue;
    }
    const Listing listing = models_in(path, output);
    for (const fs::path& model : listing.models) add(model, model.parent_path().lexically_relative(path));
    writes_among_inputs = writes_among_inputs || listing.holds_output;
  }
  refuse_clashes(jobs, inputs);
  if (writes_among_inputs) std::ranges::for_each(jobs, refuse_to_overwrite_original);
  return jobs;
}

Job with_products_known(const Job& job, const std::string& output, const std::vector<Product>& products) {
  std::error_code ignored;
  const bool is_product =
      job.output != output && !fs::exists(output, ignored) && product_named_by(output, products) != nullptr;
  return is_product ? job_for(job.input, output, "") : job;
}

const Product* product_named_by(const std::string& path, const std::vector<Product>& products) {
  const std::string extension = fs::path(path).extension();
  const auto fit = [&](const Product& product) -> std::size_t {
    if (extension.empty() || product.suffix.find('/') != std::string::npos) return 0;
    if (!boost::iends_with(product.suffix, extension)) return 0;
    return boost::iends_with(path, product.suffix) ? product.suffix.size() : 1;
  };
  const auto best = std::ranges::max_element(products, {}, fit);
  return best != products.end() && fit(*best) > 0 ? &*best : nullptr;
}

}  // namespace tflpipe::cli
