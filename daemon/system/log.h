#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "tflpipe/value.h"

namespace spdlog {
class logger;  // NOLINT(readability-identifier-naming)
}

namespace tflpipe::daemon {

/// One line on stderr for each event, as text or as a JSON object.
class Log {
 public:
  enum class Format : std::uint8_t { Text, Json };
  enum class Level : std::uint8_t { Info, Warning, Error };

  explicit Log(Format format);
  void set_format(Format format);
  /// `event` and `fields` are for programs, so only JSON shows them.
  void write(Level level, std::string_view event, std::string_view message, Value::Map fields = {}) const;

 private:
  std::shared_ptr<spdlog::logger> logger_;
  Format format_ = Format::Text;
};

}  // namespace tflpipe::daemon
