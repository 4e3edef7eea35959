#include "network.h"

#include <fmt/core.h>

#include <algorithm>

#include "tflpipe/error.h"

namespace tflpipe::onnx {
namespace {

void mark(const Body& body, std::vector<bool>& used);

void mark(const Node& node, std::vector<bool>& used) {
  for (const auto* wires : {&node.inputs, &node.outputs}) {
    for (const Wire wire : *wires) {
      if (wire) used[wire.id] = true;
    }
  }
  for (const Body& inner : node.bodies) mark(inner, used);
}

void mark(const Body& body, std::vector<bool>& used) {
  for (const auto* ports : {&body.inputs, &body.outputs}) {
    for (const Port& port : *ports) used[port.wire.id] = true;
  }
  for (const Node& node : body.nodes) mark(node, used);
}

}  // namespace

int element_type(DType dtype) {
  switch (dtype) {
    case DType::Float32: return 1;
    case DType::UInt8: return 2;
    case DType::Int8: return 3;
    case DType::UInt16: return 4;
    case DType::Int16: return 5;
    case DType::Int32: return 6;
    case DType::Int64: return 7;
    case DType::String: return 8;
    case DType::Bool: return 9;
    case DType::Float16: return 10;
    case DType::Float64: return 11;
    case DType::UInt32: return 12;
    case DType::UInt64: return 13;
    case DType::BFloat16: return 16;
    default: throw ModelError(fmt::format("ONNX's operators do not take {} tensors", to_string(dtype)));
  }
}

std::vector<bool> wires_in_use(const Body& body, int wire_count) {
  std::vector<bool> used(wire_count);
  mark(body, used);
  return used;
}

Wire Network::wire(std::string label) {
  labels_.push_back({std::move(label)});
  return {wire_count() - 1};
}

void Network::label(Wire wire, const std::string& label) {
  if (!labels_[wire.id].from_model && !label.empty()) labels_[wire.id] = {label, true};
}

Wire Network::add(std::string type, std::vector<Wire> inputs, Value::Map attributes) {
  return add(1, std::move(type), std::move(inputs), std::move(attributes)).front();
}

std::vector<Wire> Network::add(int result_count, std::string type, std::vector<Wire> inputs, Value::Map attributes,
                               std::vector<Body> bodies) {
  while (!inputs.empty() && !inputs.back()) inputs.pop_back();
  std::vector<Wire> results(result_count);
  for (Wire& result : results) result = wire(type);
  nodes_.push_back({std::move(type), std::move(inputs), results, std::move(attributes), std::move(bodies)});
  return results;
}

Body Network::body(std::string name, const std::function<void(Body&)>& build) {
  std::vector<Node> outer = std::exchange(nodes_, {});
  Body result;
  result.name = std::move(name);
  build(result);
  std::vector<Node> nodes = std::exchange(nodes_, std::move(outer));

  std::vector<bool> used = wires_in_use(result, wire_count());
  std::ranges::reverse(nodes);
  for (Node& node : nodes) {
    if (std::ranges::none_of(node.outputs, [&](Wire output) { return used[output.id]; })) continue;
    mark(node, used);
    result.nodes.push_back(std::move(node));
  }
  std::ranges::reverse(result.nodes);
  return result;
}

Wire Network::constant(const Array& value) {
  constexpr std::size_t small = 64;
  Wire unshared;
  Wire& result = value.bytes().size() > small
                     ? unshared
                     : small_constants_[fmt::format("{}{}{}", to_string(value.dtype()), to_string(value.shape()),
                                                    value.bytes().text())];
  if (!result) {
    result = wire("constant");
    constants_[result.id] = value;
  }
  return result;
}

Wire Network::ints(const Ints& values) {
  return constant(Array::from_ints(DType::Int64, {std::ssize(values)}, values));
}

Wire Network::scalar(float value, DType dtype) { return constant(Array::from_floats(dtype, {}, {&value, 1})); }

Wire Network::cast(Wire x, DType dtype) { return add("Cast", {x}, {{"to", element_type(dtype)}}); }

Wire Network::reshape(Wire x, const Ints& sizes) {
  // Without `allowzero`, a 0 means "as in the input".
  const bool has_zero = std::ranges::count(sizes, 0) > 0;
  return add("Reshape", {x, ints(sizes)}, has_zero ? Value::Map{{"allowzero", 1}} : Value::Map{});
}

Wire Network::squeeze(Wire x, const Ints& axes) { return axes.empty() ? x : add("Squeeze", {x, ints(axes)}); }

Wire Network::unsqueeze(Wire x, const Ints& axes) { return axes.empty() ? x : add("Unsqueeze", {x, ints(axes)}); }

Wire Network::gather(Wire x, int axis, const Ints& indices) {
  return add("Gather", {x, ints(indices)}, {{"axis", axis}});
}

Wire Network::slice(Wire x, int axis, std::int64_t begin, std::int64_t end) {
  return add("Slice", {x, ints({begin}), ints({end}), ints({axis})});
}

Wire Network::clip(Wire x, float low, float high, DType dtype) {
  return add("Clip", {x, scalar(low, dtype), scalar(high, dtype)});
}

}  // namespace tflpipe::onnx
