#pragma once

#include <string>
#include <vector>

#include "tflpipe/model.h"

namespace tflpipe::view {

/// Something that two models word differently. An empty side means that the model lacks it.
struct Change {
  std::string what;
  std::string first;
  std::string second;
};

/// The inputs, outputs, signatures, metadata and attached files that differ.
std::vector<Change> diff_interfaces(const Model& first, const Model& second);

}  // namespace tflpipe::view
