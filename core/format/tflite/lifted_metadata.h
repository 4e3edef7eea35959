#pragma once

// Metadata that points into the graph by position: the offline memory plan and control dependencies. It is held in
// the graph while passes run, and made anew for the file.

#include <vector>

#include "tflpipe/model.h"

namespace tflpipe::tflite {

inline constexpr std::string_view plan_name = "OfflineMemoryAllocation";
inline constexpr std::string_view dependencies_name = "model_control_dependencies";
inline constexpr std::string_view compression_name = "COMPRESSION_METADATA";

/// Gives a freshly read model its metadata. Throws ModelError for an entry that points into it in a way we cannot
/// follow.
void lift_metadata(Model& model, const std::vector<Metadata>& entries);

/// All entries for the file.
std::vector<Metadata> lowered_metadata(const Model& model);

}  // namespace tflpipe::tflite
