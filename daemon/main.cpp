// tflpiped, which `tflpipe watch` and `tflpipe status` become.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <filesystem>

#include "daemon.h"
#include "status.h"
#include "yaml/parse.h"

namespace tflpipe::daemon {
namespace {

using yaml::Node;

/// An option of `watch` that stands for a key of the configuration, so that both are read and checked in one way.
struct Flag {
  enum class Scope : std::uint8_t { Daemon, Watch };
  std::string names;
  std::string placeholder;
  std::string help;
  std::string key;
  Scope scope = Scope::Watch;
  bool repeats = false;
  std::vector<std::string> given{};

  Node to_node() const {
    const yaml::Position position{std::make_shared<const std::string>(names.substr(names.rfind(',') + 1))};
    std::vector<Node> items;
    items.reserve(given.size());
    for (const std::string& text : given) items.push_back(Node::scalar(text, false, position));
    if (key != "set") return repeats ? Node::list(items, position) : items.front();
    std::vector<yaml::Entry> entries;
    for (const Node& item : items) {
      const std::string& text = item.as_string();
      const std::size_t sign = text.find('=');
      if (sign == std::string::npos) throw item.error("expected NAME=VALUE, not " + item.describe());
      entries.push_back(
          {Node::scalar(text.substr(0, sign), true, position), yaml::parse(text.substr(sign + 1), "--set " + text)});
    }
    return Node::map(entries, position);
  }
};

std::vector<Flag> watch_flags() {
  using enum Flag::Scope;
  return {
      {"DIR", "", "The folder to watch, with its sub-folders", "dir"},
      {"--pipeline", "PIPELINE", "A pipeline's path, or the name of a shipped one", "pipeline"},
      {"-o,--output", "DIR", "Where the products and the ledger go", "output"},
      {"--set", "NAME=VALUE", "Set a parameter of the pipeline", "set", Watch, true},
      {"--plugin-path", "DIR", "Also load the plugins in this folder", "plugin_path", Watch, true},
      {"--jobs", "N", "How many jobs may run at once (default: one for each core)", "jobs", Daemon},
      {"--http", "ADDRESS", "Serve a live page, such as at 127.0.0.1:8080", "http", Daemon},
      {"--timeout", "TIME", "Stop a job that takes longer (default: 1h)", "timeout"},
      {"--memory", "SIZE", "Stop a job that takes more memory, such as 4GiB", "memory"},
      {"--poll", "TIME", "List the folder this often, on a share that gives no events", "poll"},
      {"--settle", "TIME", "How long a file must stay unchanged (default: 1s)", "settle"},
      {"--log", "FORMAT", "text or json", "log", Daemon},
  };
}

Config config_from(const std::vector<Flag>& flags) {
  std::vector<yaml::Entry> daemon_keys;
  std::vector<yaml::Entry> watch_keys;
  for (const Flag& flag : flags) {
    const bool is_required = flag.key == "dir" || flag.key == "pipeline" || flag.key == "output";
    if (flag.given.empty() && is_required) throw UsageError("watch needs DIR, --pipeline and -o, or else --config");
    if (flag.given.empty()) continue;
    (flag.scope == Flag::Scope::Daemon ? daemon_keys : watch_keys)
        .push_back({Node::scalar(flag.key, false, {}), flag.to_node()});
  }
  daemon_keys.push_back({Node::scalar("watch", false, {}), Node::list({Node::map(watch_keys, {})}, {})});
  Config config = read_config(Node::map(daemon_keys, {}), std::filesystem::current_path());
  // In a configuration file this is a share that is not mounted yet, but here it is a slip.
  const std::string& folder = config.watches.front()->folder;
  if (!std::filesystem::is_directory(folder))
    throw UsageError(fmt::format("cannot watch {}: there is no such folder", folder));
  return config;
}

int run(int count, char** arguments) {
  CLI::App program("The daemon of tflpipe", "tflpipe");
  program.require_subcommand(1);
  std::string config_file;

  CLI::App& watch_command = *program.add_subcommand("watch", "Run a pipeline on every model that arrives in a folder");
  CLI::Option* watch_config =
      watch_command
          .add_option("--config", config_file, "Read all settings from a file, for several folders and pipelines")
          ->type_name("FILE");
  std::vector<Flag> flags = watch_flags();
  for (Flag& flag : flags) {
    CLI::Option* option = watch_command.add_option(flag.names, flag.given, flag.help)
                              ->option_text(flag.placeholder.empty() ? " " : flag.placeholder);
    option->expected(1)->allow_extra_args(false)->excludes(watch_config);
    if (flag.repeats) option->take_all();
  }
  watch_config->option_text("FILE");

  std::string output;
  bool as_json = false;
  CLI::App& status_command = *program.add_subcommand("status", "Show the jobs of a watched folder");
  CLI::Option* status_config =
      status_command.add_option("--config", config_file, "The daemon's configuration file")->option_text("FILE");
  status_command.add_option("-o,--output", output, "The daemon's output folder")
      ->option_text("DIR")
      ->excludes(status_config);
  status_command.add_flag("--json", as_json, "Print one line of JSON for each model and pipeline");

  try {
    program.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return program.exit(error);
    throw UsageError(error.what());
  }
  if (watch_command.parsed()) {
    watch(config_file.empty() ? config_from(flags) : load_config(config_file));
  } else {
    if (config_file.empty() && output.empty()) throw UsageError("status needs -o DIR or --config FILE");
    print_status(config_file.empty() ? state_folder_of_output(output) : state_folder_of_config(config_file), as_json);
  }
  return 0;
}

}  // namespace
}  // namespace tflpipe::daemon

int main(int count, char** arguments) {
  try {
    return tflpipe::daemon::run(count, arguments);
  } catch (const std::exception& failure) {
    fmt::print(stderr, "error: {}\n", tflpipe::printable(failure.what()));
    const auto* error = dynamic_cast<const tflpipe::Error*>(&failure);
    return error != nullptr ? error->exit_status() : 1;
  }
}
