#pragma once

// Which class of a model a name means.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tflpipe/graph.h"
#include "verify/data/preparation.h"

namespace tflpipe::data {

/// The name of each sample's class.
struct ClassNames {
  /// The less sure that they name classes at all, the more it takes to use them.
  enum class Origin : std::uint8_t { Column, Folders, NestedFolders };

  std::vector<std::string> names;
  Origin origin = Origin::Column;
};

/// The folder that holds each file; no names unless each lies in a sub-folder.
ClassNames folder_names(const DataFiles& data);

/// Each name's class, or nothing if no rule is sure to give it. Throws UsageError with the reason if the user has
/// asked for labels, and there are none.
std::optional<std::vector<std::int64_t>> classes_of(const ClassNames& classes, const DataFiles& data, Graph graph,
                                                    const Preparation& preparation);

}  // namespace tflpipe::data
