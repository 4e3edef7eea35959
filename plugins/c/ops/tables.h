#pragma once

// A function from one byte to another is a table of 256, however many operators it takes.

#include "program.h"

namespace tflpipe::c {

/// Adds a node if the operator is such a function of one tensor, and says whether it did.
bool add_table_node(Op op, Program& program);
/// `table` has the result for each byte of `input`, in the order of their unsigned values.
Node table_node(Op op, Tensor input, const Array& table);
/// All 256 values of an 8-bit type, in that order.
Array every_byte(DType dtype);

}  // namespace tflpipe::c
