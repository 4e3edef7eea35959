#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config.h"

namespace tflpipe::daemon {

/// Logs, once each, what a watch leaves alone.
class SkipLog {
 public:
  struct Skip {
    std::string path;
    std::string_view reason;
  };

  SkipLog(const Log& log, SharedSettings settings) : log_(log), settings_(std::move(settings)) {}

  /// For an entry that is no model, and may have gone already.
  void note(const std::string& path);
  /// For all that a survey has skipped. Of very many new entries, most are only counted.
  void note_all(const std::vector<Skip>& folders, const std::vector<std::string>& entries);

 private:
  void write(const Skip& skip) const;

  const Log& log_;
  SharedSettings settings_;
  std::set<std::string> told_;
};

}  // namespace tflpipe::daemon
