#pragma once

#include <cstddef>

#include "tflpipe/bytes.h"

namespace tflpipe::tflite {

/// Whether the bytes carry the format's identifier.
bool has_identifier(std::span<const std::byte> file);

/// Checks that the FlatBuffer is sound and holds nothing that the schema lacks, and returns where it ends.
/// Throws ModelError.
std::size_t survey(const Bytes& file);

}  // namespace tflpipe::tflite
