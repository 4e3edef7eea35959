#include "translate.h"

#include <fmt/core.h>

#include <unordered_map>

#include "layers.h"
#include "ops/definition.h"
#include "targets/source.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"
#include "transform/exporting.h"

namespace tflpipe::tinymaix {
namespace {

[[noreturn]] void refuse(Op op, std::string_view limit) { lowering::refuse(runtime_name, op, limit); }

class Translator {
 public:
  Translator(const Interface& interface, const Format& format)
      : interface_(interface), format_(format), layers_(format), values_{{interface.input, {}}} {}

  void translate(Op op) {
    if (op.output() == interface_.input || op.input(0) == interface_.output) return;
    // The convolutions that read it do its work.
    if (pads_image(op) && !op.output().is_graph_output()) return;
    if (op.output().dtype() != interface_.input.dtype() || op.output().quantization().is_per_axis()) {
      refuse(op, fmt::format("all tensors must be {}, like the input, but its result is {}",
                             to_string(interface_.input.dtype()), to_string(op.output().type())));
    }
    if (op.output().shape().element_count() == 0) refuse(op, "its result is empty");
    values_[op.output()] = compute(op, Operand::of(op.output()));
    results_.emplace_back(op.output(), values_[op.output()].value);
  }

  Network finish() && {
    const Operand output = operand(interface_.output, interface_.output.producer());
    if (output.value == 0) throw ModelError("the model computes nothing, so there is no layer for TinyMaix to run");
    Network network = std::move(layers_).finish(Operand::of(interface_.input), output);
    network.results = std::move(results_);
    return network;
  }

 private:
  Operand operand(Tensor tensor, Op reader) const {
    if (!values_.contains(tensor)) {
      if (tensor.producer().is(OpCode::Pad)) refuse(tensor.producer(), "only a convolution can pad its input");
      refuse(reader, fmt::format("it cannot take {} as data", describe(tensor)));
    }
    Operand result = Operand::of(tensor);
    result.value = values_.at(tensor).value;
    result.error = values_.at(tensor).error;
    return result;
  }
  Operand input(Op op, int index = 0) const { return operand(op.input(index), op); }

  Operand compute(Op op, const Operand& result) {
    if (has_trait(op, Trait::Reshapes)) return input(op);
    if (const auto activation = as_activation(op.code())) {
      return layers_.affine(op, input(op), {.activation = *activation}, result);
    }
    switch (op.code()) {
      case OpCode::Conv2D:
      case OpCode::DepthwiseConv2D: return convolution(op);
      case OpCode::FullyConnected: return dense(op);
      case OpCode::Add:
      case OpCode::Sub:
      case OpCode::Mul: return arithmetic(op, result);
      case OpCode::Quantize: return layers_.affine(op, input(op), {}, result);
      case OpCode::Mean: return layers_.mean(op, input(op), result);
      case OpCode::MaxPool2D: return max_pool(op, result);
      case OpCode::Softmax: return layers_.softmax(op, input(op), op.get(attr::beta), result);
      case OpCode::Pad: refuse(op, "only a convolution can pad its input");
      default: throw Error("the profile has " + op.kind() + ", and the exporter does not");
    }
  }

  Operand convolution(Op op) {
    TmdlLayer layer = weighted_layer(op, format_);
    Tensor image = op.input(0);
    for (; pads_image(image.producer()); image = image.producer().input(0)) absorb_padding(layer, image.producer());
    layer.input = operand(image, op);
    return layers_.weighted(std::move(layer));
  }

  Operand dense(Op op) {
    TmdlLayer layer = weighted_layer(op, format_);
    layer.input = input(op);
    layer.input.dims = {.rank = 1, .channels = layer.input.dims.count()};
    return layers_.weighted(std::move(layer));
  }

  Operand arithmetic(Op op, const Operand& result) {
    for (const int index : {1, 0}) {
      if (lowering::constant_behind(op.input(index))) return with_constant(op, index, result);
    }
    const Operand first = input(op, 0);
    Operand second = input(op, 1);
    if (op.is(OpCode::Sub) && format_.is_int8()) second.scale = -second.scale;
    else if (op.is(OpCode::Sub)) second = layers_.affine(op, second, {.gains = {-1}}, second);
    return layers_.add(op, first, second, op.get(attr::activation), result);
  }

  Operand with_constant(Op op, int constant_index, const Operand& result) {
    const Array constant = lowering::constant_behind(op.input(constant_index)).real_value();
    Operand data = input(op, 1 - constant_index);
    data.dims = result.dims;

    Affine map{.activation = op.get(attr::activation)};
    (op.is(OpCode::Mul) ? map.gains : map.offsets) = constant.to_floats();
    if (op.is(OpCode::Sub)) {
      for (float& value : constant_index == 1 ? map.offsets : map.gains) value = -value;
    }
    return layers_.affine(op, data, map, result);
  }

  // A window of n cells is n - 1 maxima of neighbours, first along the rows and then down the columns.
  Operand max_pool(Op op, const Operand& result) {
    const Window2D window = *window_of(op);
    Operand image = input(op);
    for (const bool vertical : {false, true}) {
      const Window& along = vertical ? window.height : window.width;
      for (std::int64_t rounds = along.size - 1; rounds > 0; --rounds) {
        image = layers_.pairwise_maximum(op, image, vertical, rounds == 1 ? along.stride : 1);
      }
    }
    const Activation activation = op.get(attr::activation);
    return activation == Activation::None ? image : layers_.affine(op, image, {.activation = activation}, result);
  }

  Interface interface_;
  Format format_;
  LayerList layers_;
  std::unordered_map<Tensor, Operand> values_;
  std::vector<std::pair<Tensor, int>> results_;
};

}  // namespace

Interface Interface::of(Graph graph) {
  if (graph.inputs().size() != 1 || graph.outputs().size() != 1) {
    throw ModelError(fmt::format("TinyMaix takes one input and one output, and this model has {} and {}",
                                 graph.inputs().size(), graph.outputs().size()));
  }
  Interface interface{graph.inputs().front(), graph.outputs().front()};
  if (!interface.output.producer() || lowering::constant_behind(interface.output)) {
    throw ModelError("the model computes nothing, so there is no layer for TinyMaix to run");
  }
  const Op first = interface.input.only_reader();
  if (first.is(OpCode::Quantize) && interface.input.dtype() != DType::Int8) interface.input = first.output();
  const Op last = interface.output.producer();
  if (has_property(last, Property::Converts) && interface.output.dtype() != DType::Int8) {
    interface.output = last.input(0);
  }

  const TensorType& type = interface.input.type();
  if (type.dtype != DType::Float32 && !(type.dtype == DType::Int8 && type.quantization.scales.size() == 1)) {
    throw ModelError(fmt::format("TinyMaix computes in int8 or floats, but {} is {}{}", describe(interface.input),
                                 to_string(type),
                                 type.is_quantized() ? "; --set dequantize=true makes a quantised model float32" : ""));
  }
  return interface;
}

Network translate(Graph graph, const targets::Target& target, const Format& format) {
  const std::vector<Op> ops = targets::operators_to_print(graph, target, runtime_name);
  Translator translator(Interface::of(graph), format);
  for (const Op op : ops) translator.translate(op);
  return std::move(translator).finish();
}

}  // namespace tflpipe::tinymaix
