#pragma once

#include "convert/interface.h"
#include "format/metadata/descriptions.h"

namespace tflpipe::quantizer {

/// Makes each picture input that is to be retyped a uint8 one that takes raw pixels. An input is a picture if the
/// metadata says so, or if it is shaped like one and `given` turns its range back into pixels.
void take_raw_pixels(PassContext& context, metadata::Descriptions& descriptions, const InterfaceRange& range_of_tensor,
                     const PictureScaling& given);

}  // namespace tflpipe::quantizer
