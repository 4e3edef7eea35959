#pragma once

// What a model keeps from call to call. An ONNX model keeps nothing, so each variable that a call changes becomes one
// more input and one more output.

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "network.h"
#include "tflpipe/graph.h"

namespace tflpipe::onnx {

bool is_lstm(Op op);

/// A variable tensor, as of an LSTM, or a resource variable.
struct Variable {
  /// For messages.
  std::string description;
  DType dtype = DType::Float32;
  /// Unranked for a resource variable that nothing reads.
  Shape shape = Shape::unranked();
  /// Its stored value before the first call. A resource variable has one only from CALL_ONCE.
  Array initial{};
  bool is_written = false;
  /// Its stored value in the natural layout, after the operators converted so far. Null while it has none.
  Wire value{};
};

class State {
 public:
  /// Finds the variables of the main graph and of those that it runs, and works out what CALL_ONCE puts in them.
  /// Handles become plain int32 scalars, whose values mean nothing.
  explicit State(Graph main);

  /// In the order of their first use.
  std::deque<Variable>& variables() { return variables_; }
  /// For a handle or a variable tensor.
  Variable& operator[](Tensor tensor) { return *named_.at(key_of(tensor)); }
  /// Those that the operator's subgraphs may change.
  std::vector<Variable*> written_by(Op op);

 private:
  /// The ids of a graph and of a tensor in it.
  using Key = std::pair<int, int>;
  static Key key_of(Tensor tensor) { return {tensor.graph().id(), tensor.id()}; }

  struct Resource {
    Variable* variable = nullptr;
    Op handle{};
    Op read{};
  };

  void visit(Graph graph);
  void visit_variable_tensors(Op op);
  void visit_access(Op op);
  void visit_call(Op op);
  Variable& variable_tensor(Tensor tensor);
  void pass_handle(Op call, Tensor from, Tensor to);
  void initialize_resources();

  Graph main_;
  std::deque<Variable> variables_;
  std::map<Key, Variable*> named_;
  /// By container and name.
  std::map<std::pair<std::string, std::string>, Resource> resources_;
  std::vector<Op> initializers_;
  bool has_access_ = false;
  /// For each graph that has been visited, by its id.
  std::map<int, std::set<const Variable*>> written_;
};

}  // namespace tflpipe::onnx
