#pragma once

// QUANTIZE and DEQUANTIZE: adding them, and removing those that cancel.

#include "encoding.h"
#include "tflpipe/rewrite.h"

namespace tflpipe::quantizer {

/// Whether one QUANTIZE can convert between the two types.
bool can_requantize(DType from, DType to);

/// A new tensor for the values of `source` in another encoding, or in float32; nothing writes it yet.
Tensor add_form(Tensor source, Encoding encoding);
Tensor add_float_form(Tensor source);
/// A new tensor that takes over the name of `old`, whose own name gains `suffix`.
Tensor add_successor(Tensor old, const TensorType& type, std::string_view suffix);

/// Has `to` hold the values of `from`. Without `before`, that happens just before `to` is first read.
void add_conversion(Tensor from, Tensor to, Op before = {});

/// Shortens two conversions in a row, where the first loses nothing, and drops one that converts nothing.
Rewrite merge_conversions();

}  // namespace tflpipe::quantizer
