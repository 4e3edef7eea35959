#pragma once

#include <cstdint>
#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "config.h"

namespace tflpipe::daemon {

struct Task;

/// The models of all watches by inode, so that one is recognised under any other path. Any thread may use it.
class Inputs {
 public:
  struct Model {
    std::int64_t inode;
    std::string path;
    const WatchSettings* watch;

    bool operator<(const Model& other) const {
      return std::tie(inode, path, watch) < std::tie(other.inode, other.path, other.watch);
    }
  };

  void add(Model model);
  void remove(const Model& model);
  /// Those that would have other contents, or none, if the entry at `path` were replaced or removed.
  std::vector<Model> read_through(const std::string& path) const;

 private:
  mutable std::mutex mutex_;
  std::set<Model> models_;
};

/// Why the task must not write or remove its products with these suffixes; empty if no input would come to harm.
std::string danger_to_inputs(const Task& task, const std::vector<std::string>& suffixes);

}  // namespace tflpipe::daemon
