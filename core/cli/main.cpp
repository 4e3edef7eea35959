// The program's entry: picks the command, and turns what it throws into a message and an exit status.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>

#include "cli/advice.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/python_call.h"
#include "commands/standard_streams.h"
#include "support/files/descriptor.h"
#include "support/host.h"
#include "support/installation.h"
#include "tflpipe/pipeline.h"

namespace tflpipe {
namespace cli {
namespace {

std::string daemon_path() { return installation_prefix() + "/bin/tflpiped"; }

// The daemon is optional in the build.
bool has_daemon() { return std::filesystem::exists(daemon_path()); }

// The daemon's commands have no `run`: tflpiped parses and runs them.
std::vector<Command> all_commands() {
  return {run_command(),
          {"watch", "Run a pipeline on each model that lands in a folder", {}, {}},
          {"status", "Show what the watch daemon has done", {}, {}},
          inspect_command(),
          diff_command(),
          eval_command(),
          bench_command(),
          report_command(),
          passes_command(),
          pipelines_command(),
          validate_command(),
          new_plugin_command(),
          test_command()};
}

void print_overview(std::FILE* stream, const std::vector<Command>& commands) {
  fmt::print(stream,
             "Optimise, quantise, fit and export .tflite models, and check that they still\ncompute the same.\n\n"
             "Usage: tflpipe COMMAND [ARGUMENTS]\nTry:   tflpipe run optimize model.tflite\n\nCommands:\n");
  for (const Command& command : commands) {
    if (command.run || has_daemon()) fmt::print(stream, "  {:<12}{}\n", command.name, command.summary);
  }
  fmt::print(stream, "\n`tflpipe COMMAND --help` tells more, and `tflpipe --version` the release.\n");
}

[[noreturn]] void hand_over_to_daemon(std::span<char*> words) {
  std::string daemon = daemon_path();
  if (!has_daemon()) {
    throw Error(
        fmt::format("`tflpipe {}` needs the daemon, {}, which is not installed; build tflpipe on Linux with "
                    "-DTFLPIPE_DAEMON=ON, or process a folder once with `tflpipe run PIPELINE FOLDER`",
                    words[0], printable(daemon)));
  }
  std::vector<char*> arguments{daemon.data()};
  arguments.insert(arguments.end(), words.begin(), words.end());
  arguments.push_back(nullptr);
  execv(daemon.c_str(), arguments.data());
  throw files::FileError("start", daemon, errno);
}

int dispatch(std::span<char*> words) {
  const std::vector<Command> known = all_commands();
  if (words.empty()) {
    print_overview(stderr, known);
    throw UsageError("name a command");
  }
  const std::string name = words[0];
  if (name == "help" && words.size() == 2) {
    std::string flag = "--help";
    std::array<char*, 2> asked{words[1], flag.data()};
    return dispatch(asked);
  }
  if (name == "--help" || name == "-h" || name == "help") {
    print_overview(stdout, known);
    return 0;
  }
  if (name == "--python-call") return answer_python_call();
  if (name == "--version") {
    fmt::print("tflpipe {}\n", version());
    return 0;
  }
  const auto command = std::ranges::find(known, name, &Command::name);
  if (command == known.end()) {
    refuse_if_pipeline(name);
    refuse_if_pass(name);
    std::vector<std::string> names{"--version"};
    std::ranges::transform(known, std::back_inserter(names), &Command::name);
    const std::string hint = did_you_mean(name, names);
    throw UsageError(fmt::format("there is no command '{}'{}", printable(name),
                                 hint.empty() ? "; `tflpipe --help` lists them" : hint));
  }
  if (!command->run) hand_over_to_daemon(words);
  return commands::parse_and_run(*command, words.subspan(1));
}

}  // namespace
}  // namespace cli

static int run_command_line(int argc, char** argv) {
  host::grow_heap_in_huge_pages();
  try {
    const int status = cli::dispatch({argv + 1, argv + argc});
    commands::flush_standard_output();
    return status;
  } catch (const Error& error) {
    cli::Console().error(error.what());
    return error.exit_status();
  } catch (const std::bad_alloc&) {
    cli::Console().error("out of memory");
  } catch (const std::exception& error) {
    cli::Console().error(printable(error.what()));
  }
  return 1;
}

}  // namespace tflpipe

int main(int argc, char** argv) { return tflpipe::run_command_line(argc, argv); }
