#include "interface.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "tflpipe/builder.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe::onnx {
namespace {

bool is_transpose(Op op, const Permutation& permutation) {
  return op.is(OpCode::Transpose) && constant_permutation(op) == permutation;
}

// Models from PyTorch often have an NCHW interface, behind transposes.
bool is_channels_first_input(Tensor input) {
  return !feeds_convolution(input) && reaches(input, [](Op op) { return is_transpose(op, nchw().inverse()); });
}

bool is_channels_first_output(Tensor output) {
  Op source = output.producer();
  while (has_trait(source, Trait::Elementwise) && source.input_count() == 1) source = source.input(0).producer();
  return is_transpose(source, nchw());
}

/// A file that marks unknown dimensions is believed. Some mark none, although an output follows a dynamic input.
Shape declared_shape(const Shape& stored, const Shape& inferred) {
  return stored.rank() == inferred.rank() && !stored.is_static() ? stored : inferred;
}

class InterfaceBuilder {
 public:
  explicit InterfaceBuilder(Conversion& conversion) : converter_(conversion) {}

  Port input(Tensor tensor, int index) {
    require_plain(tensor);
    const Layout layout = layout_of(tensor, is_channels_first_input);
    const Wire wire = named_wire(tensor, converter_.net.wire("", tensor.dtype()), fmt::format("input_{}", index));
    converter_.define_stored(tensor, wire, layout);
    // One transpose here serves all that follows.
    if (feeds_convolution(tensor)) converter_.prefer(tensor, nchw());
    inputs_[tensor.id()] = {wire, layout.apply(tensor.shape()), layout};
    return inputs_[tensor.id()];
  }

  Port output(Tensor tensor, int index, const Shape& stored_shape) {
    require_plain(tensor);
    if (const auto passed = inputs_.extract(tensor.id())) return passed.mapped();
    const Layout layout = layout_of(tensor, is_channels_first_output);
    return {named_wire(tensor, own_wire(converter_.stored(tensor, layout)), fmt::format("output_{}", index)),
            layout.apply(declared_shape(stored_shape, tensor.shape())), layout};
  }

  /// A variable that no call changes is a constant, and one with no first value lives within a call.
  void start(Variable& variable) {
    if (!variable.initial) return;
    Network& net = converter_.net;
    if (!variable.is_written) {
      variable.value = net.constant(variable.initial);
      return;
    }
    const Wire wire = net.wire("", variable.dtype);
    ports_.insert(wire.id);
    carried_.emplace_back(&variable, wire);
    variable.value = transposed(wire, layout_of(variable).inverse());
  }

  /// It comes last, so that the model's own inputs and outputs keep their names.
  std::vector<StatePair> add_state(Body& body) {
    std::vector<StatePair> pairs;
    for (const auto& [variable, input] : carried_) {
      const Layout layout = layout_of(*variable);
      const Wire output = own_wire(transposed(variable->value, layout));
      std::string name = fmt::format("state_{}", pairs.size());
      while (names_.contains(name) || names_.contains("next_" + name)) name += "_";
      pairs.push_back({name, "next_" + name, variable->description, variable->initial.transposed(layout)});
      name_port(input, pairs.back().input);
      name_port(output, pairs.back().output);
      body.inputs.push_back({input, layout.apply(variable->shape)});
      body.outputs.push_back({output, layout.apply(variable->shape)});
    }
    return pairs;
  }

  Converter& converter() { return converter_; }

 private:
  static void require_plain(Tensor tensor) {
    if (tensor.shape().has_rank() && tensor.dtype() != DType::Complex64) return;
    throw ModelError(fmt::format("an ONNX model's inputs and outputs must be real and of known rank, but {} is {}",
                                 describe(tensor), to_string(tensor.type())));
  }

  Layout layout_of(Tensor tensor, bool (*is_channels_first)(Tensor)) {
    if (!converter_.options().channels_first || tensor.shape().rank() != 4) return natural(tensor.shape());
    if (!is_channels_first(tensor)) return nchw();
    converter_.warn(fmt::format("{} is NCHW already, and keeps its axes", describe(tensor)));
    return natural(tensor.shape());
  }

  Layout layout_of(const Variable& variable) const {
    return converter_.options().channels_first && variable.shape.rank() == 4 ? nchw() : natural(variable.shape);
  }

  Wire transposed(Wire wire, const Permutation& permutation) {
    return permutation.is_identity() ? wire : converter_.net.add("Transpose", {wire}, {{"perm", permutation.axes()}});
  }

  /// An output cannot be a constant, or another port.
  Wire own_wire(Wire wire) {
    Network& net = converter_.net;
    return ports_.contains(wire.id) || net.constants().contains(wire.id) ? net.add("Identity", {wire}) : wire;
  }

  void name_port(Wire wire, const std::string& name) {
    converter_.net.rename(wire, name);
    ports_.insert(wire.id);
  }

  Wire named_wire(Tensor tensor, Wire wire, const std::string& if_unnamed) {
    std::string name = tensor.name().empty() ? if_unnamed : printable(tensor.name());
    while (!names_.insert(name).second) name += "_" + if_unnamed;
    if (name != tensor.name()) {
      converter_.warn(
          fmt::format("{} is called '{}', as ONNX needs names that differ and are text", describe(tensor), name));
    }
    name_port(wire, name);
    return wire;
  }

  Converter converter_;
  /// By tensor id, for an input that is an output too.
  std::map<int, Port> inputs_;
  /// Each variable that is state, with its input.
  std::vector<std::pair<const Variable*, Wire>> carried_;
  std::set<int> ports_;
  std::set<std::string> names_;
};

}  // namespace

MainGraph convert_main_graph(Graph graph, Conversion& conversion) {
  const std::vector<Tensor> inputs = graph.inputs();
  const std::vector<Tensor> outputs = graph.outputs();
  if (outputs.empty()) throw ModelError("the model has no outputs, and an ONNX graph needs one");
  std::vector<Shape> stored_shapes(outputs.size());
  std::ranges::transform(outputs, stored_shapes.begin(), &Tensor::shape);

  InterfaceBuilder interface(conversion);
  MainGraph main;
  main.body = conversion.network.body("main", [&](Body& body) {
    for (int i = 0; i < std::ssize(inputs); ++i) body.inputs.push_back(interface.input(inputs[i], i));
    for (Variable& variable : conversion.state.variables()) interface.start(variable);
    interface.converter().convert(graph);
    for (int i = 0; i < std::ssize(outputs); ++i)
      body.outputs.push_back(interface.output(outputs[i], i, stored_shapes[i]));
    main.state = interface.add_state(body);
  });
  const auto& held = interface.converter().held();
  for (const Tensor tensor : graph.tensors()) {
    if (tensor.producer() && !tensor.is_variable() && held.contains(tensor))
      main.results.emplace_back(tensor, held.at(tensor).front());
  }
  return main;
}

}  // namespace tflpipe::onnx
