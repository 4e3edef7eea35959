#pragma once

#include <tflpipe/bytes.h>

#include <cstdint>

namespace tflpipe::fuzz {

/// A sound FlatBuffer with one to three wrong things in it: indices, shapes, sizes, types, scales, options, operator
/// kinds, cycles or calls. The input itself if it cannot be read.
Bytes mutate_model(const Bytes& file, std::uint32_t seed);

}  // namespace tflpipe::fuzz
