#pragma once

#include <functional>
#include <optional>

#include "encoding.h"
#include "tflpipe/pass.h"
#include "tflpipe/samples.h"
#include "verify/metrics/state.h"

namespace tflpipe::quantizer {

/// Whether to retype a tensor of the interface, and if so the range that it must hold.
using InterfaceRange = std::function<std::optional<Range>(Tensor)>;

/// Gives inputs and outputs of the entry graphs the type `dtype`, under their own names. Each takes the scale of the
/// integer tensor that it is converted to or from, if there is one, so that the conversion can go. But a picture that
/// becomes uint8 takes raw pixels, which are normalised by the user's `scaling` or else as the metadata says; state
/// that is `fed_back` is no picture.
void retype_interface(PassContext& context, DType dtype, const InterfaceRange& range_of_tensor,
                      const PictureScaling& scaling = {}, std::span<const metrics::Feedback> fed_back = {});

/// Has float inputs and outputs lose what they would as `dtype`, but keep their type, so that the loss can be measured.
void round_interface(Model& model, DType dtype, const InterfaceRange& range_of_tensor);

}  // namespace tflpipe::quantizer
