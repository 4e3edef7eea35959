#pragma once

// The options, and the part of the report, that all passes about the arena have in common.

#include <cstdint>
#include <vector>

#include "placement/arena.h"
#include "tflpipe/pass.h"

namespace tflpipe::placement {

/// What the arena is sized for.
struct Board {
  Kernels kernels = Kernels::Reference;
  std::int64_t margin = 0;

  std::int64_t ram_for(const Arena& arena) const;
};

/// `own`, followed by `kernels` and `margin`.
std::vector<OptionSpec> with_board_options(std::vector<OptionSpec> own);
Board board_of(const PassContext& context);

/// Puts the figures and the peak into the step's details, and warns of operators that they leave out.
void report_arena(PassContext& context, const Arena& arena, const Board& board);

}  // namespace tflpipe::placement
