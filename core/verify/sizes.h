#pragma once

// The sizes that verification gives to dimensions which a model leaves open.

#include <array>

#include "tflpipe/shape.h"

namespace tflpipe {

enum class Sizes : std::uint8_t { Stored, Unequal, Doubled, Picture, PictureInOneBatch, Large, LargeInOneBatch };

/// In the order in which they are tried. Unequal sizes tell two dimensions apart; deep networks need large ones.
inline constexpr std::array other_sizes{Sizes::Unequal,           Sizes::Doubled, Sizes::Picture,
                                        Sizes::PictureInOneBatch, Sizes::Large,   Sizes::LargeInOneBatch};

/// A static shape that a tensor of shape `declared` may have.
Shape sized(const Shape& declared, Sizes sizes);

}  // namespace tflpipe
