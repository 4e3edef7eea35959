#pragma once

// Copies between strided views of arrays.

#include "ops/resolved/copies.h"
#include "ops/tensor/operands.h"
#include "tflpipe/facts.h"

namespace tflpipe::tensor_ops {

inline StridedView view_of(const Array& array) { return StridedView::of(array.shape().sizes()); }

/// The arrays have one type, of whole bytes. Throws ModelError if the views differ in size or leave their arrays.
void copy(const Array& source, const StridedView& from, Array& target, const StridedView& to);
/// Onto all of `target`, in order.
void copy(const Array& source, const StridedView& from, Array& target);
/// Sets every element of `target` to the one of `scalar`.
void fill(Array& target, const Array& scalar);
/// Shares the elements if there are as many already.
Array broadcast_to(const Array& array, const Shape& shape);

/// Of input 0 onto all of the output, in order.
inline Copies reading(const StridedView& from) { return {{0, from, StridedView::of(from.sizes)}}; }
void run_copies(const Copies& copies, Op op, Inputs in, Outputs out);

}  // namespace tflpipe::tensor_ops
