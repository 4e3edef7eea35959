#pragma once

// `/api/overview`: what the live page shows. Figures are worded here, as the terminal and the report word them.

#include <functional>
#include <map>
#include <string>

#include "config.h"
#include "jobs/ledger.h"

namespace tflpipe::daemon {

class Overview {
 public:
  Overview(const Config& config, const Ledger& ledger) : config_(config), ledger_(ledger) {}

  /// The document as of now, to be made on any thread. With `true` it looks on the disk for what has become of the
  /// products. The query has `search`, and for each of `queue`, `failures` and `history` a page from 1.
  std::function<std::string(bool)> draft(const std::map<std::string, std::string>& query);

 private:
  struct Searched {
    /// What the text was made from.
    std::string version;
    std::wstring text;
  };

  Value shown_of(const Job& job) const;
  bool matches(const std::string& id, const Job& job, const std::vector<std::wstring>& words);

  const Config& config_;
  const Ledger& ledger_;
  /// By id. Wording every job at each refresh would hold up the daemon.
  std::map<std::string, Searched> searched_;
};

}  // namespace tflpipe::daemon
