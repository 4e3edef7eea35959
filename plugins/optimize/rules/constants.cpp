// What does not depend on the inputs is computed now.

#include <fmt/core.h>

#include <algorithm>

#include "layout/rearrangement.h"
#include "match/operands.h"
#include "rule.h"
#include "tflpipe/error.h"
#include "tflpipe/eval.h"

namespace tflpipe::optimize {
namespace {

Outcome refuse_growth(std::int64_t bytes) {
  return decline(fmt::format("the file would grow by {}", to_string(ByteSize{bytes})));
}

Outcome fold_constants(Op op, Editor& editor) {
  if (op.input_count() == 0) return no_match();
  for (int i = 0; i < op.input_count(); ++i) {
    if (const Tensor input = op.input(i); input && (!input.is_constant() || input.is_graph_input())) return no_match();
  }
  if (has_property(op, Property::ExpandsWeights)) return no_match();
  if (!is_ranked(op)) return decline("the size of its result is not known beforehand");

  std::int64_t growth = 0;
  for (const Tensor input : op.inputs()) growth -= input ? editor.allowance().bytes_freed(input) : 0;
  for (const Tensor result : op.outputs()) growth += result.type().byte_size();
  if (growth > editor.allowance().max_growth()) return refuse_growth(growth);

  std::vector<Array> arrays;
  try {
    arrays = evaluate(op);
  } catch (const ModelError& error) {
    return decline(error.what());
  }
  std::vector<Tensor> values;
  for (const Array& array : arrays) {
    // The format cannot tell an empty constant from a tensor that nothing writes, and some kernels mind.
    if (bit_width(array.dtype()) == 0 || array.size() == 0) return decline("its result cannot be stored");
    values.push_back(editor.constant(array, op.output(static_cast<int>(values.size())).quantization()));
  }
  return editor.replace(op, values);
}

Outcome replace_by_ints(Op op, const Editor& editor, const Ints& values) {
  const TensorType type = op.output().type();
  return editor.replace(op, editor.constant(Array::from_ints(type.dtype, type.shape, values), type.quantization));
}

Outcome fold_shape(Op op, Editor& editor) {
  const Shape& shape = op.input(0).shape();
  if (op.is(OpCode::Rank)) return replace_by_ints(op, editor, {shape.rank()});
  if (shape.rank() == 0) return no_match();
  if (!shape.is_static()) return decline("the shape is dynamic");
  return replace_by_ints(op, editor, shape.sizes());
}

// shape(x)[i] is a constant if dimension i is static, whatever the others are.
Outcome fold_dimension(Op pick, Editor& editor) {
  const Op shape_op = source_of(pick.input(0));
  if (!shape_op.is(OpCode::Shape) || pick.output().shape().element_count() == 0) return no_match();
  for (int i = 1; i < pick.input_count(); ++i) {
    if (!pick.input(i).is_constant()) return no_match();
  }
  Ints sizes = open_sizes(shape_op.input(0).shape());
  std::vector<Array> inputs(pick.input_count());
  inputs[0] = Array::from_ints(pick.input(0).dtype(), {std::ssize(sizes)}, sizes);
  try {
    sizes = evaluate(pick, inputs).front().to_ints();
  } catch (const ModelError& error) {
    return decline(error.what());
  }
  if (std::ranges::count(sizes, -1) > 0) return decline("the dimension is dynamic");
  return replace_by_ints(pick, editor, sizes);
}

// A target with one dynamic size need not be computed: the element count gives it.
Outcome fold_reshape_target(Op reshape, Editor& editor) {
  if (!reshape.input(1) || !reshape.input(1).producer()) return no_match();
  const Shape& shape = reshape.output().shape();
  if (!can_reshape_to(shape)) return decline("more than one size is only known at run time");
  reshape.set_input(1, editor.ints(open_sizes(shape)));
  reshape.set_attributes({});
  return changed();
}

Outcome fold_zeros_like(Op op, Editor& editor) {
  const TensorType& type = op.output().type();
  if (!type.shape.is_static() || type.byte_size() == 0) return no_match();
  if (type.byte_size() > editor.allowance().max_growth()) return refuse_growth(type.byte_size());
  return editor.replace(op, editor.constant(Array::zeros(type.dtype, type.shape), type.quantization));
}

// move(dequantize(weights)) -> dequantize(move(weights)), with the move done now.
Outcome move_stored_weights(Op op, Editor& editor) {
  const Tensor input = op.input(0);
  const Tensor stored = stored_constant(input);
  if (!stored || stored == input || bit_width(stored.dtype()) < 8) return no_match();
  if (op.input_count() > 1 && !op.input(1).is_constant()) return no_match();
  if (const auto growth = editor.allowance().bytes_to_copy(input); growth > editor.allowance().max_growth())
    return refuse_growth(growth);
  const auto permutation = constant_permutation(op);
  if (op.is(OpCode::Transpose) && !permutation) return no_match();
  const Tensor moved =
      permutation ? editor.transpose(stored, *permutation) : editor.reshape(stored, op.output().shape());
  if (!moved.is_constant()) return decline("the scales cannot follow their axis");
  return editor.replace(op, editor.copy(input.producer(), {moved}).output());
}

}  // namespace

Rules constant_rules() {
  return {
      {"fold-constants", "Replaces an operator on constants by its result", {}, fold_constants, AnyShape},
      {"fold-shape",
       "Replaces SHAPE and RANK of a static tensor by a constant",
       {OpCode::Shape, OpCode::Rank},
       fold_shape},
      {"fold-dimension",
       "Replaces static entries of a dynamic shape by a constant",
       {OpCode::StridedSlice, OpCode::Slice, OpCode::Gather},
       fold_dimension},
      {"fold-reshape-target",
       "Gives a RESHAPE a constant target, with -1 for a dynamic size",
       {OpCode::Reshape},
       fold_reshape_target},
      {"fold-zeros-like", "Replaces ZEROS_LIKE of a static tensor by a constant", {OpCode::ZerosLike}, fold_zeros_like},
      {"move-stored-weights", "Transposes or reshapes weights behind a DEQUANTIZE in their stored type", view_codes(),
       move_stored_weights},
  };
}

}  // namespace tflpipe::optimize
