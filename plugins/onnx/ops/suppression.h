#pragma once

#include "term.h"

namespace tflpipe::onnx {

/// The operands of NON_MAX_SUPPRESSION. The last three are scalars.
struct Suppression {
  Term boxes;
  Term scores;
  Term most;
  Term max_overlap;
  Term min_score;
};

/// The int64 indices of the boxes that LiteRT takes, in its order.
Wire suppress(const Suppression& given);

}  // namespace tflpipe::onnx
