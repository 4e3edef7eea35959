#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tflpipe/graph.h"

namespace tflpipe {

/// Adds operators to a graph, each just before one existing operator, and works out their result types.
class TFLPIPE_API Builder {
 public:
  /// With a null `before`, operators go last.
  explicit Builder(Graph graph, Op before = {}) : graph_(graph), before_(before) {}
  explicit Builder(Op before) : Builder(before.graph(), before) {}  ///< In the graph of `before`.

  Graph graph() const { return graph_; }  ///< The graph that it adds to.

  Tensor constant(const Array& value, Quantization quantization = {}) const;  ///< Shares the elements.
  /// A float32 constant.
  Tensor floats(const Shape& shape, std::span<const float> values) const;
  Tensor scalar(float value) const;  ///< A float32 of rank 0.
  /// An int32 vector, and an int32 scalar.
  Tensor ints(const std::vector<std::int64_t>& values) const;
  Tensor index(std::int64_t value) const;

  /// An operator with one result, typed as the text form types it.
  Tensor op(OpCode code, const std::vector<Tensor>& inputs, Attributes attributes = {}) const;
  /// An operator with one result of the given type.
  Tensor op(OpCode code, const std::vector<Tensor>& inputs, Attributes attributes, TensorType result) const;
  /// An operator with `count` results, typed as by `op`.
  std::vector<Tensor> op_with_results(OpCode code, const std::vector<Tensor>& inputs, Attributes attributes,
                                      int count) const;
  /// A custom operator with one result.
  Tensor custom(std::string name, const std::vector<Tensor>& inputs, TensorType result, Bytes options = {}) const;
  /// A copy of `source` on other inputs. Its results keep their encodings and take the inferred shapes, if any.
  Op copy(Op source, const std::vector<Tensor>& inputs) const;
  Op copy(Op source, const std::vector<Tensor>& inputs, Attributes attributes) const;

  /// These return `x` itself if there is nothing to do.
  /// A constant gives a constant, whose scales follow their axis.
  Tensor transpose(Tensor x, const Permutation& permutation) const;
  /// At most one dimension may be dynamic. A constant gives a constant where its scales can follow.
  Tensor reshape(Tensor x, const Shape& shape) const;
  /// `count` entries from `begin` along `axis`; the other axes are taken whole.
  Tensor slice(Tensor x, int axis, std::int64_t begin, std::int64_t count) const;
  Tensor concatenate(const std::vector<Tensor>& parts, int axis) const;  ///< A lone part is returned as it is.

 private:
  Graph graph_;
  Op before_;
};

/// Puts a new tensor in the place of an operator's result, for its producer and its readers, and returns it.
/// Call it after an edit that changes what the result holds, since a tensor that survives must keep its value.
TFLPIPE_API Tensor renew(Tensor result);

/// The constant that `tensor` is, or that a DEQUANTIZE expands to it, as with float16 weights. Null for any other
/// tensor, and for a constant that is sparse or has block scales.
TFLPIPE_API Tensor stored_constant(Tensor tensor);
/// The elements of a constant of an integer type; nothing for any other tensor, or a null one.
TFLPIPE_API std::optional<std::vector<std::int64_t>> constant_ints(Tensor tensor);
/// The real value that every element of a constant has, if there is one.
TFLPIPE_API std::optional<float> uniform_value(Tensor tensor);
/// The permutation of a TRANSPOSE, if it is constant.
TFLPIPE_API std::optional<Permutation> constant_permutation(Op transpose);

/// Whether broadcasting `operand` against `shape` gives `shape`, however the model is resized.
TFLPIPE_API bool broadcasts_into(const Shape& operand, const Shape& shape);

/// A float32 operator of two inputs, of which one holds a single value and does not widen the other: `x * 0.5`.
struct ScalarOperation {
  Tensor x;
  float scalar = 0;
  bool scalar_first = false;
};
/// Nothing for any other operator, or a null one.
TFLPIPE_API std::optional<ScalarOperation> scalar_operation(Op op);

}  // namespace tflpipe
