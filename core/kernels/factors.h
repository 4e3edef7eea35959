#pragma once

// Brings values into the form in which they are multiplied.

#include <cstdint>
#include <span>

namespace tflpipe {

/// `Stored` is int8, uint8 or int16, and `T` int16, int32 or int64.
template <class Stored, class T>
void subtract_zero_point(std::span<const Stored> values, std::int32_t zero_point, T* result);

/// What a dynamic-range kernel does to its float input: it quantises each batch to int8 by that batch's own range.
enum class InputRounding : std::uint8_t { None, Symmetric, Asymmetric };

/// One batch, quantised and brought back to float.
void round_batch(std::span<const float> values, InputRounding rounding, float* result);

}  // namespace tflpipe
