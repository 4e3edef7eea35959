#pragma once

// C statements that move data.

#include "ops/resolved/copies.h"
#include "places.h"

namespace tflpipe::c {

/// Copies bytes between two C pointers.
std::string move_statement(Source& source, const std::string& to, const std::string& from, std::int64_t bytes,
                           bool is_in_loop = false);

/// A node that fills `output` with these copies, in their order.
Node copy_node(Tensor output, const Copies& copies, Program& program);

/// The copies that fill `output`, if its producer only moves data and reads nothing of that output.
std::optional<Copies> copies_into(Tensor output);
/// A node of one row for `op` that makes those copies into a state, and not into `output`.
Node copy_to_state_node(Op op, Tensor output, const Copies& copies, int state);

}  // namespace tflpipe::c
