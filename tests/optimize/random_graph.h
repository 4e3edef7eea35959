#pragma once

#include <cstdint>

#include "tflpipe/model.h"

namespace tflpipe::testing {

/// A small model of the operators and idioms that rewrites look for, with forks, shared weights, outputs in the middle,
/// broadcasts, quantised tensors and sometimes a dynamic batch. One seed always gives one model.
Model random_model(std::uint32_t seed);

}  // namespace tflpipe::testing
