// tflpiped, which `tflpipe watch` and `tflpipe status` become, and which a launcher starts on a node.

#include <fmt/core.h>

#include <filesystem>

#include "cluster/node.h"
#include "commands/command.h"
#include "daemon.h"
#include "status.h"

namespace tflpipe::daemon {
namespace {

using commands::Arguments;
using commands::Command;
using commands::Parameter;
using yaml::Node;

/// A parameter of `watch` that stands for a key of the configuration, so that both are read and checked in one way.
struct Flag {
  enum class Scope : std::uint8_t { Daemon, Watch };
  Parameter parameter;
  std::string key;
  Scope scope = Scope::Watch;

  yaml::Entry entry(const Arguments& arguments) const {
    const yaml::Position position{std::make_shared<const std::string>(parameter.key())};
    std::vector<Node> items;
    for (const std::string& text : arguments.all(parameter.key())) items.push_back(Node::scalar(text, false, position));
    return {Node::scalar(key, false, {}),
            parameter.count == Parameter::Count::Any ? Node::list(items, position) : items.back()};
  }
};

std::vector<Flag> watch_flags() {
  using enum Flag::Scope;
  return {
      {{"DIR", "", "The folder to watch, with its sub-folders"}, "dir"},
      {{"--pipeline", "PIPELINE", "A pipeline file or a shipped pipeline's name"}, "pipeline"},
      {{"-o,--output", "DIR", "Where the products and the ledger go"}, "output"},
      {commands::set_parameter(), "set"},
      {commands::plugin_path_parameter(), "plugin_path"},
      {commands::verify_parameter(), "verify"},
      {{"-j,--jobs", "N", "How many jobs may run at once (default: one a core)"}, "jobs", Daemon},
      {{"--http", "ADDRESS", "Serve a live page, such as at 127.0.0.1:8080"}, "http", Daemon},
      {{"--timeout", "TIME", "Stop a job that takes longer (default: 1h)"}, "timeout"},
      {{"--memory", "SIZE", "Stop a job that takes more memory, such as 4GiB"}, "memory"},
      {{"--poll", "TIME", "List the folder this often instead of using inotify"}, "poll"},
      {{"--settle", "TIME", "How long a file must stay unchanged (default: 1s)"}, "settle"},
      {{"--log", "FORMAT", "Log as text (the default) or as json"}, "log", Daemon},
  };
}

Config config_of_flags(const Arguments& arguments) {
  if (!arguments.has("DIR") || !arguments.has("--pipeline") || !arguments.has("--output")) {
    throw UsageError(
        "watch needs DIR, --pipeline and -o, as in `tflpipe watch incoming --pipeline optimize -o ready`, or else "
        "--config");
  }
  std::vector<yaml::Entry> daemon_keys;
  std::vector<yaml::Entry> watch_keys;
  for (const Flag& flag : watch_flags()) {
    if (arguments.has(flag.parameter.key()))
      (flag.scope == Flag::Scope::Daemon ? daemon_keys : watch_keys).push_back(flag.entry(arguments));
  }
  daemon_keys.push_back({Node::scalar("watch", false, {}), Node::list({Node::map(watch_keys, {})}, {})});
  Config config = read_config(Node::map(daemon_keys, {}), std::filesystem::current_path());
  // In a configuration file this is a share that is not mounted yet, but here it is a slip.
  const std::string& folder = config.watches.front()->folder;
  if (!std::filesystem::is_directory(folder))
    throw UsageError(fmt::format("cannot watch {}: there is no such folder; make it first", folder));
  return config;
}

int run_watch(const Arguments& arguments) {
  for (const Flag& flag : watch_flags()) {
    if (arguments.has("--config") && arguments.has(flag.parameter.key()))
      throw UsageError(
          fmt::format("--config excludes {}; give the key '{}' in that file", flag.parameter.key(), flag.key));
  }
  watch(arguments.has("--config") ? load_config(arguments.get("--config")) : config_of_flags(arguments));
  return 0;
}

Command watch_command() {
  Command command{"watch",
                  "Run a pipeline on each model that lands in a folder",
                  {},
                  run_watch,
                  {"incoming --pipeline optimize -o ready --http 127.0.0.1:8080", "--config watch.yaml"}};
  for (const Flag& flag : watch_flags()) command.parameters.push_back(flag.parameter);
  command.parameters.push_back(
      {"--config", "FILE", "Read all settings from a file instead, for several folders and pipelines"});
  return command;
}

int run_status(const Arguments& arguments) {
  if (arguments.has("--config") == arguments.has("--output"))
    throw UsageError("status needs -o DIR or --config FILE, and not both");
  print_status(arguments.has("--config") ? state_folder_of_config(arguments.get("--config"))
                                         : private_folder_of(arguments.get("--output")),
               arguments.has("--json"));
  return 0;
}

Command status_command() {
  return {"status",
          "Show what the watch daemon has done",
          {{"-o,--output", "DIR", "The daemon's output folder"},
           {"--config", "FILE", "The daemon's configuration file"},
           {"--json", "", "Print one line of JSON for each model and pipeline"}},
          run_status,
          {"-o ready"}};
}

int dispatch(std::span<char*> words) {
  if (!words.empty() && std::string_view(words[0]) == "run") return run_on_node({words.begin(), words.end()});
  for (const Command& command : {watch_command(), status_command()}) {
    if (!words.empty() && command.name == words[0]) return commands::parse_and_run(command, words.subspan(1));
  }
  throw UsageError("tflpiped is run as `tflpipe watch` or `tflpipe status`");
}

}  // namespace
}  // namespace tflpipe::daemon

int main(int count, char** arguments) {
  try {
    return tflpipe::daemon::dispatch({arguments + 1, arguments + count});
  } catch (const std::exception& failure) {
    fmt::print(stderr, "error: {}\n", tflpipe::printable(failure.what()));
    const auto* error = dynamic_cast<const tflpipe::Error*>(&failure);
    return error != nullptr ? error->exit_status() : 1;
  }
}
