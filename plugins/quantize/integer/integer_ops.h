#pragma once

#include "integer/encodings.h"

namespace tflpipe::quantizer {

struct IntegerOptions {
  /// If unset, only where its rows are uneven and it can become a convolution.
  std::optional<bool> per_axis_dense{};
  bool corrects_bias = false;
  RangePolicy ranges{};
  std::vector<metrics::Feedback> fed_back{};
  std::shared_ptr<const LearnedWeights> learned = std::make_shared<LearnedWeights>();
  /// The planned operators whose weights take four bits.
  OpSet four_bit{};
  /// Mean errors to take off biases. They were measured with every layer quantised, and hold for no other plan.
  std::map<OpId, std::vector<float>> measured_errors{};
};

/// Makes the planned operators work on integers, with QUANTIZE and DEQUANTIZE wherever encodings meet. The graphs'
/// inputs and outputs stay as they are.
void quantize_ops(Model& model, const Plan& plan, const Statistics& statistics, const IntegerOptions& options);

/// Sets the options, and the bias, that an operator's kernel needs for the integer types that it now has.
void set_integer_options(Op op);

}  // namespace tflpipe::quantizer
