#include "config.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <set>

#include "commands/command.h"
#include "support/host.h"
#include "support/yaml/parse.h"
#include "tflpipe/bytes.h"

namespace tflpipe::daemon {
namespace {

namespace fs = std::filesystem;
using yaml::Node;

// An empty value is most often a template's unset variable, so only `null` stands for the default.
const Node* given(const Node& map, std::string_view key) {
  const Node* value = map.find(key);
  if (value != nullptr && value->is_blank())
    throw value->error(fmt::format("'{}' has no value; give one, or remove the key", key));
  return value == nullptr || value->is_null() ? nullptr : value;
}

const std::string& read_word(const Node& node) {
  const std::string& text = node.as_string();
  if (text.empty() || text.find('\0') != std::string::npos) throw node.error("expected a name, not " + node.describe());
  return text;
}

std::vector<std::string> read_words(const Node& node) {
  if (node.is_scalar()) return {read_word(node)};
  std::vector<std::string> words;
  for (const Node& item : node.as_list()) words.push_back(read_word(item));
  return words;
}

const std::string& read_choice(const Node& node, const std::vector<std::string>& choices) {
  if (std::ranges::count(choices, node.as_string()) > 0) return node.as_string();
  throw node.error(fmt::format("expected {}, not {}", fmt::join(choices, " or "), node.describe()));
}

int read_count(const Node& node, int least, int most) {
  const std::int64_t count = node.as_int();
  if (count < least || count > most) throw node.error(fmt::format("expected {} to {}, not {}", least, most, count));
  return static_cast<int>(count);
}

Duration read_duration(const Node& node) {
  constexpr double day = 86'400'000;
  const std::map<std::string, double> units{{"ms", 1},       {"", 1000},       {"s", 1000}, {"m", 60'000},
                                            {"min", 60'000}, {"h", 3'600'000}, {"d", day}};
  const std::string& text = node.as_string();
  double count = 0;
  const char* rest = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  const auto unit = units.find(*rest == ' ' ? rest + 1 : rest);
  const double milliseconds = unit == units.end() ? 0 : count * unit->second;
  if (milliseconds >= 1 && milliseconds <= 365 * day) return Duration(static_cast<std::int64_t>(milliseconds));
  throw node.error("expected a time from 1ms to a year, such as 500ms, 30s, 10m or 2h, not " + node.describe());
}

std::int64_t read_memory(const Node& node) {
  const auto size = ByteSize::parse(node.as_string());
  if (size && size->bytes >= (1 << 20)) return size->bytes;
  throw node.error("expected a size of 1MiB or more, such as 512MiB or 4GiB, not " + node.describe());
}

std::string read_folder(const Node& node, const fs::path& base) {
  std::error_code error;
  fs::path path = fs::weakly_canonical(base / read_word(node), error);
  if (error) throw node.error(fmt::format("cannot reach {}: {}", node.describe(), error.message()));
  return path.has_filename() ? path : path.parent_path();
}

const std::vector<Node>& watch_list(const Node& document) {
  const Node& list = document.at("watch");
  if (list.as_list().empty()) throw list.error("'watch' must list at least one folder");
  return list.as_list();
}

std::string read_state_folder(const Node& document, const std::string& base) {
  if (const Node* state = given(document, "state")) return read_folder(*state, base);
  return private_folder_of(read_folder(watch_list(document).front().at("output"), base));
}

// A list holds the words of `--set` as they were typed, so that a job reads them just as `tflpipe run` would.
std::vector<std::string> read_assignments(const Node& node) {
  if (node.is_list()) return read_words(node);
  std::vector<std::string> assignments;
  for (const yaml::Entry& entry : node.as_map()) assignments.push_back(entry.name() + '=' + entry.value.to_flow());
  return assignments;
}

std::vector<std::string> read_pipeline_arguments(const Node& node) {
  std::vector<std::string> arguments;
  if (const Node* set = given(node, "set")) {
    for (const std::string& assignment : read_assignments(*set))
      arguments.insert(arguments.end(), {"--set", assignment});
  }
  if (const Node* folders = given(node, "plugin_path")) {
    for (const std::string& folder : read_words(*folders)) arguments.insert(arguments.end(), {"--plugin-path", folder});
  }
  return arguments;
}

WatchSettings read_watch(const Node& node, WatchSettings watch) {
  node.check_keys("a watch", {"dir", "pipeline", "output", "set", "plugin_path", "verify", "include", "exclude",
                              "timeout", "memory", "retries", "poll", "settle"});
  watch.folder = read_folder(node.at("dir"), watch.working_folder);
  watch.output = read_folder(node.at("output"), watch.working_folder);
  watch.pipeline = read_word(node.at("pipeline"));
  watch.pipeline_arguments = read_pipeline_arguments(node);
  if (const Node* verify = given(node, "verify"))
    watch.verify = read_choice(*verify, commands::verify_parameter().choices);
  if (const Node* include = given(node, "include")) watch.include = read_words(*include);
  if (watch.include.empty()) throw node.at("include").error("'include' must list at least one pattern");
  if (const Node* exclude = given(node, "exclude")) watch.exclude = read_words(*exclude);
  if (const Node* timeout = given(node, "timeout")) watch.timeout = read_duration(*timeout);
  if (const Node* memory = given(node, "memory")) watch.memory = read_memory(*memory);
  if (const Node* retries = given(node, "retries")) watch.retries = read_count(*retries, 0, 100);
  if (const Node* poll = given(node, "poll")) watch.poll = read_duration(*poll);
  if (const Node* settle = given(node, "settle")) watch.settle = read_duration(*settle);
  return watch;
}

// One watch may feed another, but products must never come round to where their models were.
void check_flow(const Node& node, const WatchSettings& added, const std::vector<SharedSettings>& earlier) {
  std::set reached{added.output};
  for (std::size_t round = 0; round < earlier.size(); ++round) {
    for (const SharedSettings& watch : earlier) {
      if (reached.contains(watch->folder)) reached.insert(watch->output);
    }
  }
  if (reached.contains(added.folder)) {
    throw node.at("output").error(
        fmt::format("the products would overwrite the models in {}; choose another output folder", added.folder));
  }
  for (const SharedSettings& watch : earlier) {
    if (watch->folder != added.folder || watch->output != added.output) continue;
    throw node.at("output").error("an earlier watch has the same folder and output; give each pipeline its own output");
  }
}

std::string folder_of_config(const std::string& file) { return fs::absolute(file).parent_path(); }

}  // namespace

Config read_config(const Node& document, const std::string& base) {
  document.check_keys("the configuration", {"state", "jobs", "http", "http_hosts", "launcher", "log", "watch"});
  const int cores = host::available_cores();
  Config config;
  config.jobs = cores;
  if (const Node* jobs = given(document, "jobs")) config.jobs = read_count(*jobs, 1, 1024);
  if (const Node* http = given(document, "http")) {
    config.http = HttpAddress::parse(http->as_string());
    if (!config.http)
      throw http->error("expected a port or an IP address and port, such as 127.0.0.1:8080, not " + http->describe());
  }
  if (const Node* hosts = given(document, "http_hosts")) config.http_hosts = read_words(*hosts);
  const Node* log = given(document, "log");
  if (log != nullptr && read_choice(*log, {"text", "json"}) == "json") config.log = Log::Format::Json;

  WatchSettings shared;
  shared.working_folder = base;
  shared.program = tflpipe_program();
  shared.threads = std::max(1, cores / config.jobs);
  if (const Node* launcher = given(document, "launcher")) {
    for (const Node& word : launcher->as_list()) shared.launcher.push_back(read_word(word));
  }

  std::vector<std::shared_ptr<WatchSettings>> watches;
  std::vector<std::string> own_folders;
  for (const Node& node : watch_list(document)) {
    watches.push_back(std::make_shared<WatchSettings>(read_watch(node, shared)));
    check_flow(node, *watches.back(), config.watches);
    config.watches.push_back(watches.back());
    own_folders.push_back(watches.back()->output);
  }
  config.state = own_folders.emplace_back(read_state_folder(document, base));
  for (const auto& watch : watches) {
    watch->own_folders = own_folders;
    watch->state = config.state;
  }
  return config;
}

Config load_config(const std::string& file) {
  const std::optional<FileStamp> stamp = stamp_of(file);
  Config config = read_config(yaml::parse_file(file), folder_of_config(file));
  config.file = file;
  config.file_stamp = stamp;
  return config;
}

std::string state_folder_of_config(const std::string& file) {
  return read_state_folder(yaml::parse_file(file), folder_of_config(file));
}

std::string private_folder_of(const std::string& output) { return fs::path(output) / ".tflpipe"; }

std::string tflpipe_program() { return fs::read_symlink("/proc/self/exe").replace_filename("tflpipe"); }

}  // namespace tflpipe::daemon
