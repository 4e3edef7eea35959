#pragma once

// An ONNX graph under construction. Values are numbers here, and get their names when the file is written.

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tflpipe/array.h"
#include "tflpipe/value.h"

namespace tflpipe::onnx {

inline constexpr int opset = 17;

using Ints = std::vector<std::int64_t>;

/// A value in the graph. The default one stands for an absent optional input.
struct Wire {
  int id = -1;
  explicit operator bool() const { return id >= 0; }
};

using Wires = std::vector<Wire>;

/// An input or output of a graph.
struct Port {
  Wire wire;
  Shape shape = Shape::unranked();
  /// For the main graph, the order in which it holds the axes of the model's tensor.
  Permutation layout{};
};

struct Node;

/// The main graph, or one that a node runs. It can read the values of those around it.
struct Body {
  /// Inside a node, the attribute that holds it.
  std::string name;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Node> nodes;
};

struct Node {
  std::string type;
  std::vector<Wire> inputs;
  std::vector<Wire> outputs;
  Value::Map attributes;
  std::vector<Body> bodies;
};

/// ONNX's number for an element type. Throws ModelError if it has none.
int element_type(DType dtype);

class Network {
 public:
  /// A value that no node gives, for an input.
  Wire wire(std::string label, DType dtype);
  DType dtype_of(Wire wire) const { return dtypes_.at(wire.id); }
  /// Replaces the label, unless the value has one from the model. Labels need not differ.
  void label(Wire wire, const std::string& label);
  void rename(Wire wire, std::string label) { labels_[wire.id] = {std::move(label), true}; }

  /// Operands of a type that has no kernel are widened to one that has, and the results narrowed again.
  Wire add(std::string type, Wires inputs, Value::Map attributes = {});
  Wires add(int result_count, std::string type, Wires inputs, Value::Map attributes = {});
  /// A node that the tables of types do not cover.
  Wire add_typed(DType result, std::string type, Wires inputs, Value::Map attributes = {});

  /// Collects the nodes that `build` adds, and drops those that its outputs do not need.
  Body body(std::string name, const std::function<void(Body&)>& build);
  /// New inputs of a body that a node runs, with the types of `like`.
  Wires add_inputs(Body& body, const Wires& like);
  void add_outputs(Body& body, const Wires& values);
  /// A node whose results are the outputs of its bodies.
  Wires run_bodies(std::string type, Wires inputs, Value::Map attributes, std::vector<Body> bodies);
  Wires branch(Wire condition, const std::function<Wires()>& if_so, const std::function<Wires()>& if_not);
  /// The values after as many rounds as `goes_on` allows. That is called twice, and may change the values too.
  Wires loop(Wires start, const std::function<Wire(Wires&)>& goes_on, const std::function<Wires(const Wires&)>& round);

  /// Equal values are stored once.
  Wire constant(const Array& value) { return constant(value, Permutation::identity(value.shape().rank())); }
  Wire constant(const Array& value, const Permutation& order) {
    return constant(value, order, order.apply(value.shape()));
  }
  /// `value` transposed and then reshaped. A large one that is stored in another order is rearranged by nodes.
  Wire constant(const Array& value, const Permutation& order, const Shape& shape);
  /// An int64 vector.
  Wire ints(const Ints& values);
  Wire scalar(float value, DType dtype = DType::Float32);
  Wire integer(std::int64_t value, DType dtype = DType::Int64);

  /// Returns `x` itself if it has that type.
  Wire cast(Wire x, DType dtype);
  Wire reshape(Wire x, const Ints& sizes);
  /// These return `x` itself for no axes.
  Wire squeeze(Wire x, const Ints& axes);
  Wire unsqueeze(Wire x, const Ints& axes);
  Wire gather(Wire x, int axis, const Ints& indices);
  Wire slice(Wire x, int axis, std::int64_t begin, std::int64_t end);
  Wire maximum(Wire a, Wire b);
  Wire minimum(Wire a, Wire b);
  Wire clip(Wire x, float low, float high);

  int wire_count() const { return static_cast<int>(labels_.size()); }
  const std::string& label_of(int wire_id) const { return labels_[wire_id].text; }
  /// By wire id.
  const std::map<int, Array>& constants() const { return constants_; }

 private:
  struct Label {
    std::string text;
    bool from_model = false;
  };
  /// How a constant was made of the array that it was asked for as.
  struct Arrangement {
    Wire wire;
    Shape source;
    Permutation order;
  };
  Wires append(Node node, const std::vector<DType>& results);
  Wire rearranged(const Arrangement& stored, const Shape& source, const Permutation& order, const Shape& shape);

  std::vector<Label> labels_;
  std::vector<DType> dtypes_;
  std::map<int, Array> constants_;
  /// By the hash of the elements in the source's order.
  std::multimap<std::uint64_t, Arrangement> arrangements_;
  std::vector<Node> nodes_;
};

/// By wire id, whether the body or one inside it reads or gives the value.
std::vector<bool> wires_in_use(const Body& body, int wire_count);

}  // namespace tflpipe::onnx
