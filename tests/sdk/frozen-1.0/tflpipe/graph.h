#pragma once

// Tensor, Op and Graph are handles into a Model: small, copied freely, false when null. They stay valid through any
// edit but the removal of what they name; using one after that throws. Any number of threads may read a model that
// none is editing.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tflpipe/array.h"
#include "tflpipe/attributes.h"
#include "tflpipe/op_code.h"

namespace tflpipe {

class Graph;
class Model;
class Op;
struct BlockQuantization;
struct Use;

namespace detail {
struct GraphData;
struct Access;
}  // namespace detail

/// A value in a graph: an input, a constant, a variable, or an operator's result.
/// A tensor that survives a pass must keep its value; to hold something else, make a new one.
class TFLPIPE_API Tensor {
 public:
  Tensor() = default;
  explicit operator bool() const { return graph_ != nullptr; }
  bool operator==(const Tensor&) const = default;
  /// Unique in its graph, never reused, kept by copies of the model, and below `Graph::tensor_id_limit`.
  int id() const { return id_; }
  /// False for a null handle, and once the tensor is removed.
  bool exists() const;
  Graph graph() const;  ///< The graph that it belongs to.

  /// A label only: names may repeat or be empty.
  const std::string& name() const;
  const TensorType& type() const;  ///< The next three are its parts.
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  const Quantization& quantization() const { return type().quantization; }
  /// Set instead of `quantization` where the scales are tensors.
  std::optional<BlockQuantization> block_quantization() const;

  /// False for a null handle.
  bool is_constant() const;
  /// State that an operator updates in place, such as an LSTM's.
  bool is_variable() const;
  /// Stored in the file in a sparse format.
  bool is_sparse() const;
  bool is_graph_input() const;   ///< Fed by the caller.
  bool is_graph_output() const;  ///< An output of its graph, or of a signature.
  /// A constant's elements (dense, even if stored sparsely). Throws if it is not one.
  Array value() const;
  /// A constant's real values as float32: scales of any kind applied, half floats widened.
  Array real_value() const;
  /// The bytes that the file stores for this tensor, if any.
  const Bytes& stored_bytes() const;

  /// Null for a null handle, and for a tensor that no operator writes.
  Op producer() const;
  /// Each operator input that reads this tensor, in no fixed order.
  std::vector<Use> uses() const;
  /// Operator inputs, plus graph outputs, signatures and anything else that refers to the tensor. O(1).
  int use_count() const;
  /// The operator that reads this tensor, if that is its one and only use; else null.
  Op only_reader() const;

  void set_name(std::string name) const;  ///< Changes only the label.
  /// For new facts about the same values. A constant keeps its element type and count.
  void set_type(TensorType type) const;
  void set_shape(Shape shape) const;                                                  ///< As `set_type`.
  void set_block_quantization(const std::optional<BlockQuantization>& blocks) const;  ///< Nothing clears it.
  /// Points every operator input at `other`, except those of `except`. Graph outputs stay as they are.
  void replace_reads_with(Tensor other, Op except) const;
  void replace_reads_with(Tensor other) const;
  /// Points operator inputs, graph outputs and signatures at `other`. An output then goes by the name of `other`.
  void replace_uses_with(Tensor other) const;

 private:
  friend struct detail::Access;
  detail::GraphData* graph_ = nullptr;
  int id_ = -1;
};

/// An operator: its kind, options, inputs and outputs.
class TFLPIPE_API Op {
 public:
  Op() = default;
  explicit operator bool() const { return graph_ != nullptr; }
  bool operator==(const Op&) const = default;
  /// Unique in its graph, never reused, kept by copies of the model, and below `Graph::op_id_limit`.
  int id() const { return id_; }
  /// False for a null handle, and once the operator is removed.
  bool exists() const;
  Graph graph() const;  ///< The graph that it belongs to.

  OpCode code() const;  ///< Its kind.
  /// False for a null handle, so `x.producer().is(...)` needs no other test.
  bool is(OpCode code) const;
  bool is_any(std::initializer_list<OpCode> codes) const;  ///< As `is`, for several kinds.
  /// `CONV_2D`, or a custom operator's own name.
  std::string kind() const;
  const std::string& custom_name() const;  ///< Empty for a built-in operator.
  const Bytes& custom_options() const;     ///< Most often a FlexBuffer.
  /// Touches state, draws random numbers, runs a subgraph, or is custom and unknown. Such operators keep
  /// their order and must not be folded, merged or dropped.
  bool has_effects() const;

  int input_count() const;   ///< Absent inputs count too.
  int output_count() const;  ///< It may have none.
  /// Null for an absent optional input, and past the last.
  Tensor input(int index) const;
  Tensor output(int index = 0) const;   ///< Null past the last.
  std::vector<Tensor> inputs() const;   ///< In order.
  std::vector<Tensor> outputs() const;  ///< In order.
  /// Tensors that only carry scales for the inside of the operator, as in a quantised LSTM.
  std::vector<Tensor> intermediates() const;

  const Attributes& attributes() const;  ///< Its options.
  template <class T>
  T get(Attr<T> key) const {  ///< One option.
    return attributes().get(key);
  }
  /// The subgraph that an option names, and all that the operator runs.
  Graph subgraph(Attr<int> key) const;
  std::vector<Graph> subgraphs() const;

  template <class T>
  void set(Attr<T> key, const typename Attr<T>::Type& value) const {  ///< Sets one option.
    set_attributes(Attributes(attributes()).set(key, value));
  }
  void set_attributes(Attributes attributes) const;  ///< Replaces all options.
  /// `tensor` may be null. An index past the last input appends, leaving any between absent.
  void set_input(int index, Tensor tensor) const;
  void append_input(Tensor tensor) const;  ///< `tensor` may be null.
  void remove_input(int index) const;      ///< Later inputs move up.
  /// `tensor` must have no producer; the tensor that it replaces is left with none.
  void set_output(int index, Tensor tensor) const;
  void set_intermediates(std::span<const Tensor> tensors) const;  ///< Replaces them all.
  /// Makes an `OpCode::Custom` operator a particular one.
  void set_custom(std::string name, Bytes options) const;
  /// Fixes the version that is written, until the next edit. See `operator_version`.
  void set_version(int version) const;

 private:
  friend struct detail::Access;
  detail::GraphData* graph_ = nullptr;
  int id_ = -1;
};

/// Input `index` of `op`.
struct Use {
  Op op;
  int index = 0;
};

/// Scales and zero points held in tensors, one for each block of weights.
struct BlockQuantization {
  Tensor scales;
  /// Null if they are all zero.
  Tensor zero_points;
  int block_size = 0;
  /// Set for the format's multi-axis form; else blocks run along the last axis.
  std::optional<std::vector<int>> axes{};
};

/// One subgraph of a model. Each edit takes constant time, or time in proportion to the uses that it moves.
class TFLPIPE_API Graph {
 public:
  Graph() = default;
  explicit operator bool() const { return data_ != nullptr; }
  bool operator==(const Graph&) const = default;
  /// Unique in its model, never reused, and kept by copies of the model.
  int id() const;
  Model& model() const;  ///< The model that it belongs to.
  const std::string& name() const;

  std::vector<Tensor> inputs() const;   ///< In order.
  std::vector<Tensor> outputs() const;  ///< In order.
  /// In the order of their ids, which is the order in the file.
  std::vector<Tensor> tensors() const;
  /// In the order of execution: the file's, changed only where an operator must come before its readers.
  std::vector<Op> ops() const;
  int op_count() const;  ///< O(1).
  /// Null if there is no such id, or no longer.
  Tensor tensor(int id) const;
  Op op(int id) const;
  /// Sizes for side tables that are indexed by id.
  int tensor_id_limit() const;
  int op_id_limit() const;

  /// With no `name`, a tensor gets one that the model has never used.
  Tensor add_tensor(TensorType type, std::string name = {}) const;
  Tensor add_constant(const Array& value, Quantization quantization = {}, std::string name = {}) const;
  Tensor add_variable(TensorType type, std::string name = {}) const;
  /// A new tensor like `source`, which may belong to any model: the same name, type, data, sparsity and block scales.
  Tensor add_copy(Tensor source) const;
  /// Runs just before `before`, or last if that is null. No output may have a producer yet.
  Op add_op(OpCode code, std::span<const Tensor> inputs, std::span<const Tensor> outputs, Attributes attributes = {},
            Op before = {}) const;
  /// A new operator like `source`, which may belong to any model, on other tensors. Intermediates are copied with it.
  Op add_copy(Op source, std::span<const Tensor> inputs, std::span<const Tensor> outputs, Op before = {}) const;

  /// Its outputs stay, with no producer.
  void remove(Op op) const;
  /// Throws if the tensor is still written, read or part of the interface.
  void remove(Tensor tensor) const;
  /// Removes each operator that has no effects and no used output, then each unused tensor. Returns how many went.
  int remove_dead_code() const;
  /// `order` holds each operator once. Producers and effects must still come in their order.
  void set_order(std::span<const Op> order) const;

  /// The graph's signatures follow: an entry goes with its tensor, and a new tensor gets an entry under its name.
  void set_inputs(std::span<const Tensor> tensors) const;
  void set_outputs(std::span<const Tensor> tensors) const;
  void add_input(Tensor tensor) const;   ///< Last.
  void add_output(Tensor tensor) const;  ///< Last.
  void remove_input(int index) const;    ///< Later inputs move up.
  void remove_output(int index) const;   ///< Later outputs move up.
  /// Puts `tensor` in another's place, in the signatures too.
  void replace_input(int index, Tensor tensor) const;
  void replace_output(int index, Tensor tensor) const;
  void set_name(std::string name) const;  ///< Changes only the label.

 private:
  friend struct detail::Access;
  detail::GraphData* data_ = nullptr;
};

/// For messages: `tensor 'conv1/out'`, `CONV_2D 'conv1/out'`. The result is safe for a terminal.
TFLPIPE_API std::string describe(Tensor tensor);
TFLPIPE_API std::string describe(Op op);

}  // namespace tflpipe

template <>
struct std::hash<tflpipe::Tensor> {
  std::size_t operator()(tflpipe::Tensor tensor) const noexcept { return static_cast<std::size_t>(tensor.id()); }
};

template <>
struct std::hash<tflpipe::Op> {
  std::size_t operator()(tflpipe::Op op) const noexcept { return static_cast<std::size_t>(op.id()); }
};
