#pragma once

// Apps copy raw pixels into a uint8 picture input whatever its scale, so the model must see to their normalisation.

#include <optional>

#include "format/metadata/descriptions.h"
#include "tflpipe/pass.h"
#include "transform/scaling/normalization.h"

namespace tflpipe::scaling {

/// Fitted to a picture with its channels last, or else before its rows. Nothing if `shape` has no rows, or the lists
/// have neither one value nor one a channel.
std::optional<Normalization> for_picture(const Shape& shape, const metadata::Normalization& given);

/// Adds a uint8 tensor for raw pixels, and the operators that compute `inner` from it. `inner` is the graph input
/// `edge`, or what a conversion that is now removed made of it. The caller puts the result in the place of `edge`;
/// verification and the descriptions are told.
Tensor add_raw_pixels(PassContext& context, metadata::Descriptions& descriptions, Tensor edge, Tensor inner,
                      const Normalization& normalization);

}  // namespace tflpipe::scaling
