#include "watch/recipe.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/files/digest.h"
#include "system/file_tree.h"
#include "system/writers.h"
#include "tflpipe/installation.h"

namespace tflpipe::daemon {
namespace {

using namespace std::chrono_literals;

constexpr Duration poll_interval = 1s;
constexpr Duration poll_pause_per_file = 2ms;
constexpr Duration pause_while_broken = 2s;

Launch validation(const WatchSettings& settings) {
  Launch launch{.command = {settings.program, "validate", settings.pipeline, "--json"},
                .folder = settings.working_folder};
  launch.command.insert(launch.command.end(), settings.pipeline_arguments.begin(), settings.pipeline_arguments.end());
  return launch;
}

std::string complaint(const Exit& exit) { return (exit.status ? "" : "tflpipe validate ") + exit.reason(); }

FileTree files_of(const std::string& source, const std::vector<std::string>& own_folders) {
  if (const auto stamp = stamp_of(source)) return {.files = {{source, *stamp}}};
  const auto is_data = [&](const std::string& path) {
    return path == source || (!file_name(path).starts_with('.') && !is_among(own_folders, path, source));
  };
  FileTree tree = list_files(source, is_data, is_data);
  std::ranges::sort(tree.files, {}, &FileTree::File::path);
  return tree;
}

struct Inventory {
  std::string stamp;
  std::int64_t files = 0;
};

Inventory take_inventory(const std::vector<std::string>& sources, const WatchSettings& settings) {
  std::string text;
  std::int64_t count = 0;
  for (const std::string& source : sources) {
    for (const auto& [path, stamp] : files_of(source, settings.own_folders).files) {
      text += fmt::format("{} {} {} {} {}\n", path, stamp.size, stamp.modified_ns, stamp.changed_ns, stamp.inode);
      ++count;
    }
  }
  return {files::digest(text), count};
}

// A line for each file.
std::string describe_contents(const std::string& source, const FileTree& tree) {
  if (!tree.problem.empty()) throw Error(tree.problem);
  std::string text;
  for (const FileTree::File& file : tree.files)
    text += fmt::format("\n{} {}", file.path.substr(source.size()), files::digest_of_file(file.path));
  return text;
}

void digest_contents(Recipe& recipe, const WatchSettings& settings) {
  std::string text = to_json(Value::List{version(), settings.pipeline, settings.pipeline_arguments, settings.verify});
  for (const std::string& source : recipe.sources) {
    const FileTree tree = files_of(source, settings.own_folders);
    for (const FileTree::File& file : tree.files) {
      if (kernel_knows_writer(file.path).value_or(false)) throw Error("a writer still has " + file.path + " open");
    }
    const std::string contents = describe_contents(source, tree);
    recipe.source_digests[source] = files::digest(contents);
    text += contents;
  }
  recipe.digest = files::digest(text);
}

}  // namespace

std::string digest_of_source(const std::string& source, const std::vector<std::string>& own_folders) {
  return files::digest(describe_contents(source, files_of(source, own_folders)));
}

bool Recipe::is_untouched(const WatchSettings& settings) const {
  return take_inventory(sources, settings).stamp == stamp;
}

void require_valid_pipeline(EventLoop& loop, const WatchSettings& settings) {
  const Child child(loop, validation(settings), [&](const Exit& exit) {
    if (exit.status != 0) throw UsageError(complaint(exit));
    loop.stop();
  });
  loop.run();
}

RecipeWatcher::RecipeWatcher(EventLoop& loop, SharedSettings settings, Callback on_change)
    : loop_(loop), settings_(std::move(settings)), on_change_(std::move(on_change)) {
  validate();
}

void RecipeWatcher::refresh() {
  if (std::exchange(current_, nullptr)) validate();
}

void RecipeWatcher::validate() {
  step_ = std::make_shared<Child>(loop_, validation(*settings_), [this](const Exit& exit) {
    const Value listed = exit.status == 0 ? exit.json("files")["files"] : Value();
    if (listed.kind() != Value::Kind::List) return fail(complaint(exit));
    std::vector<std::string> sources;
    for (const Value& path : listed.as_list()) sources.push_back(path.as_string());
    read_sources(std::move(sources));
  });
}

// An edit during validation may change which files count. So a reading stands only if the stamps were the same before
// the validation and after the reading.
void RecipeWatcher::read_sources(std::vector<std::string> sources) {
  struct Reading {
    Recipe recipe;
    std::string problem{};
  };
  const auto read = [sources = std::move(sources), settings = settings_, last_stamp = last_stamp_]() -> Reading {
    Recipe recipe{.digest = "", .sources = sources, .stamp = take_inventory(sources, *settings).stamp};
    try {
      if (recipe.stamp == last_stamp) digest_contents(recipe, *settings);
    } catch (const Error& error) {
      return {recipe, error.what()};
    }
    if (!recipe.is_untouched(*settings)) recipe.digest.clear();
    return {recipe};
  };
  step_ = loop_.in_background(read, [this](Reading reading) {
    // Files that are being written get time to settle; at the start there is no sign of that.
    const Duration pause = std::exchange(last_stamp_, reading.recipe.stamp).empty() ? 0s : settings_->settle;
    if (!reading.problem.empty()) return fail(std::move(reading.problem));
    if (reading.recipe.digest.empty()) {
      step_ = loop_.after(pause, [this] { validate(); });
      return;
    }
    current_ = std::make_shared<const Recipe>(std::move(reading.recipe));
    problem_.clear();
    poll(poll_interval);
    on_change_();
  });
}

// What would mend the pipeline may be a file that does not exist yet, so there is nothing to watch.
void RecipeWatcher::fail(std::string problem) {
  problem_ = std::move(problem);
  step_ = loop_.after(pause_while_broken, [this] { validate(); });
}

void RecipeWatcher::poll(Duration pause) {
  step_ = loop_.after(pause, [this] {
    const auto look = [recipe = current_, settings = settings_] { return take_inventory(recipe->sources, *settings); };
    step_ = loop_.in_background(look, [this](const Inventory& inventory) {
      if (inventory.stamp != current_->stamp) refresh();
      else poll(std::max(poll_interval, poll_pause_per_file * inventory.files));
    });
  });
}

}  // namespace tflpipe::daemon
