#include "cluster/node.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "cluster/ticket.h"
#include "jobs/workspace.h"

namespace tflpipe::daemon {
namespace {

using namespace std::chrono_literals;

constexpr Duration ticket_interval = 1s;

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

Exit run_while_wanted(std::vector<std::string> command, const Ticket& ticket) {
  EventLoop loop;
  Exit result;
  Child child(loop, {.command = std::move(command), .folder = ".", .timeout = std::nullopt}, [&](Exit exit) {
    result = std::move(exit);
    loop.stop();
  });
  Subscription next_look;
  const Callback look = [&] {
    if (ticket.is_withdrawn()) child.stop("was withdrawn");
    else next_look = loop.after(ticket_interval, look);
  };
  look();
  loop.run();
  return result;
}

void tell_daemon(Value::Map ending) {
  ending.emplace_back("node", host_name());
  fmt::print("\n{}\n", to_json(std::move(ending)));
}

}  // namespace

int run_on_node(std::vector<std::string> words) {
  if (words.size() < 5 || words[3] != "-o") throw UsageError("`tflpiped run` is for the daemon; use `tflpipe run`");
  const std::string input = words[2];
  const std::string workspace = parent_folder(words[4]);
  words.insert(words.begin(), tflpipe_program());
  try {
    const Ticket ticket(workspace);
    ticket.require_same_view(input);
    if (!ticket.take()) return 0;
    const Exit exit = run_while_wanted(std::move(words), ticket);
    if (ticket.is_withdrawn()) {
      // The run makes the folder again if it writes after the daemon has removed it.
      remove_workspace(workspace);
      throw Error("lost sight of the job's folder " + workspace);
    }
    if (!exit.status && exit.signal == 0) throw Error("has a tflpipe that " + exit.reason());
    ticket.require_same_view(input);
    fmt::print(stderr, "{}", exit.errors);
    fmt::print("{}", exit.output);
    tell_daemon({{"status", exit.status ? Value(*exit.status) : Value()}, {"signal", exit.signal}});
    return exit.status.value_or(128 + exit.signal);
  } catch (const Error& error) {
    tell_daemon({{"trouble", error.what()}});
    return 1;
  }
}

}  // namespace tflpipe::daemon
