#pragma once

#include "ops/resolved/recurrent.h"
#include "tflpipe/builder.h"

namespace tflpipe::targets {

/// Builds one time step of an LSTM from plain operators. An integer one rounds where TFLite Micro's kernel does.
class LstmStep {
 public:
  struct Values {
    /// In the encoding of the LSTM's result.
    Tensor output;
    Tensor hidden;
    Tensor cell;
  };

  /// Only the plain form: four gates with constant weights, and no peepholes, projection or normalisation.
  static bool can_spell(Op lstm);

  /// The builder may be of another graph than the LSTM.
  LstmStep(Op lstm, const Builder& builder);

  /// `[batch, cells]`, with a zero point of 0.
  TensorType hidden_type() const;
  TensorType cell_type() const;
  /// `input` holds one row for each of the batch, in any shape.
  Values run(Tensor input, Tensor hidden, Tensor cell) const;

 private:
  /// Float32, or int16 in steps of `scale`.
  TensorType type(const Shape& shape, float scale) const;
  /// Of the input, with the biases, or of the state.
  Tensor gate_sums(Tensor data, bool is_recurrent) const;
  Tensor activated(Tensor x) const;
  Tensor sum(Tensor a, Tensor b) const;
  Tensor clipped(Tensor cell) const;

  Op lstm_;
  LstmInputs at_;
  Builder builder_;
  bool is_integer_;
  std::int64_t batch_;
  std::int64_t cells_;
};

}  // namespace tflpipe::targets
