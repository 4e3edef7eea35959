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
    const Wire wire = named_wire(tensor, converter_.net.wire(""), fmt::format("input_{}", index));
    converter_.define_stored(tensor, wire, layout);
    // One transpose here serves all that follows.
    if (feeds_convolution(tensor)) converter_.prefer(tensor, nchw());
    inputs_[tensor.id()] = {wire, tensor.dtype(), layout.apply(tensor.shape())};
    return inputs_[tensor.id()];
  }

  Port output(Tensor tensor, int index, const Shape& stored_shape) {
    require_plain(tensor);
    if (const auto passed = inputs_.extract(tensor.id())) return passed.mapped();
    Network& net = converter_.net;
    const Layout layout = layout_of(tensor, is_channels_first_output);
    Wire wire = converter_.stored(tensor, layout);
    if (ports_.contains(wire.id) || net.constants().contains(wire.id)) wire = net.add("Identity", {wire});
    return {named_wire(tensor, wire, fmt::format("output_{}", index)), tensor.dtype(),
            layout.apply(declared_shape(stored_shape, tensor.shape()))};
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

  Wire named_wire(Tensor tensor, Wire wire, const std::string& if_unnamed) {
    std::string name = tensor.name().empty() ? if_unnamed : printable(tensor.name());
    while (!names_.insert(name).second) name += "_" + if_unnamed;
    if (name != tensor.name()) {
      converter_.warn(
          fmt::format("{} is called '{}', as ONNX needs names that differ and are text", describe(tensor), name));
    }
    converter_.net.rename(wire, name);
    ports_.insert(wire.id);
    return wire;
  }

  Converter converter_;
  /// By tensor id, for an input that is an output too.
  std::map<int, Port> inputs_;
  std::set<int> ports_;
  std::set<std::string> names_;
};

}  // namespace

Body convert_main_graph(Graph graph, Conversion& conversion) {
  const std::vector<Tensor> inputs = graph.inputs();
  const std::vector<Tensor> outputs = graph.outputs();
  if (outputs.empty()) throw ModelError("the model has no outputs, and an ONNX graph needs one");
  std::vector<Shape> stored_shapes(outputs.size());
  std::ranges::transform(outputs, stored_shapes.begin(), &Tensor::shape);

  InterfaceBuilder interface(conversion);
  return conversion.network.body("main", [&](Body& body) {
    for (int i = 0; i < std::ssize(inputs); ++i) body.inputs.push_back(interface.input(inputs[i], i));
    interface.converter().convert(graph);
    for (int i = 0; i < std::ssize(outputs); ++i)
      body.outputs.push_back(interface.output(outputs[i], i, stored_shapes[i]));
  });
}

}  // namespace tflpipe::onnx
