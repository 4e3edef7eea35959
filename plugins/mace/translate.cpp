#include "translate.h"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>
#include <unordered_map>

#include "net_builder.h"
#include "ops/axis_map.h"
#include "targets/source.h"
#include "tflpipe/error.h"
#include "transform/exporting.h"

namespace tflpipe::mace {
namespace {

[[noreturn]] void refuse(Op op, std::string_view limit) { lowering::refuse(runtime_name, op, limit); }

/// The runtime has no scalars.
Shape runtime_shape(Tensor tensor) { return tensor.shape().fixed().padded_to(std::max(tensor.shape().rank(), 1)); }

bool is_supported(Tensor tensor) { return tensor.dtype() == DType::Float32 && tensor.shape().element_count() > 0; }

class Translator {
 public:
  explicit Translator(Graph graph) : graph_(graph) {}

  Net translate(const std::vector<Op>& ops) && {
    Net& net = builder_.net();
    for (const Tensor input : graph_.inputs()) {
      values_[input] = {Reference::Kind::Input, static_cast<int>(net.inputs.size())};
      net.inputs.push_back({input.name(), runtime_shape(input), values_[input]});
    }
    for (const Op op : ops) add(op);
    for (const Tensor output : graph_.outputs()) add_output(output);
    for (const Tensor input : graph_.inputs()) require_supported(input);
    if (net.outputs.empty()) throw ModelError("the model has no outputs, so there is nothing for MACE Micro to run");
    return std::move(net);
  }

 private:
  static void require_supported(Tensor port) {
    if (is_supported(port)) return;
    throw ModelError(fmt::format("MACE Micro's inputs and outputs must be float32 and not empty, but {} is {}",
                                 describe(port), to_string(port.type())));
  }

  void add(Op op) {
    const Tensor result = op.output();
    if (!is_supported(result)) {
      refuse(op, fmt::format("tensors must be float32 and not empty, but its result is {}", to_string(result.type())));
    }
    const Activation activation = op.get(attr::activation);
    builder_.set_label(result.name());
    Reference value = compute(op, runtime_shape(result));
    if (!op.is_any({OpCode::Conv2D, OpCode::DepthwiseConv2D})) value = builder_.clamp(value, activation);
    value = values_[result] = builder_.view(value, runtime_shape(result));
    if (value.kind == Reference::Kind::Operator) builder_.net().results.emplace_back(result, value.index);
  }

  // The runtime looks for an output in the arena, so an input or a constant is copied there.
  void add_output(Tensor output) {
    require_supported(output);
    builder_.set_label(output.name());
    Reference source = value_of(output, {});
    if (source.kind != Reference::Kind::Operator) source = builder_.copy(source, runtime_shape(output));
    builder_.net().outputs.push_back({output.name(), runtime_shape(output), source});
  }

  Reference value_of(Tensor tensor, Op reader) {
    if (const Tensor constant = lowering::constant_behind(tensor); constant && !values_.contains(tensor)) {
      values_[tensor] = builder_.constant(constant.real_value(), constant.name());
    }
    if (!values_.contains(tensor)) refuse(reader, fmt::format("it cannot read {}", describe(tensor)));
    return values_.at(tensor);
  }
  Reference input(Op op, int index = 0) { return value_of(op.input(index), op); }

  Reference compute(Op op, const Shape& shape) {
    if (has_trait(op, Trait::Reshapes)) return input(op);
    if (const auto activation = as_activation(op.code())) return builder_.clamp(input(op), *activation);
    switch (op.code()) {
      case OpCode::Conv2D:
      case OpCode::DepthwiseConv2D: return convolution(op, shape);
      case OpCode::FullyConnected: return dense(op, shape);
      case OpCode::AveragePool2D: return builder_.pool(input(op), Pooling::Average, *window_of(op), shape);
      case OpCode::MaxPool2D: return builder_.pool(input(op), Pooling::Maximum, *window_of(op), shape);
      case OpCode::Concatenation: return concatenation(op, shape);
      case OpCode::Slice:
      case OpCode::StridedSlice: return builder_.slice(input(op), slice_ranges(op).value());
      case OpCode::Softmax: {
        const float beta = op.get(attr::beta);
        return builder_.softmax(beta == 1 ? input(op) : with_scalar(Arithmetic::Product, op, beta));
      }

      case OpCode::Add: return binary(Arithmetic::Sum, op);
      case OpCode::Sub: return binary(Arithmetic::Difference, op);
      case OpCode::Mul: return binary(Arithmetic::Product, op);
      case OpCode::Div: return binary(Arithmetic::Quotient, op);
      case OpCode::Minimum: return binary(Arithmetic::Minimum, op);
      case OpCode::Maximum: return binary(Arithmetic::Maximum, op);
      case OpCode::SquaredDifference: return binary(Arithmetic::SquaredDifference, op);
      case OpCode::Pow: return binary(Arithmetic::Power, op);
      case OpCode::Neg: return with_scalar(Arithmetic::Product, op, -1);
      case OpCode::Square: return builder_.arithmetic(Arithmetic::Product, input(op), input(op));
      case OpCode::Sqrt: return with_scalar(Arithmetic::Power, op, 0.5);
      case OpCode::Rsqrt: return with_scalar(Arithmetic::Power, op, -0.5);
      case OpCode::Exp: {
        const Reference exponent = input(op);
        return builder_.arithmetic(Arithmetic::Power, builder_.scalar(std::numbers::e_v<float>), exponent);
      }

      case OpCode::Logistic: return builder_.activation({input(op)}, {{"activation", "SIGMOID"}});
      case OpCode::Tanh: return builder_.activation({input(op)}, {{"activation", "TANH"}});
      case OpCode::Abs: return leaky_relu(op, -1);
      case OpCode::LeakyRelu: return leaky_relu(op, op.get(attr::alpha));
      case OpCode::Prelu: return builder_.activation({input(op, 0), input(op, 1)}, {{"activation", "PRELU"}});

      case OpCode::Mean: return reduce(op, Reduction::Mean);
      case OpCode::ReduceMin: return reduce(op, Reduction::Minimum);
      case OpCode::ReduceMax: return reduce(op, Reduction::Maximum);
      case OpCode::ReduceProd: return reduce(op, Reduction::Product);
      case OpCode::Sum: return reduce(op, Reduction::Sum);
      default: throw Error("the profile has " + op.kind() + ", and the exporter does not");
    }
  }

  Reference binary(Arithmetic kind, Op op) {
    const Reference first = input(op, 0);
    return builder_.arithmetic(kind, first, input(op, 1));
  }

  Reference with_scalar(Arithmetic kind, Op op, float value) {
    const Reference first = input(op);
    return builder_.arithmetic(kind, first, builder_.scalar(value));
  }

  Reference leaky_relu(Op op, float slope) {
    return builder_.activation({input(op)}, {{"activation", "LEAKYRELU"}, {"activation_coefficient", slope}});
  }

  /// The data, then the weights in the shape that `arrange` gives them, then any bias.
  template <class Arrange>
  std::vector<Reference> weighted_inputs(Op op, Arrange arrange) {
    const Tensor weights = op.input(1);
    std::vector inputs{input(op), builder_.constant(arrange(weights.real_value()), weights.name())};
    if (op.input(2)) inputs.push_back(builder_.view(input(op, 2), {op.output().shape()[-1]}));
    return inputs;
  }

  Reference convolution(Op op, const Shape& shape) {
    const Window2D window = *window_of(op);
    const std::int64_t channels = op.input(0).shape()[3];
    const bool depthwise = op.is(OpCode::DepthwiseConv2D);
    const auto arrange = [&](const Array& filter) {
      if (!depthwise) return filter;
      return filter.reshaped({window.height.size, window.width.size, channels, shape[3] / channels})
          .transposed({3, 0, 1, 2});
    };
    return builder_.convolution(weighted_inputs(op, arrange), window, depthwise, op.get(attr::activation), shape);
  }

  // With several rows MatMul can misread the bias, so they go through a 1x1 convolution.
  Reference dense(Op op, const Shape& shape) {
    const std::int64_t units = shape[-1];
    const std::int64_t depth = op.input(1).shape()[1];
    const std::int64_t rows = shape.element_count() / units;
    const Shape layout = rows == 1 ? Shape{units, depth} : Shape{units, 1, 1, depth};
    std::vector inputs = weighted_inputs(op, [&](const Array& weights) { return weights.reshaped(layout); });
    if (rows == 1) return builder_.dense(inputs);
    inputs[0] = builder_.view(inputs[0], {1, 1, rows, depth});
    return builder_.convolution(inputs, {}, false, Activation::None, {1, 1, rows, units});
  }

  Reference concatenation(Op op, const Shape& shape) {
    std::vector<Reference> parts;
    for (const Tensor part : op.inputs()) {
      if (part.shape().element_count() > 0) parts.push_back(value_of(part, op));
    }
    return builder_.concatenate(parts, shape.normalize(op.get(attr::axis)), shape);
  }

  // One run of neighbouring axes at a time, as the kernel knows only a few patterns of axes.
  Reference reduce(Op op, Reduction reduction) {
    const Shape shape = runtime_shape(op.input(0));
    std::vector<bool> reduced(shape.rank() + 1);
    for (const std::int64_t axis : named_axes(op).value_or(std::vector<std::int64_t>())) reduced[axis] = true;

    Reference value = input(op);
    for (int first = 0, end = 0; end <= shape.rank(); ++end) {
      if (reduced[end]) continue;
      value = builder_.reduce(value, reduction, first, end);
      first = end + 1;
    }
    return value;
  }

  Graph graph_;
  NetBuilder builder_;
  std::unordered_map<Tensor, Reference> values_;
};

}  // namespace

Net translate(Graph graph, const targets::Target& target) {
  return Translator(graph).translate(targets::operators_to_print(graph, target, runtime_name));
}

}  // namespace tflpipe::mace
