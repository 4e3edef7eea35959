#pragma once

#include "places.h"

namespace tflpipe::c {

/// A node that sums each channel of `op`'s first input over all its pixels as the rows arrive, so that the input need
/// never be whole. `result` is a C expression for an element of the output, from `sum`: an int32_t or a float.
/// With `takes_maximum`, that is the largest element instead.
Node channel_sums_node(Op op, bool takes_maximum, const std::function<std::string(Source&)>& result);

}  // namespace tflpipe::c
