#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/files/descriptor.h"
#include "system/event_loop.h"
#include "tflpipe/value.h"

namespace tflpipe::daemon {

struct Launch {
  std::vector<std::string> command;
  /// The working directory.
  std::string folder;
  std::optional<Duration> timeout = std::chrono::minutes(1);
  /// The most resident memory of the child and its descendants together; 0 for no limit.
  std::int64_t memory = 0;
  /// Whether the child stands for work on another machine, which it can only cancel if it is not killed outright.
  bool is_launcher = false;
};

struct Exit {
  /// Absent unless the child ended of its own accord.
  std::optional<int> status{};
  /// What happened if there is no status, such as "crashed: Segmentation fault".
  std::string accident{};
  /// The signal that ended it, unless it was stopped.
  int signal = 0;
  /// Whether it was ended by `Child::stop` or a limit.
  bool was_stopped = false;
  std::string output{};
  std::string errors{};

  void set_signal(int number);
  /// The last line of the output that is a JSON object with this key, or null. Plugins and launchers may print lines
  /// of their own.
  Value json(std::string_view key) const;
  /// Why the child failed, from the accident and its last words.
  std::string reason() const;
};

/// A process under limits. It, and all that it starts, end no later than this object or the daemon.
class Child {
 public:
  /// `on_exit` is called once, from the loop, even if the process cannot start. It may destroy this object.
  Child(EventLoop& loop, Launch launch, std::function<void(Exit)> on_exit);
  Child(const Child&) = delete;
  ~Child();

  /// Stops the process if it is still running after so long from now.
  void set_timeout(Duration timeout);
  /// Asks the process to end, and kills it if it does not. `accident` is passed to `on_exit`.
  void stop(const std::string& accident);

 private:
  struct Capture {
    std::size_t limit;
    std::optional<files::Descriptor> pipe{};
    Subscription reading{};
    std::string text{};

    bool read_some();
  };

  void start();
  files::Descriptor open(Capture& capture);
  void check_memory();
  void check_exit();
  void finish();

  EventLoop& loop_;
  Launch launch_;
  std::function<void(Exit)> on_exit_;
  int pid_ = 0;
  Exit exit_;
  Capture output_{std::size_t{256} << 20};
  Capture errors_{std::size_t{16} << 10};
  std::optional<files::Descriptor> lifeline_;
  Subscription exit_signal_;
  Subscription deadline_;
  Subscription memory_check_;
};

}  // namespace tflpipe::daemon
