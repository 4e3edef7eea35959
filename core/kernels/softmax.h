#pragma once

// Quantised SOFTMAX and LOG_SOFTMAX on one row, bit for bit as in the runtimes. `scale` is the input's, times beta.

#include <array>
#include <span>

#include "kernels/fixed_functions.h"

namespace tflpipe {

/// For 8-bit inputs, whose exponentials are looked up by how many steps each lies under the largest of its row.
struct Softmax8 {
  /// Throws ModelError for a scale that the runtimes refuse.
  explicit Softmax8(double scale);

  /// From steps to the exponential's argument, with 26 fractional bits.
  Multiplier to_argument;
  /// Past this many steps the argument does not fit, and the exponential counts as zero.
  int reach = 0;
  /// With 31 fractional bits.
  std::array<std::int32_t, 256> exponentials{};
};

struct Softmax16 {
  explicit Softmax16(double scale);

  /// From steps to the input of `exponential`, less 32767.
  Multiplier to_argument;
  Int16Pieces exponential;
  /// 1 / (1 + x), for x from 0 to 1.
  Int16Pieces reciprocal;
};

/// `In` is int8 or uint8, and `Out` the same or int16. The results span the whole of `Out`.
template <class In, class Out>
void softmax(const Softmax8& by, std::span<const In> row, Out* result);
void softmax(const Softmax16& by, std::span<const std::int16_t> row, std::int16_t* result);
template <class T>
void log_softmax(const Softmax8& by, std::span<const T> row, T* result);

}  // namespace tflpipe
