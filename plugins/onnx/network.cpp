#include "network.h"

#include <fmt/core.h>

#include <algorithm>

#include "node_types.h"
#include "unsupported.h"

namespace tflpipe::onnx {
namespace {

bool is_wide(DType dtype) { return dtype == DType::Int64 || dtype == DType::UInt32; }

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

Wire Network::wire(std::string label, DType dtype) {
  dtypes_.push_back(dtype);
  labels_.push_back({std::move(label)});
  return {wire_count() - 1};
}

void Network::label(Wire wire, const std::string& label) {
  if (!labels_[wire.id].from_model && !label.empty()) labels_[wire.id] = {label, true};
}

Wire Network::add(std::string type, std::vector<Wire> inputs, Value::Map attributes) {
  return add(1, std::move(type), std::move(inputs), std::move(attributes)).front();
}

Wires Network::add(int result_count, std::string type, Wires inputs, Value::Map attributes) {
  const NodeTypes types = NodeTypes::of(type, static_cast<int>(inputs.size()));
  const DType given = dtype_of(inputs.at(types.operands.at(0)));
  const DType computed = types.kernel_for(given);
  for (const int index : types.operands) {
    if (index >= std::ssize(inputs) || !inputs[index]) continue;
    if (dtype_of(inputs[index]) != given) {
      unsupported(fmt::format("it cannot mix {} and {}", to_string(given), to_string(dtype_of(inputs[index]))));
    }
    inputs[index] = cast(inputs[index], computed);
  }
  std::vector dtypes(result_count, computed);
  if (types.last_result) dtypes.back() = *types.last_result;
  Wires results = append({std::move(type), std::move(inputs), {}, std::move(attributes), {}}, dtypes);
  // A cast cuts towards zero, where LiteRT rounds halves away from it.
  if (types.interpolates && computed != given) {
    results[0] = add("Add", {results[0], add("Mul", {add("Sign", {results[0]}), scalar(0.5)})});
  }
  for (int i = 0; i < result_count - (types.last_result ? 1 : 0); ++i) results[i] = cast(results[i], given);
  return results;
}

Wire Network::add_typed(DType result, std::string type, Wires inputs, Value::Map attributes) {
  return append({std::move(type), std::move(inputs), {}, std::move(attributes), {}}, {result}).front();
}

Wires Network::append(Node node, const std::vector<DType>& results) {
  while (!node.inputs.empty() && !node.inputs.back()) node.inputs.pop_back();
  for (const DType dtype : results) node.outputs.push_back(wire(node.type, dtype));
  return nodes_.emplace_back(std::move(node)).outputs;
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

Wires Network::add_inputs(Body& body, const Wires& like) {
  Wires inputs;
  for (const Wire other : like) {
    inputs.push_back(wire("carried", dtype_of(other)));
    body.inputs.push_back({inputs.back()});
  }
  return inputs;
}

// Each output of a body must come from a node of its own.
void Network::add_outputs(Body& body, const Wires& values) {
  for (const Wire value : values) body.outputs.push_back({add("Identity", {value})});
}

Wires Network::run_bodies(std::string type, Wires inputs, Value::Map attributes, std::vector<Body> bodies) {
  std::vector<DType> results;
  for (const Port& port : bodies.front().outputs) results.push_back(dtype_of(port.wire));
  // A round of a loop first says whether another follows.
  if (type == "Loop") results.erase(results.begin());
  return append({std::move(type), std::move(inputs), {}, std::move(attributes), std::move(bodies)}, results);
}

Wires Network::branch(Wire condition, const std::function<Wires()>& if_so, const std::function<Wires()>& if_not) {
  const auto arm = [&](const char* name, const std::function<Wires()>& results) {
    return body(name, [&](Body& inner) { add_outputs(inner, results()); });
  };
  return run_bodies("If", {condition}, {}, {arm("then_branch", if_so), arm("else_branch", if_not)});
}

// ONNX tests the condition before the first round and at the end of each.
Wires Network::loop(Wires start, const std::function<Wire(Wires&)>& goes_on,
                    const std::function<Wires(const Wires&)>& round) {
  const Wire begins = reshape(goes_on(start), {});
  Body rounds = body("body", [&](Body& inner) {
    inner.inputs = {{wire("round", DType::Int64), {}}, {wire("goes_on", DType::Bool), {}}};
    Wires values = round(add_inputs(inner, start));
    inner.outputs = {{reshape(goes_on(values), {}), {}}};
    add_outputs(inner, values);
  });
  start.insert(start.begin(), {Wire(), begins});
  return run_bodies("Loop", std::move(start), {}, {std::move(rounds)});
}

Wire Network::constant(const Array& value, const Permutation& order, const Shape& shape) {
  constexpr std::size_t small = 1024;
  const std::uint64_t hash = content_hash(value.bytes().span());
  const Array wanted = (order.is_identity() ? value : value.transposed(order)).reshaped(shape);
  for (auto [entry, end] = arrangements_.equal_range(hash); entry != end; ++entry) {
    const Arrangement& stored = entry->second;
    const Array& held = constants_.at(stored.wire.id);
    if (held == wanted) return stored.wire;
    if (value.bytes().size() <= small || held.dtype() != value.dtype() || held.size() != value.size()) continue;
    if (value.reshaped(stored.source).transposed(stored.order).bytes() == held.bytes()) {
      return rearranged(stored, value.shape(), order, shape);
    }
  }
  const Wire result = wire("constant", value.dtype());
  constants_[result.id] = wanted;
  arrangements_.emplace(hash, Arrangement{result, value.shape(), order});
  return result;
}

// Runtimes fold these nodes when they load the file.
Wire Network::rearranged(const Arrangement& stored, const Shape& source, const Permutation& order, const Shape& shape) {
  Wire x = stored.wire;
  Shape now = constants_.at(x.id).shape();
  const auto arrange = [&](const Shape& view, const Permutation& permutation) {
    if (now != view) x = reshape(x, view.sizes());
    if (!permutation.is_identity()) x = add("Transpose", {x}, {{"perm", permutation.axes()}});
    now = permutation.apply(view);
  };
  if (!stored.order.is_identity()) arrange(stored.order.apply(stored.source), stored.order.inverse());
  if (!order.is_identity()) arrange(source, order);
  return now == shape ? x : reshape(x, shape.sizes());
}

Wire Network::ints(const Ints& values) {
  return constant(Array::from_ints(DType::Int64, {std::ssize(values)}, values));
}

Wire Network::scalar(float value, DType dtype) { return constant(Array::from_floats(dtype, {}, {&value, 1})); }

Wire Network::integer(std::int64_t value, DType dtype) { return constant(Array::from_ints(dtype, {}, {&value, 1})); }

Wire Network::cast(Wire x, DType dtype) {
  return dtype_of(x) == dtype ? x : add_typed(dtype, "Cast", {x}, {{"to", element_type(dtype)}});
}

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

// On x86, ONNX Runtime's Max, Min and Clip misorder int64 values that do not fit 32 bits.
Wire Network::maximum(Wire a, Wire b) {
  return is_wide(dtype_of(a)) ? add("Where", {add("Less", {a, b}), b, a}) : add("Max", {a, b});
}

Wire Network::minimum(Wire a, Wire b) {
  return is_wide(dtype_of(a)) ? add("Where", {add("Less", {a, b}), a, b}) : add("Min", {a, b});
}

Wire Network::clip(Wire x, float low, float high) {
  const Wires bounds{scalar(low, dtype_of(x)), scalar(high, dtype_of(x))};
  return is_wide(dtype_of(x)) ? minimum(maximum(x, bounds[0]), bounds[1]) : add("Clip", {x, bounds[0], bounds[1]});
}

}  // namespace tflpipe::onnx
