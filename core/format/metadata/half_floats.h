#pragma once

#include "tflpipe/model.h"

namespace tflpipe::metadata {

/// The entry with which a model lets XNNPACK and other delegates compute in half floats.
constexpr std::string_view half_floats_name = "reduced_precision_support";

inline void forbid_half_floats(Model& model) {
  std::vector<Metadata> entries = model.metadata();
  if (std::erase_if(entries, [](const Metadata& entry) { return entry.name == half_floats_name; }) > 0)
    model.set_metadata(std::move(entries));
}

}  // namespace tflpipe::metadata
