#pragma once

// The options, and the part of the report, that all passes about the arena have in common.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "targets/placement/arena.h"
#include "tflpipe/pass.h"

namespace tflpipe::placement {

/// What the arena is sized for.
struct Board {
  Kernels kernels = Kernels::All;
  std::int64_t margin = 0;

  std::int64_t ram_for(const Arena& arena) const;
};

Option<std::optional<std::string>> kernels_option();
/// `unless_named` counts if the user has named no library.
Kernels kernels_of(const PassContext& context, Kernels unless_named = Kernels::All);

/// `own`, followed by `kernels` and `margin`.
std::vector<OptionSpec> with_board_options(std::vector<OptionSpec> own);
Board board_of(const PassContext& context, Kernels unless_named = Kernels::All);

/// What the figures hold for, to follow "with".
std::string describe_kernels(const Arena& arena, const Board& board);

/// Puts the figures and the peak into the step's details, and warns of operators that they leave out.
void report_arena(PassContext& context, const Arena& arena, const Board& board);

}  // namespace tflpipe::placement
