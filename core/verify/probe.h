#pragma once

// A second try for a comparison that the model's own values could not fail, as behind a mask that noise never clears or
// a layer that it saturates: the old operators and the new are fed other values, directly.

#include "verify/comparison.h"
#include "verify/region.h"

namespace tflpipe {

/// Whether both sides agree on values that tell something, or on the one result that they give for values of every
/// sign and size. A difference is no proof of a fault, since a rewrite may know what its inputs can be.
/// `trial` gives the sizes.
bool holds_under_probes(const Region& region, const Trial& trial, const Tolerance& tolerance);

}  // namespace tflpipe
