#pragma once

// The check of a graph whose inputs have new sizes, for which the old model has no values.
//
// The graph must run, and its stored shapes must be the real ones. An operator that differs only in the sizes of its
// tensors does what any runtime makes of it when it is resized. One that was mended to follow the sizes is run before
// and after, on data that is the same all along the axes that changed. Wherever an axis of its result kept its size, it
// must then give the same values at the same index: channels stay apart and in order, and weights and options as they
// were. What it takes along the changed axes is the pass's decision.

#include "verify/evidence.h"
#include "verify/promises.h"

namespace tflpipe {

/// Also checks the graphs that `graph` runs. Throws CheckError.
void check_resized_graph(Graph graph, const Promises& promises, const Tolerance& tolerance, Evidence& evidence);

}  // namespace tflpipe
