#include "jobs/inputs.h"

#include <fmt/core.h>

#include <filesystem>

#include "jobs/task.h"
#include "support/files/listed_files.h"
#include "support/files/read.h"
#include "support/files/stem.h"

namespace tflpipe::daemon {
namespace {

namespace fs = std::filesystem;

bool is_same(const fs::path& one, const fs::path& other) {
  std::error_code absent;
  return fs::equivalent(one, other, absent);
}

// With the links in its folders resolved, but not the last name, which a rename replaces.
std::string real_place(const std::string& path) {
  std::error_code error;
  const fs::path folder = fs::weakly_canonical(parent_folder(path), error);
  return error ? path : (folder / file_name(path)).native();
}

std::string without_extension(const std::string& model) { return parent_folder(model) + '/' + files::stem_of(model); }

std::string origin_of(const std::string& model) {
  try {
    const std::string report = without_extension(model) + std::string(report_suffix);
    return stamp_of(report) ? parse_json(files::read_file(report).text())["input"].as_string() : "";
  } catch (const Error&) {
    return {};
  }
}

bool is_earlier_product(const Task& task, const std::string& suffix) {
  const files::Hashes listed = files::listed_files(task.destination, task.destination + std::string(report_suffix));
  return listed.contains(suffix) ? files::has_hash(task.destination + suffix, listed.at(suffix))
                                 : task.has_run_before || suffix == report_suffix;
}

// Two daemons can feed each other, and neither knows of the other but by the reports beside its inputs.
std::string ancestor_at(const std::string& place, std::string model) {
  constexpr int longest_chain = 16;
  for (int link = 0; link < longest_chain; ++link) {
    model = origin_of(model);
    if (!model.starts_with('/')) break;
    if (real_place(without_extension(model)) == place) return model;
  }
  return {};
}

}  // namespace

void Inputs::add(Model model) {
  const std::scoped_lock lock(mutex_);
  models_.insert(std::move(model));
}

void Inputs::remove(const Model& model) {
  const std::scoped_lock lock(mutex_);
  models_.erase(model);
}

std::vector<Inputs::Model> Inputs::read_through(const std::string& path) const {
  const std::optional<FileStamp> stamp = stamp_of(path);
  if (!stamp) return {};
  std::vector<Model> found;
  {
    const std::scoped_lock lock(mutex_);
    auto model = models_.lower_bound({stamp->inode, "", nullptr});
    for (; model != models_.end() && model->inode == stamp->inode; ++model) found.push_back(*model);
  }
  // A regular file in another folder outlives a link to it, hard or symbolic.
  std::erase_if(found, [&](const Model& model) {
    std::error_code absent;
    return !is_same(model.path, path) ||
           (!fs::is_symlink(model.path, absent) && !is_same(parent_folder(model.path), parent_folder(path)));
  });
  return found;
}

std::string danger_to_inputs(const Task& task, const std::vector<std::string>& suffixes) {
  const WatchSettings& settings = *task.settings;
  const std::string place = real_place(task.destination);
  const bool is_below_watched = is_inside(place, settings.folder);
  if ((is_below_watched && !is_among(settings.own_folders, place, settings.folder)) ||
      is_same(parent_folder(place), parent_folder(task.input))) {
    return fmt::format(
        "its products would land in the watched folder, as {}{}; rename its sub-folder, or remove the "
        "link or mount that leads there",
        place, model_suffix);
  }
  if (const std::string ancestor = ancestor_at(place, task.input); !ancestor.empty())
    return fmt::format("it was made from {}, which its products would replace; choose another output folder", ancestor);

  const auto overwrites = [](const std::string& product, const std::string& input) {
    return fmt::format("its product {} would overwrite {}; move or rename one of them", product,
                       input == product ? "a file that tflpipe did not make" : "the input " + input);
  };
  for (const std::string& suffix : suffixes) {
    const std::string product = task.destination + suffix;
    for (const Inputs::Model& model : task.inputs->read_through(product)) {
      // One watch may feed another.
      if (model.watch == &settings || !is_earlier_product(task, suffix)) return overwrites(product, model.path);
    }
    for (const std::string& source : task.recipe->sources) {
      if (is_same(source, product)) return overwrites(product, source);
    }
    if (is_below_watched && stamp_of(product) && !is_earlier_product(task, suffix)) return overwrites(product, product);
  }
  return {};
}

}  // namespace tflpipe::daemon
