#include "watch/folder_watcher.h"

#include <algorithm>

#include "system/file_systems.h"
#include "watch/selection.h"

namespace tflpipe::daemon {
namespace {

using namespace std::chrono_literals;
using Hint = FolderEvents::Hint;

// A rename brings a whole file, so it only waits for any event that is close behind.
constexpr Duration quiet_after_rename = 50ms;

constexpr Duration survey_after_event = 50ms;
constexpr Duration survey_without_events = 1s;
// With events, surveys are a safety net, spaced so that they cost a small share of a core however large the tree is.
constexpr Duration survey_at_rest = 10s;
constexpr Duration survey_pause_per_file = 2ms;

}  // namespace

FolderWatcher::FolderWatcher(EventLoop& loop, const Log& log, SharedSettings settings,
                             std::function<void(const Sighting&)> on_sighting, Callback on_surveyed)
    : loop_(loop),
      log_(log),
      settings_(std::move(settings)),
      skips_(log, settings_),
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
  const std::optional<FileStamp> stamp = is_product_of_a_daemon(*settings_, path) ? std::nullopt : stamp_of(path);
  if (!stamp) {
    if (known_.erase(path) > 0) on_sighting_({path, std::nullopt, {}});
    return;
  }
  if (std::exchange(known_[path], *stamp) == *stamp && hint == Hint::Look) return;
  const Duration settle = settings_->settle;
  on_sighting_({path, stamp, hint == Hint::Renamed ? std::min(settle, quiet_after_rename) : settle});
}

void FolderWatcher::read_events() {
  const FolderEvents::Batch batch = events_->read();
  for (const auto& [path, hint] : batch.files) {
    if (reason_to_skip_file(*settings_, path).empty()) look(path, hint);
    // Most hidden files are about to be renamed, so they are left to the surveys.
    if (!known_.contains(path) && !file_name(path).starts_with('.')) skips_.note(path);
  }
  if (batch.needs_survey) survey_soon();
}

void FolderWatcher::survey_soon() {
  if (std::exchange(is_survey_due_, true) || is_surveying_) return;
  survey_ = loop_.after(survey_after_event, [this] { start_survey(); });
}

void FolderWatcher::start_survey() {
  is_survey_due_ = false;
  is_surveying_ = true;
  survey_ =
      loop_.in_background([settings = settings_, events = events_] { return take_survey(*settings, events.get()); },
                          [this](const Survey& survey) { finish_survey(survey); });
}

FolderWatcher::Survey FolderWatcher::take_survey(const WatchSettings& settings, FolderEvents* events) {
  Survey survey;
  survey.is_fully_watched = events != nullptr || settings.poll;
  // A folder is watched before it is listed, so each file is seen by the one or the other.
  const auto enter = [&](const std::string& folder) {
    if (const std::string_view reason = reason_to_skip_folder(settings, folder); !reason.empty()) {
      survey.skipped_folders.push_back({folder, reason});
      return false;
    }
    if (events != nullptr && !events->add(folder)) survey.is_fully_watched = false;
    if (!settings.poll && !survey.is_on_network) survey.is_on_network = is_on_network(folder);
    return true;
  };
  const auto take = [&](const std::string& path) { return reason_to_skip_file(settings, path).empty(); };
  survey.tree = list_files(settings.folder, enter, take);
  if (events != nullptr) events->drop_the_rest();
  std::ranges::sort(survey.tree.files, {}, &FileTree::File::path);
  return survey;
}

Duration FolderWatcher::pause_after(const Survey& survey) const {
  if (is_survey_due_) return survey_after_event;
  const Duration usual = problem_.empty() && !survey.is_on_network ? survey_at_rest : survey_without_events;
  return settings_->poll.value_or(std::max(usual, survey_pause_per_file * std::ssize(known_)));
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
  skips_.note_all(survey.skipped_folders, survey.tree.others);

  problem_ = survey.tree.problem;
  if (problem_.empty() && !survey.is_fully_watched) {
    problem_ = "inotify has reached its limits (see sysctl fs.inotify), so the folder is polled";
  }
  if (!std::exchange(is_on_network_, survey.is_on_network) && is_on_network_) {
    log_.write(Log::Level::Info, "polling", settings_->folder + " is on a network file system, so it is polled",
               {{"dir", settings_->folder}});
  }
  survey_ = loop_.after(pause_after(survey), [this] { start_survey(); });
  is_surveying_ = false;
  has_surveyed_ = true;
  on_surveyed_();
}

}  // namespace tflpipe::daemon
