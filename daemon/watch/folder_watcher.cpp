#include "watch/folder_watcher.h"

#include <fnmatch.h>

#include <algorithm>

namespace tflpipe::daemon {
namespace {

using namespace std::chrono_literals;
using Hint = FolderEvents::Hint;

// A rename brings a whole file, so it only waits for any event that is close behind.
constexpr Duration quiet_after_rename = 50ms;
// A writer that keeps its file open is probably pausing, but it may never close it.
constexpr int settles_while_open = 10;

constexpr Duration survey_after_event = 50ms;
constexpr Duration survey_while_impaired = 1s;
// With events, surveys are a safety net, spaced so that they cost a small share of a core however large the tree is.
constexpr Duration survey_at_rest = 10s;
constexpr Duration survey_pause_per_file = 2ms;

bool matches(const std::vector<std::string>& patterns, const std::string& path, const std::string& root) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    const std::size_t start = pattern.find('/') == std::string::npos ? path.rfind('/') : root.size();
    return ::fnmatch(pattern.c_str(), path.c_str() + start + 1, FNM_CASEFOLD) == 0;
  });
}

// Hidden names are how rsync, file managers and tflpipe itself mark files that are not finished.
bool is_ignored(const WatchSettings& settings, const std::string& path) {
  return file_name(path).starts_with('.') || matches(settings.exclude, path, settings.folder);
}

bool is_model(const WatchSettings& settings, const std::string& path) {
  return matches(settings.include, path, settings.folder) && !is_ignored(settings, path);
}

bool may_hold_models(const WatchSettings& settings, const std::string& folder) {
  if (folder == settings.folder) return true;
  return !is_ignored(settings, folder) && !is_ignored(settings, folder + '/') &&
         !settings.is_own(folder, settings.folder);
}

}  // namespace

FolderWatcher::FolderWatcher(EventLoop& loop, SharedSettings settings, std::function<void(const Sighting&)> on_sighting,
                             Callback on_surveyed)
    : loop_(loop),
      settings_(std::move(settings)),
      on_sighting_(std::move(on_sighting)),
      on_surveyed_(std::move(on_surveyed)) {
  try {
    if (!settings_->poll) events_ = std::make_shared<FolderEvents>();
  } catch (const files::FileError& error) {
    problem_ = error.what();
  }
  if (events_) reading_ = loop_.on_readable(events_->descriptor(), [this] { read_events(); });
  start_survey();
}

void FolderWatcher::look(const std::string& path, Hint hint) {
  const std::optional<FileStamp> stamp = stamp_of(path);
  if (!stamp) {
    open_.erase(path);
    if (known_.erase(path) > 0) on_sighting_({path, std::nullopt, {}});
    return;
  }
  // A new link has contents from the start, and is never closed.
  if (hint == Hint::Written || (hint == Hint::Opened && stamp->size == 0)) open_.insert(path);
  else if (hint != Hint::Look) open_.erase(path);

  if (std::exchange(known_[path], *stamp) == *stamp && hint == Hint::Look) return;
  const Duration settle = settings_->settle * (open_.contains(path) ? settles_while_open : 1);
  on_sighting_({path, stamp, hint == Hint::Renamed ? std::min(settle, quiet_after_rename) : settle});
}

void FolderWatcher::read_events() {
  const FolderEvents::Batch batch = events_->read();
  for (const auto& [path, hint] : batch.files) {
    if (is_model(*settings_, path)) look(path, hint);
  }
  if (batch.overflowed) open_.clear();
  if (batch.needs_survey) survey_soon();
}

void FolderWatcher::survey_soon() {
  if (std::exchange(is_survey_due_, true) || is_surveying_) return;
  survey_ = loop_.after(survey_after_event, [this] { start_survey(); });
}

void FolderWatcher::start_survey() {
  is_survey_due_ = false;
  is_surveying_ = true;
  const auto list = [settings = settings_, events = events_] {
    bool is_fully_watched = events || settings->poll;
    // A folder is watched before it is listed, so each file is seen by the one or the other.
    const auto enter = [&](const std::string& folder) {
      if (!may_hold_models(*settings, folder)) return false;
      if (events && !events->add(folder)) is_fully_watched = false;
      return true;
    };
    FileTree tree =
        list_files(settings->folder, enter, [&](const std::string& path) { return is_model(*settings, path); });
    if (events) events->drop_the_rest();
    std::ranges::sort(tree.files, {}, &FileTree::File::path);
    return Survey{std::move(tree), is_fully_watched};
  };
  survey_ = loop_.in_background(list, [this](const Survey& survey) { finish_survey(survey); });
}

void FolderWatcher::finish_survey(const Survey& survey) {
  std::vector<std::string> suspects;
  auto known = known_.begin();
  for (const auto& [path, stamp] : survey.tree.files) {
    for (; known != known_.end() && known->first < path; ++known) suspects.push_back(known->first);
    const bool is_known = known != known_.end() && known->first == path;
    if (!is_known || known->second != stamp) suspects.push_back(path);
    if (is_known) ++known;
  }
  for (; known != known_.end(); ++known) suspects.push_back(known->first);
  for (const std::string& path : suspects) look(path);

  problem_ = survey.tree.problem;
  if (problem_.empty() && !survey.is_fully_watched) {
    problem_ = "inotify has reached its limits (see sysctl fs.inotify), so the folder is polled";
  }
  const Duration usual = problem_.empty() ? survey_at_rest : survey_while_impaired;
  const Duration pause = settings_->poll.value_or(std::max(usual, survey_pause_per_file * std::ssize(known_)));
  survey_ = loop_.after(is_survey_due_ ? survey_after_event : pause, [this] { start_survey(); });
  is_surveying_ = false;
  has_surveyed_ = true;
  on_surveyed_();
}

}  // namespace tflpipe::daemon
