#pragma once

#include <vector>

#include "view/graph_facts.h"

namespace tflpipe::view {

/// The fields with which the page plots each model's live bytes; null if there are none. Curves are stretched to one
/// width, so that models with more and fewer operators line up.
Value memory_plot(const std::vector<ExploredModel>& models);

}  // namespace tflpipe::view
