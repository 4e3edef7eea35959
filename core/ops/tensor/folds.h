#pragma once

// The ways in which reductions and scatters combine many values into one.

#include <cstdint>
#include <limits>
#include <type_traits>

#include "ops/tensor/operands.h"

namespace tflpipe::tensor_ops {

/// `operation` on two floats, or on two integers that wrap around.
template <class T, class Operation>
T wrapping(T a, T b, Operation operation) {
  if constexpr (std::is_floating_point_v<T>) return operation(a, b);
  else return static_cast<T>(operation(static_cast<std::uint64_t>(a), static_cast<std::uint64_t>(b)));
}

enum class Fold : std::uint8_t { Sum, Product, Max, Min };

/// Calls `body(start, combine)` for elements of `dtype`, held as `T`: float or std::int64_t.
template <class T, class Body>
void with_fold(Fold fold, DType dtype, Body body) {
  T lowest = std::numeric_limits<T>::lowest();
  T highest = std::numeric_limits<T>::max();
  if constexpr (std::is_integral_v<T>) {
    const IntegerRange range = dtype == DType::Bool ? IntegerRange{0, 1} : range_of(dtype);
    lowest = range.min;
    highest = range.max;
  }
  switch (fold) {
    case Fold::Sum: return body(T{0}, [](T a, T b) { return wrapping(a, b, std::plus()); });
    case Fold::Product: return body(T{1}, [](T a, T b) { return wrapping(a, b, std::multiplies()); });
    case Fold::Max: return body(lowest, [](T a, T b) { return b > a ? b : a; });
    case Fold::Min: return body(highest, [](T a, T b) { return b < a ? b : a; });
  }
}

/// Sets `result` to `compute(elements of input)`, which is given floats or int64s and returns a vector of the same.
template <class Body>
void compute_widened(Op op, const Array& input, Array& result, Body compute) {
  const DType dtype = common_dtype(op);
  if (dtype == DType::Float32) {
    result = Array::from_floats(dtype, result.shape(), compute(input.view<float>()));
  } else if (dtype == DType::Bool || (is_integer(dtype) && dtype != DType::UInt64)) {
    const Ints values = input.to_ints();
    result = Array::from_ints(dtype, result.shape(), compute(std::span(values)));
  } else {
    no_kernel_for_types(op);
  }
}

}  // namespace tflpipe::tensor_ops
