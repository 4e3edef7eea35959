#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "targets/target.h"
#include "tflpipe/builder.h"
#include "tflpipe/facts.h"

namespace tflpipe::targets {

/// One for each result of an operator. Empty if a lowering does not apply.
using Values = std::vector<Tensor>;

/// Another way to compute an operator. It builds that, and edits nothing. Nor does it ask whether its way is any
/// better: the legalizer keeps what the target accepts.
struct Lowering {
  enum class Needs : std::uint8_t { Nothing, StaticShapes, FloatResult };

  std::string_view name;
  std::string_view summary;
  /// The operators that it is offered; all, if this is empty.
  std::vector<OpCode> roots;
  Values (*apply)(Op op, const Builder& builder, const Limits& limits);
  Needs needs = Needs::Nothing;
  /// Its results may differ by more than rounding, so it comes last.
  bool is_lossy = false;

  bool is_offered(Op op) const;
};

std::vector<Lowering> weight_lowerings();
std::vector<Lowering> layer_lowerings();
std::vector<Lowering> dense_lowerings();
std::vector<Lowering> recurrent_lowerings();
std::vector<Lowering> movement_lowerings();
std::vector<Lowering> rank_lowerings();
std::vector<Lowering> function_lowerings();
std::vector<Lowering> type_lowerings();
std::vector<Lowering> few_kernel_lowerings();

/// Whether `dense-as-convolution` applies to this FULLY_CONNECTED.
bool can_convolve(Op dense);
/// A STRIDED_SLICE that takes one range along each axis, and runs to the end of a dynamic one.
Tensor strided_slice(const Builder& builder, Tensor data, const std::vector<SliceRange>& ranges);
/// int8 values as int16 ones, in the same steps around a zero point of 0.
Tensor widened(const Builder& builder, Tensor narrow);
/// These channels of a constant along `axis`, with their scales.
Tensor picked_channels(const Builder& builder, Tensor constant, int axis, const std::vector<std::int64_t>& channels);
/// The layers whose integer kernels take weights and a bias.
std::vector<OpCode> weighted_codes();

}  // namespace tflpipe::targets
