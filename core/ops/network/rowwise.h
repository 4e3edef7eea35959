#pragma once

// Operators that map each row along the last axis to a row of the same length.

#include <climits>

#include "ops/network/operands.h"

namespace tflpipe::network {

inline Shapes rowwise_shapes(const ShapeQuery& query) { return {{input_shape(query, 0, 1, INT_MAX)}}; }

/// The kernel that calls `map(std::span<const In>, Out*)` for each row.
template <class In, class Out, class Map>
Kernel rowwise(Map map) {
  return [map = std::move(map)](Inputs inputs, Outputs outputs) {
    const std::span<const In> source = inputs[0].view<In>();
    Out* const target = outputs[0].mutable_view<Out>().data();
    const std::size_t length = inputs[0].shape()[-1];
    for (std::size_t start = 0; start < source.size(); start += length) {
      map(source.subspan(start, length), target + start);
    }
  };
}

}  // namespace tflpipe::network
