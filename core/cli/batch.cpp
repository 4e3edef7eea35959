#include "cli/batch.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "files/stem.h"
#include "pipeline/model_file.h"
#include "tflpipe/error.h"

namespace tflpipe::cli {
namespace {

namespace fs = std::filesystem;

fs::path identity_of(const fs::path& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path), error);
  return error ? fs::absolute(path) : resolved;
}

// Hidden files, and earlier results in an output folder that lies inside, are not inputs.
std::set<fs::path> models_in(const fs::path& folder, const fs::path& output) {
  std::set<fs::path> models;
  std::error_code ignored;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::recursive_directory_iterator(); ++entry) {
    const bool is_hidden = entry->path().filename().string().starts_with('.');
    if (is_hidden || (entry->is_directory() && fs::equivalent(entry->path(), output, ignored)))
      entry.disable_recursion_pending();
    else if (!entry->is_directory() && has_model_extension(entry->path().string())) models.insert(entry->path());
  }
  if (models.empty()) throw UsageError(fmt::format("the folder {} holds no .tflite file", printable(folder.string())));
  return models;
}

void refuse_clashes(const std::vector<Job>& jobs, bool output_is_named) {
  std::set<fs::path> inputs;
  for (const Job& job : jobs) inputs.insert(identity_of(job.input));
  std::map<fs::path, const Job*> writers;
  for (const Job& job : jobs) {
    const fs::path model = identity_of(job.model);
    const auto [writer, is_first] = writers.emplace(model, &job);
    if (!is_first)
      throw UsageError(
          printable(fmt::format("{} and {} would both be written to {}", writer->second->input, job.input, job.model)));
    if (inputs.contains(model) && !output_is_named) {
      throw UsageError(printable(
          fmt::format("the result would overwrite the input {}; choose another folder, or name that very file with -o",
                      job.model)));
    }
  }
}

}  // namespace

std::vector<Job> plan_jobs(const std::vector<std::string>& inputs, const std::string& output) {
  const bool output_is_named = has_model_extension(output);
  std::vector<Job> jobs;
  const auto add = [&](const fs::path& input, const fs::path& subfolder) {
    const fs::path model = output_is_named
                               ? fs::path(output)
                               : (output / subfolder / (files::stem_of(input) + ".tflite")).lexically_normal();
    jobs.push_back({input, model, model.parent_path() / model.stem(), model.stem(),
                    (subfolder / model.stem()).lexically_normal()});
  };
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (!fs::is_directory(input, ignored)) {
      add(input, "");
      continue;
    }
    for (const fs::path& model : models_in(input, output)) add(model, model.parent_path().lexically_relative(input));
  }
  refuse_clashes(jobs, output_is_named);
  return jobs;
}

}  // namespace tflpipe::cli
