#pragma once

// The same real values in another type or at another scale.

#include "tflpipe/graph.h"

namespace tflpipe::edit {

/// Float32, or an 8- or 16-bit integer with one scale: what QUANTIZE and DEQUANTIZE convert between.
inline bool holds_reals(Tensor tensor) {
  const DType dtype = tensor.dtype();
  const bool has_steps = dtype == DType::Int8 || dtype == DType::UInt8 || dtype == DType::Int16;
  return dtype == DType::Float32 || (has_steps && tensor.quantization().scales.size() == 1);
}

/// Adds the operator that computes `to` from `from`. At least one of them is quantised.
inline void add_conversion(Tensor from, Tensor to, Op before = {}) {
  const OpCode code = to.dtype() == DType::Float32 ? OpCode::Dequantize : OpCode::Quantize;
  from.graph().add_op(code, {&from, 1}, {&to, 1}, {}, before);
}

/// Where operators go that are to come before all others; null in an empty graph.
inline Op first_op(Graph graph) { return graph.op_count() == 0 ? Op{} : graph.ops().front(); }

}  // namespace tflpipe::edit
