#pragma once

#include "tflpipe/pass.h"

namespace tflpipe::optimize {

inline constexpr const char* choose_layout_name = "choose-layout";

/// Gives each region of layout-flexible operators the best of the layouts that its neighbours suggest, where that
/// moves fewer bytes with no more operators. Returns how many regions changed.
int choose_layouts(Graph graph, PassContext& context);

}  // namespace tflpipe::optimize
