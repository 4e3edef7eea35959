#include "system/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include "tflpipe/error.h"

namespace tflpipe::daemon {

Log::Log(Format format)
    : logger_(std::make_shared<spdlog::logger>("tflpipe", std::make_shared<spdlog::sinks::stderr_color_sink_st>())) {
  set_format(format);
}

void Log::set_format(Format format) {
  format_ = format;
  if (format == Format::Text) logger_->set_pattern("%Y-%m-%d %H:%M:%S.%e %^%-7l%$ %v");
  else logger_->set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v)", spdlog::pattern_time_type::utc);
}

void Log::write(Level level, std::string_view event, std::string_view message, Value::Map fields) const {
  fields.insert(fields.begin(), {{"event", event}, {"message", message}});
  // The pattern has opened the JSON object already.
  const std::string line = format_ == Format::Text ? printable(message) : to_json(std::move(fields)).substr(1);
  const auto severity = level == Level::Info      ? spdlog::level::info
                        : level == Level::Warning ? spdlog::level::warn
                                                  : spdlog::level::err;
  logger_->log(spdlog::source_loc(), severity, spdlog::string_view_t(line));
}

}  // namespace tflpipe::daemon
