#include "cluster/ticket.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>
#include <filesystem>

#include "support/files/read.h"
#include "support/files/staged_file.h"
#include "tflpipe/installation.h"

namespace tflpipe::daemon {
namespace {

namespace fs = std::filesystem;

// Hidden, as no product is.
std::string ticket_path(const std::string& workspace) { return workspace + "/.ticket"; }
std::string taken_path(const std::string& workspace) { return workspace + "/.taken"; }

}  // namespace

void issue_ticket(const Task& task) {
  const WatchSettings& settings = *task.settings;
  // A node may have its own build of this version.
  const std::string shipped_plugins = parent_folder(parent_folder(settings.program)) + "/lib/tflpipe";
  Value::Map sources;
  for (const auto& [source, digest] : task.recipe->source_digests) {
    if (!is_inside(source, shipped_plugins)) sources.emplace_back(source, digest);
  }
  const Value terms = Value::Map{{"version", version()},
                                 {"content", task.content},
                                 {"sources", std::move(sources)},
                                 {"own_folders", settings.own_folders}};
  files::StagedFile(ticket_path(task.workspace), to_json(terms)).commit();
  // The launcher may run the job as another user, who has been allowed to write to the output.
  std::error_code error;
  const fs::perms allowed = fs::status(settings.output, error).permissions();
  if (!error) fs::permissions(task.workspace, allowed, fs::perm_options::add, error);
}

// A listing, since NFS would remember for a while that the name was not there.
bool is_ticket_taken(const std::string& workspace) {
  const auto enter = [&](const std::string& folder) { return folder == workspace; };
  const auto take = [&](const std::string& path) { return path == taken_path(workspace); };
  return !list_files(workspace, enter, take).files.empty();
}

Ticket::Ticket(std::string workspace) : workspace_(std::move(workspace)) {
  try {
    terms_ = parse_json(files::read_file(ticket_path(workspace_)).text());
  } catch (const files::FileError& error) {
    throw Error(fmt::format("does not see the output folder {} as the daemon does: {}",
                            parent_folder(parent_folder(workspace_)), std::generic_category().message(error.code())));
  }
}

void Ticket::require_same_view(const std::string& input) const {
  if (terms_["version"] != Value(version()))
    throw Error(fmt::format("has tflpipe {}, and the daemon {}", version(), terms_["version"].as_string()));
  const auto differs = [](const std::string& path) { return Error("does not see " + path + " as the daemon does"); };
  if (content_of(input) != terms_["content"].as_string()) throw differs(input);
  std::vector<std::string> own_folders;
  for (const Value& folder : terms_["own_folders"].as_list()) own_folders.push_back(folder.as_string());
  for (const auto& [source, digest] : terms_["sources"].as_map()) {
    if (digest_of_source(source, own_folders) != digest.as_string()) throw differs(source);
  }
}

bool Ticket::take() const {
  try {
    const files::Descriptor taken(taken_path(workspace_), O_WRONLY | O_CREAT | O_EXCL);
    return true;
  } catch (const files::FileError& error) {
    if (error.code() != EEXIST) throw;
    return false;
  }
}

bool Ticket::is_withdrawn() const { return !stamp_of(ticket_path(workspace_)); }

}  // namespace tflpipe::daemon
