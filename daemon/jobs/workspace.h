#pragma once

// Each attempt writes into a hidden folder of its own, and only the daemon publishes from there. So a job that is
// outdated, or has outlived its daemon, can replace nothing.

#include <set>
#include <string>

#include "config.h"

namespace tflpipe::daemon {

/// A path that no attempt has had. The folder is not made.
std::string new_workspace(const WatchSettings& settings);
void remove_workspace(const std::string& workspace);

/// Marks an output folder that exists as a daemon's, and removes this ledger's workspaces there but those `in_use`.
void tidy_output(const WatchSettings& settings, const std::set<std::string>& in_use);

}  // namespace tflpipe::daemon
