// Matrix products, and the transposes and reshapes that their options make needless.

#include <algorithm>

#include "cost.h"
#include "match/weighted_op.h"
#include "rule.h"

namespace tflpipe::optimize {
namespace {

// Each of them will make the same copy, and equal constants are merged in the end.
bool has_only_like_readers(Tensor matrix, Op product) {
  constexpr int most_readers = 64;
  const auto is_alike = [&](const Use& use) {
    return use.op.is(OpCode::BatchMatMul) && use.index == 1 && use.op.attributes() == product.attributes();
  };
  return matrix.use_count() <= most_readers && std::ranges::all_of(matrix.uses(), is_alike);
}

// FULLY_CONNECTED can take a bias and an activation, and runtimes pack its weights once.
Outcome multiply_as_fully_connected(Op product, Editor& editor) {
  const Tensor x = product.input(0);
  const Tensor matrix = product.input(1);
  const Shape& shape = matrix.shape();
  const Tensor stored = stored_constant(matrix);
  if (!stored || shape.rank() > x.shape().rank() || shape[-2] * shape[-1] != shape.element_count()) return no_match();
  if (!is_float32(x) || !is_float32(matrix)) return decline("the two integer kernels round differently");
  if (product.get(attr::adj_x)) return decline("the input is transposed");
  if (stored.quantization().is_per_axis() && shape.rank() > 2) return no_match();
  if (!product.get(attr::adj_y) && editor.allowance().bytes_to_copy(matrix) > editor.allowance().max_growth() &&
      !has_only_like_readers(matrix, product)) {
    return decline("the matrix is shared, and a transposed copy would grow the file");
  }
  const auto transposed = [&](Tensor values) {
    values = editor.reshape(values, {shape[-2], shape[-1]});
    return product.get(attr::adj_y) ? values : editor.transpose(values, {1, 0});
  };
  const Tensor weights = move_constant(editor, matrix, transposed);
  return editor.replace(product, editor.op(OpCode::FullyConnected, {x, weights, Tensor()},
                                           Attributes().set(attr::keep_num_dims, x.shape().rank() > 2)));
}

Outcome fuse_operand_transpose(Op product, Editor& /*editor*/) {
  for (const int side : {1, 0}) {
    const Op transpose = private_source_of(product.input(side));
    const auto permutation = constant_permutation(transpose);
    if (!permutation || *permutation != swapping_last_two(permutation->rank()) || !keeps_encoding(transpose)) continue;
    const Attr<bool> adjoint = side == 0 ? attr::adj_x : attr::adj_y;
    if (side == 0 && !product.get(adjoint)) return decline("kernels make that copy themselves for adj_x");
    product.set_input(side, transpose.input(0));
    product.set(adjoint, !product.get(adjoint));
    return changed();
  }
  return no_match();
}

// reshape(reshape(a) @ reshape(b)) -> a @ b, where the reshapes only merge and split batch axes
Outcome drop_batch_reshapes(Op reshape, Editor& editor) {
  const Op product = private_source_of(reshape.input(0));
  if (!product.is(OpCode::BatchMatMul) || !keeps_encoding(reshape)) return no_match();
  const Shape& result = reshape.output().shape();
  if (result.rank() < 2 || result.rank() > highest_broadcast_rank || !result.is_static()) return no_match();
  const auto rebatched = [](const Shape& batches, const Shape& matrix) {
    return batches.with(-2, matrix.dim(-2)).with(-1, matrix.dim(-1));
  };
  if (rebatched(result, product.output().shape()) != result) return no_match();

  std::vector<Tensor> operands;
  for (const Tensor input : product.inputs()) {
    const Op flatten = source_of(input);
    if (!flatten.is(OpCode::Reshape) || !keeps_encoding(flatten)) return no_match();
    if (flatten.input(0).shape() != rebatched(result, input.shape()) ||
        input.shape() != rebatched(product.output().shape(), input.shape())) {
      return decline("the reshapes do more than merge batch axes");
    }
    operands.push_back(flatten.input(0));
  }
  return editor.replace(reshape, editor.copy(product, operands).output());
}

bool takes_any_shape(Op dense) {
  return dense.is(OpCode::FullyConnected) && dense.get(attr::weights_format).empty() && !dense.input(1).is_sparse() &&
         dense.output_count() == 1;
}

std::optional<std::string> obstacle_to_flattening(Op dense, const Shape& input) {
  if (input.rank() <= 2 || !targets::is_hybrid(dense)) return std::nullopt;
  return "XNNPACK misreads a dynamic-range FULLY_CONNECTED that flattens its input";
}

// Without keep_num_dims, FULLY_CONNECTED cuts its input into rows whatever its shape.
Outcome drop_reshape_before_dense(Op dense, Editor& /*editor*/) {
  const Op reshape = private_source_of(dense.input(0));
  if (!has_trait(reshape, Trait::Reshapes) || !keeps_encoding(reshape) || !takes_any_shape(dense)) return no_match();
  const Shape& shape = reshape.input(0).shape();
  if (dense.output().shape().rank() != 2 || shape.rank() < 2 || shape.rank() > highest_broadcast_rank)
    return no_match();
  if (shape.dim(-1) != dense.input(1).shape().dim(-1))
    return decline("delegates expect the last axis to be a whole row");
  if (const auto obstacle = obstacle_to_flattening(dense, shape)) return decline(*obstacle);
  dense.set_input(0, reshape.input(0));
  dense.set(attr::keep_num_dims, false);
  return changed();
}

Outcome drop_reshape_after_dense(Op reshape, Editor& editor) {
  const Op dense = private_source_of(reshape.input(0));
  const Shape& result = reshape.output().shape();
  if (!takes_any_shape(dense) || !keeps_encoding(reshape) || !can_reshape_to(result) || result.rank() < 2)
    return no_match();
  const Shape& weights = dense.input(1).shape();
  if (result.dim(-1) != weights.dim(0)) return no_match();

  std::vector<Tensor> inputs = dense.inputs();
  const bool keeps_dims = result.rank() > 2;
  if (const auto obstacle = keeps_dims ? std::nullopt : obstacle_to_flattening(dense, inputs[0].shape()))
    return decline(*obstacle);
  if (const Shape wanted = result.with(-1, weights.dim(1)); keeps_dims && inputs[0].shape() != wanted) {
    // Reshaping the input instead gains only if that joins a RESHAPE that is there.
    if (!private_source_of(inputs[0]).is(OpCode::Reshape)) return decline("the input has other leading axes");
    inputs[0] = editor.reshape(inputs[0], wanted);
  }
  const Attributes attributes = Attributes(dense.attributes()).set(attr::keep_num_dims, keeps_dims);
  return editor.replace(reshape, editor.copy(dense, inputs, attributes).output());
}

// Convolutions keep theirs, which some of their kernels need once the model is quantised.
Outcome drop_zero_bias(Op dense, Editor& /*editor*/) {
  if (!is_float32(dense.input(1)) || uniform_float(dense.input(2)) != 0.0F) return no_match();
  dense.set_input(2, {});
  return changed();
}

}  // namespace

Rules matrix_rules() {
  return {
      {"multiply-as-fully-connected",
       "Turns BATCH_MATMUL with a constant matrix into FULLY_CONNECTED",
       {OpCode::BatchMatMul},
       multiply_as_fully_connected,
       Rounds},
      {"fuse-operand-transpose",
       "Turns the TRANSPOSE of a BATCH_MATMUL's operand into its adjoint flag",
       {OpCode::BatchMatMul},
       fuse_operand_transpose},
      {"drop-batch-reshapes",
       "Drops the reshapes that flatten the batch axes of a BATCH_MATMUL",
       {OpCode::Reshape},
       drop_batch_reshapes},
      {"drop-reshape-before-dense",
       "Drops the RESHAPE to rows before a FULLY_CONNECTED",
       {OpCode::FullyConnected},
       drop_reshape_before_dense},
      {"drop-reshape-after-dense",
       "Replaces the RESHAPE after a FULLY_CONNECTED by keep_num_dims",
       {OpCode::Reshape},
       drop_reshape_after_dense},
      {"drop-zero-bias",
       "Drops a float bias of zeros from FULLY_CONNECTED",
       {OpCode::FullyConnected},
       drop_zero_bias,
       Late},
  };
}

}  // namespace tflpipe::optimize
