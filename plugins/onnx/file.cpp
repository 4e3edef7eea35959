#include "file.h"

#include <fmt/core.h>
#include <onnx.pb.h>

#include <array>
#include <functional>
#include <limits>
#include <numeric>
#include <unordered_map>

#include "tflpipe/error.h"

namespace tflpipe::onnx {
namespace {

using ::onnx::AttributeProto;

/// A message in parts, which protobuf reads as one once they are joined. So the weights are copied only into the file:
/// each further copy is fresh memory, whose page faults cost more than all else.
using Pieces = std::vector<Bytes>;

Bytes serialized(const google::protobuf::MessageLite& message) { return Bytes::copy_of(message.SerializeAsString()); }

std::size_t size_of(const Pieces& pieces) {
  return std::transform_reduce(pieces.begin(), pieces.end(), std::size_t{0}, std::plus(), std::mem_fn(&Bytes::size));
}

void append_field(Pieces& message, std::uint32_t number, const Pieces& contents) {
  using google::protobuf::io::CodedOutputStream;
  constexpr std::uint32_t has_length = 2;
  std::array<std::uint8_t, 16> head{};
  std::uint8_t* end = CodedOutputStream::WriteTagToArray((number << 3) | has_length, head.data());
  end = CodedOutputStream::WriteVarint64ToArray(size_of(contents), end);
  message.push_back(Bytes::copy_of(std::as_bytes(std::span(head.data(), end))));
  message.insert(message.end(), contents.begin(), contents.end());
}

Bytes joined(const Pieces& pieces) {
  if (size_of(pieces) > std::numeric_limits<int>::max()) throw ModelError("an ONNX file holds at most 2 GiB");
  Array file = Array::uninitialized(DType::UInt8, {static_cast<std::int64_t>(size_of(pieces))});
  std::byte* next = file.mutable_bytes().data();
  for (const Bytes& piece : pieces) next = std::copy_n(piece.data(), piece.size(), next);
  return file.bytes();
}

class Writer {
 public:
  Writer(const Network& network, const Body& main) : network_(network), names_(network.wire_count()) {
    for (const auto* ports : {&main.inputs, &main.outputs}) {
      for (const Port& port : *ports) name_of(port.wire);
    }
  }

  void write(const Body& body, ::onnx::GraphProto& graph) {
    graph.set_name(body.name);
    for (const Port& port : body.inputs) write(port, *graph.add_input());
    for (const Port& port : body.outputs) write(port, *graph.add_output());
    for (const Node& node : body.nodes) write(node, *graph.add_node());
  }

  Pieces initializer(Wire wire, const Array& value) {
    ::onnx::TensorProto tensor;
    tensor.set_name(name_of(wire));
    tensor.set_data_type(element_type(value.dtype()));
    for (const std::int64_t size : value.shape().sizes()) tensor.add_dims(size);
    if (value.dtype() == DType::String) {
      for (const std::string& text : value.to_strings()) tensor.add_string_data(text);
      return {serialized(tensor)};
    }
    Pieces pieces{serialized(tensor)};
    const Bytes elements = value.bytes().slice(0, TensorType{value.dtype(), value.shape()}.byte_size());
    append_field(pieces, ::onnx::TensorProto::kRawDataFieldNumber, {elements});
    return pieces;
  }

  std::vector<std::string> names() && { return std::move(names_); }

 private:
  const std::string& name_of(Wire wire) {
    std::string& name = names_[wire.id];
    if (!name.empty()) return name;
    const std::string& label = network_.label_of(wire.id);
    for (name = label; !repeats_.emplace(name, 0).second;) name = fmt::format("{}_{}", label, ++repeats_[label]);
    return name;
  }

  void write(const Port& port, ::onnx::ValueInfoProto& info) {
    info.set_name(name_of(port.wire));
    auto& type = *info.mutable_type()->mutable_tensor_type();
    type.set_elem_type(element_type(network_.dtype_of(port.wire)));
    if (!port.shape.has_rank()) return;
    auto& shape = *type.mutable_shape();
    for (int axis = 0; axis < port.shape.rank(); ++axis) {
      // Equal names would promise equal sizes, which the model does not.
      if (port.shape.dim(axis).dynamic) shape.add_dim()->set_dim_param(fmt::format("dim_{}", ++unknown_dims_));
      else shape.add_dim()->set_dim_value(port.shape[axis]);
    }
  }

  void write(const Node& node, ::onnx::NodeProto& proto) {
    proto.set_op_type(node.type);
    proto.set_name(fmt::format("{}_{}", node.type, node.outputs.front().id));
    for (const Wire input : node.inputs) proto.add_input(input ? name_of(input) : "");
    for (const Wire output : node.outputs) proto.add_output(name_of(output));
    for (const auto& [name, value] : node.attributes) write(name, value, *proto.add_attribute());
    for (const Body& body : node.bodies) {
      AttributeProto& attribute = *proto.add_attribute();
      attribute.set_name(body.name);
      attribute.set_type(AttributeProto::GRAPH);
      write(body, *attribute.mutable_g());
    }
  }

  static void write(const std::string& name, const Value& value, AttributeProto& attribute) {
    attribute.set_name(name);
    if (value.kind() == Value::Kind::Int) {
      attribute.set_type(AttributeProto::INT);
      attribute.set_i(value.as_int());
    } else if (value.kind() == Value::Kind::Real) {
      attribute.set_type(AttributeProto::FLOAT);
      attribute.set_f(static_cast<float>(value.as_real()));
    } else if (value.kind() == Value::Kind::String) {
      attribute.set_type(AttributeProto::STRING);
      attribute.set_s(value.as_string());
    } else {
      attribute.set_type(AttributeProto::INTS);
      for (const Value& item : value.as_list()) attribute.add_ints(item.as_int());
    }
  }

  const Network& network_;
  std::vector<std::string> names_;
  /// For each name that is taken, the last number that was tried after it.
  std::unordered_map<std::string, int> repeats_;
  int unknown_dims_ = 0;
};

}  // namespace

OnnxFile write_onnx(const Network& network, const Body& main) {
  // The fields go in the order of their numbers, as protobuf would write them.
  Writer writer(network, main);
  ::onnx::GraphProto nodes;
  writer.write(main, nodes);
  ::onnx::GraphProto ports;
  ports.mutable_input()->Swap(nodes.mutable_input());
  ports.mutable_output()->Swap(nodes.mutable_output());
  Pieces graph{serialized(nodes)};
  const std::vector<bool> used = wires_in_use(main, network.wire_count());
  for (const auto& [id, value] : network.constants()) {
    if (used[id]) append_field(graph, ::onnx::GraphProto::kInitializerFieldNumber, writer.initializer(Wire{id}, value));
  }
  graph.push_back(serialized(ports));

  constexpr int ir_version = 8;
  ::onnx::ModelProto model;
  model.set_ir_version(ir_version);
  model.set_producer_name("tflpipe");
  Pieces file{serialized(model)};
  append_field(file, ::onnx::ModelProto::kGraphFieldNumber, graph);
  model.Clear();
  model.add_opset_import()->set_version(opset);
  file.push_back(serialized(model));
  return {joined(file), std::move(writer).names()};
}

}  // namespace tflpipe::onnx
