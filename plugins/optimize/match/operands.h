#pragma once

// Questions that many rules ask of an operator's neighbours, and the edits that they share.

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "ops/axis_map.h"
#include "ops/shapes.h"
#include "targets/operands.h"
#include "tflpipe/facts.h"
#include "tflpipe/rewrite.h"

namespace tflpipe::optimize {

using Ints = std::vector<std::int64_t>;

/// Has a result and no effects, so it may run at another time. False for a null handle.
bool is_pure(Op op);
/// Every operand's rank is known.
bool is_ranked(Op op);
/// The producer of `tensor`, if it is pure and ranked; else null.
Op source_of(Tensor tensor);
/// The same, if `tensor` also has one use only: the producer then goes when that use does.
Op private_source_of(Tensor tensor);
/// The one reader of `tensor`, if it is pure and ranked; else null.
Op private_reader_of(Tensor tensor);

/// Of this kind, with no fused activation. False for a null handle.
bool is_plain(Op op, OpCode code);
bool is_float32(Tensor tensor);
/// Its input and its result give equal bits the same meaning.
bool keeps_encoding(Op op, int input = 0);
/// One now, and after any resize.
inline bool is_unit(Dim dim) { return dim == Dim(1); }
/// A RESHAPE can have it as its constant target.
bool can_reshape_to(const Shape& shape);
/// The last axis of `to` before which lie as many rows as before `axis` of `from`.
std::optional<int> axis_after_reshape(const Shape& from, int axis, const Shape& to);
/// No element can be below zero.
bool is_non_negative(Tensor tensor);

/// The value of all elements of a float32 constant, which may lie behind a DEQUANTIZE.
std::optional<float> uniform_float(Tensor tensor);
/// Both absent, the same tensor, or constants of one type and value.
bool same_value(Tensor a, Tensor b);
/// Applies `move` to the stored form of a constant, so that weights behind a DEQUANTIZE stay small.
Tensor move_constant(const Builder& builder, Tensor tensor, const std::function<Tensor(Tensor)>& move);

/// Removes `op`, whose work the producer of its private `input` has taken over, and has that write the result.
Outcome absorb(Op op, Tensor input);

}  // namespace tflpipe::optimize
