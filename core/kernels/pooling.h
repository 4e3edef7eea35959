#pragma once

#include <span>
#include <type_traits>

#include "kernels/fixed_point.h"
#include "kernels/sliding.h"

namespace tflpipe {

enum class Pooling : std::uint8_t { Maximum, Average, RootMeanSquare };

template <class T>
using PoolTotal = std::conditional_t<std::is_same_v<T, float>, float, std::int32_t>;

/// Padding counts for nothing, not even in the divisor. `T` is float, or but for `RootMeanSquare` int8, uint8 or int16.
template <class T>
void pool(Pooling kind, const Sliding& sliding, const T* image, std::int64_t channels, Clamp<PoolTotal<T>> clamp,
          std::span<T> output);

}  // namespace tflpipe
