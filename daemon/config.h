#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/yaml/node.h"
#include "system/event_loop.h"
#include "system/file_tree.h"
#include "system/log.h"
#include "web/http_server.h"

namespace tflpipe::daemon {

/// One watched folder, and all that its jobs need. Paths are absolute, with links resolved.
struct WatchSettings {
  std::string folder;
  std::string output;
  std::vector<std::string> include{"*.tflite", "*.zip", "*.tar.gz", "*.tgz"};
  std::vector<std::string> exclude;
  /// The folders that the daemon writes to, which are never searched for models or data.
  std::vector<std::string> own_folders;
  /// The ledger's folder.
  std::string state;
  /// How often to list the folder, if the user has asked for that instead of events.
  std::optional<Duration> poll;
  Duration settle = std::chrono::seconds(1);

  /// As the user wrote it: a name, or a path from `working_folder`.
  std::string pipeline;
  /// `--set` and `--plugin-path`, with their values.
  std::vector<std::string> pipeline_arguments;
  std::string verify;
  std::string working_folder;
  std::string program;
  std::vector<std::string> launcher;
  int threads = 1;
  Duration timeout = std::chrono::hours(1);
  std::int64_t memory = 0;
  int retries = 2;
};

using SharedSettings = std::shared_ptr<const WatchSettings>;

struct Config {
  /// Empty if the command line said everything.
  std::string file;
  /// From just before the file was read.
  std::optional<FileStamp> file_stamp;
  std::string state;
  int jobs = 1;
  std::optional<HttpAddress> http;
  std::vector<std::string> http_hosts;
  Log::Format log = Log::Format::Text;
  std::vector<SharedSettings> watches;
};

/// Paths in the document are relative to `base`. Throws UsageError with the place of any mistake.
Config read_config(const yaml::Node& document, const std::string& base);
Config load_config(const std::string& file);

/// The ledger's folder. It reads no more of a file than it must, so that `status` works after most broken edits.
std::string state_folder_of_config(const std::string& file);
/// The hidden folder that marks an output. It holds the jobs' workspaces, and by default the ledger.
std::string private_folder_of(const std::string& output);
/// The `tflpipe` beside this program.
std::string tflpipe_program();

}  // namespace tflpipe::daemon
