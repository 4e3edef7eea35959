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

/// An input or output of a graph.
struct Port {
  Wire wire;
  DType dtype = DType::Float32;
  Shape shape = Shape::unranked();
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
  Wire wire(std::string label);
  /// Replaces the label, unless the value has one from the model. Labels need not differ.
  void label(Wire wire, const std::string& label);
  void rename(Wire wire, std::string label) { labels_[wire.id] = {std::move(label), true}; }

  Wire add(std::string type, std::vector<Wire> inputs, Value::Map attributes = {});
  std::vector<Wire> add(int result_count, std::string type, std::vector<Wire> inputs, Value::Map attributes = {},
                        std::vector<Body> bodies = {});
  /// Collects the nodes that `build` adds, and drops those that its outputs do not need.
  Body body(std::string name, const std::function<void(Body&)>& build);

  Wire constant(const Array& value);
  /// An int64 vector.
  Wire ints(const Ints& values);
  Wire scalar(float value, DType dtype = DType::Float32);

  Wire cast(Wire x, DType dtype);
  Wire reshape(Wire x, const Ints& sizes);
  /// These return `x` itself for no axes.
  Wire squeeze(Wire x, const Ints& axes);
  Wire unsqueeze(Wire x, const Ints& axes);
  Wire gather(Wire x, int axis, const Ints& indices);
  Wire slice(Wire x, int axis, std::int64_t begin, std::int64_t end);
  Wire clip(Wire x, float low, float high, DType dtype = DType::Float32);

  int wire_count() const { return static_cast<int>(labels_.size()); }
  const std::string& label_of(int wire_id) const { return labels_[wire_id].text; }
  /// By wire id.
  const std::map<int, Array>& constants() const { return constants_; }

 private:
  struct Label {
    std::string text;
    bool from_model = false;
  };
  std::vector<Label> labels_;
  std::map<int, Array> constants_;
  /// So that the same few numbers are stored once.
  std::map<std::string, Wire> small_constants_;
  std::vector<Node> nodes_;
};

/// By wire id, whether the body or one inside it reads or gives the value.
std::vector<bool> wires_in_use(const Body& body, int wire_count);

}  // namespace tflpipe::onnx
