#pragma once

// Cross-layer equalisation. One scale serves all channels of an activation, and one all input channels of a filter, so
// small channels lose their bits to large ones. Moving a factor for each channel from one layer to the next evens them.

#include "calibration/statistics.h"

namespace tflpipe::quantizer {

/// Picks each group's factors by the rounding noise that they would give in the layers that read it, with activations
/// in `activation_steps` steps. `through_gates` lets it add a MUL to an x * sigmoid(x). Returns how many groups
/// changed.
int equalize(Model& model, const Statistics& statistics, double activation_steps, bool through_gates);

/// With no data: gives each channel the same largest weight in the layer that makes it and the one that reads it.
int equalize_weights(Model& model);

}  // namespace tflpipe::quantizer
