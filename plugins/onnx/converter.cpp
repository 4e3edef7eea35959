#include "converter.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/families.h"
#include "ops/resolved/activation.h"
#include "prepare.h"
#include "targets/source.h"
#include "tflpipe/builder.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"
#include "transform/exporting.h"

namespace tflpipe::onnx {
namespace {

bool is_byte(DType dtype) { return dtype == DType::Int8 || dtype == DType::UInt8; }
bool is_half(DType dtype) { return dtype == DType::Float16 || dtype == DType::BFloat16; }

TensorType in_layout(TensorType type, const Layout& layout) {
  const int added = layout.rank() - type.shape.rank();
  if (type.quantization.is_per_axis()) type.quantization.axis = position_of(type.quantization.axis + added, layout);
  type.shape = layout.apply(type.shape.padded_to(layout.rank()));
  return type;
}

Constant padded_to(Constant constant, int rank) {
  const Shape& shape = constant.value.shape();
  constant.quantization.axis += rank - shape.rank();
  constant.value = constant.value.reshaped(shape.padded_to(rank));
  return constant;
}

/// Whether quantising to this type clamps at least as tightly.
bool saturates_within(const TensorType& type, float low, float high) {
  if (!type.is_quantized() || type.quantization.is_per_axis()) return false;
  const auto steps = [&](float real) {
    return type.quantization.zero_point() + std::round(real / type.quantization.scale());
  };
  return steps(low) <= range_of(type.dtype).min && steps(high) >= range_of(type.dtype).max;
}

void require_known_ranks(Op op) {
  const bool takes_any_rank = (has_trait(op, Trait::Elementwise) && op.input_count() == 1) ||
                              has_trait(op, Trait::Reshapes) ||
                              op.is_any({OpCode::FullyConnected, OpCode::Shape, OpCode::AssignVariable});
  for (const Tensor input : op.inputs()) {
    if (takes_any_rank || !input || input.shape().has_rank()) continue;
    unsupported(
        fmt::format("the rank of {} is only known at run time; give sizes with --set shapes=...", describe(input)));
  }
}

/// Some of ONNX Runtime's kernels fail on an empty result.
bool gives_nothing(Op op) {
  if (op.output_count() != 1 || op.has_effects()) return false;
  return op.output().shape().is_static() && op.output().shape().element_count() == 0;
}

// LiteRT runs these on narrow integers only as quantised values. With no scale, it gives zeros.
void require_scales(Op op) {
  const Tensor result = op.output();
  if (!result || !is_integer(result.dtype()) || result.type().is_quantized()) return;
  const bool always =
      op.is_any({OpCode::BatchMatMul, OpCode::Mean, OpCode::Relu6, OpCode::ReluN1To1, OpCode::Relu0To1});
  const int widest = always ? 16 : op.is_any({OpCode::Mul, OpCode::Div, OpCode::Sum}) ? 8 : 0;
  if (bit_width(result.dtype()) <= widest) unsupported(fmt::format("{} needs a scale", describe(result)));
}

}  // namespace

Ints required_ints(Tensor tensor) {
  auto values = constant_ints(tensor);
  if (!values) unsupported("its axes, sizes and amounts must be stored as integers");
  return std::move(*values);
}

DType real_type(Tensor tensor) {
  return tensor.type().is_quantized() || is_half(tensor.dtype()) ? DType::Float32 : tensor.dtype();
}

std::optional<Constant> Constant::of(Tensor tensor) {
  const Tensor source = lowering::constant_behind(tensor);
  if (!source) return std::nullopt;
  const Array value = source.value();
  if (source.block_quantization() || is_half(value.dtype())) return Constant{source.real_value(), {}};
  if (!source.type().is_quantized()) return Constant{value, {}};
  if (bit_width(value.dtype()) > 8) return Constant{source.real_value(), {}};
  if (is_byte(value.dtype())) return Constant{value, source.quantization()};
  return Constant{Array::from_ints(DType::Int8, value.shape(), value.to_ints()), source.quantization()};
}

void Converter::convert(Graph graph) {
  prepare(graph);
  for (const Op op : graph.ops()) {
    try {
      require_known_ranks(op);
      require_scales(op);
      // Whatever reads an unpacked constant takes it from its source.
      if (op.output_count() == 1 && lowering::constant_behind(op.output())) continue;
      if (gives_nothing(op)) {
        define_stored(op.output(), net.constant(Array::zeros(op.output().dtype(), op.output().shape())));
        continue;
      }
      targets::require_accepted(op, conversion_.target, "ONNX");
      const bool known = convert_elementwise(*this, op) || convert_layer(*this, op) || convert_resampling(*this, op) ||
                         convert_reshaping(*this, op) || convert_indexing(*this, op) || convert_reduction(*this, op) ||
                         convert_recurrence(*this, op) || convert_detection(*this, op) || convert_spectrum(*this, op) ||
                         convert_control_flow(*this, op) || convert_variable(*this, op);
      if (!known) unsupported("it has no such operator for these types");
    } catch (const Unsupported& limit) {
      lowering::refuse("ONNX", op, limit.what());
    }
  }
}

std::vector<Wire> Converter::call(Graph graph, const std::vector<Wire>& inputs) const {
  Converter inner(conversion_);
  const std::vector<Tensor> parameters = graph.inputs();
  for (std::size_t i = 0; i < parameters.size(); ++i) inner.define_stored(parameters[i], inputs.at(i));
  inner.convert(graph);
  std::vector<Wire> results;
  for (const Tensor output : graph.outputs()) results.push_back(inner.stored(output));
  return results;
}

Layout Converter::layout_of(Tensor tensor) const {
  const auto found = held_.find(tensor);
  return found == held_.end() ? natural(tensor.shape()) : found->second.front().layout;
}

Layout Converter::common_layout(const std::vector<Tensor>& tensors, int rank) const {
  Layout best = Layout::identity(rank);
  std::int64_t largest = -1;
  for (const Tensor tensor : tensors) {
    if (!held_.contains(tensor) || tensor.shape().rank() != rank) continue;
    const std::int64_t size = tensor.shape().element_count();
    const Layout layout = layout_of(tensor);
    const bool is_wanted = layout == nchw() || (layout.is_identity() && best != nchw());
    if (size > largest || (size == largest && is_wanted)) best = layout;
    largest = std::max(largest, size);
  }
  return best;
}

Wire Converter::stored(Tensor tensor, const Layout& layout) {
  if (tensor.dtype() == DType::Complex64) unsupported("it has no complex numbers");
  if (tensor.is_constant()) return net.constant(padded_to({tensor.value(), {}}, layout.rank()).value, layout);
  if (lowering::constant_behind(tensor)) return encode(real(tensor, layout), in_layout(tensor.type(), layout));
  if (tensor.is_variable()) held_[tensor] = {{natural(tensor.shape()), state()[tensor].value}};
  // A file cannot tell an empty constant from a tensor with no data.
  if (!held_.contains(tensor) && tensor.shape().element_count() == 0) {
    return net.constant(Array::zeros(tensor.dtype(), in_layout(tensor.type(), layout).shape.fixed()));
  }
  if (!held_.contains(tensor)) unsupported(fmt::format("nothing gives {} a value", describe(tensor)));

  std::vector<Held>& versions = held_.at(tensor);
  const auto exact = std::ranges::find(versions, layout, &Held::layout);
  if (exact != versions.end()) return exact->stored;

  const Shape shape = tensor.shape().padded_to(layout.rank());
  Held source = versions.front();
  if (layout.rank() > source.layout.rank()) {
    Ints leading(layout.rank() - source.layout.rank());
    std::iota(leading.begin(), leading.end(), 0);
    source = {natural(shape), net.unsqueeze(tensor.is_variable() ? source.stored : stored(tensor), leading)};
  }
  for (const Held& version : versions) {
    if (version.layout.rank() == layout.rank() && same_order(shape, version.layout, layout)) source = version;
  }
  const auto sizes = reshape_sizes(layout.apply(shape));
  Wire result = source.stored;
  if (source.layout != layout) {
    result = sizes && same_order(shape, source.layout, layout)
                 ? net.reshape(source.stored, *sizes)
                 : net.add("Transpose", {source.stored}, {{"perm", source.layout.inverse().then(layout).axes()}});
  }
  versions.push_back({layout, result});
  return result;
}

Wire Converter::real(Tensor tensor, const Layout& layout) {
  if (const auto constant = Constant::of(tensor)) {
    const Constant padded = padded_to(*constant, layout.rank());
    return real(padded, layout, layout.apply(padded.value.shape()));
  }
  return decode(stored(tensor, layout), in_layout(tensor.type(), layout));
}

Wire Converter::real(const Constant& constant, const Layout& layout, const Shape& shape) {
  TensorType type{constant.value.dtype(), constant.value.shape(), constant.quantization};
  Array value = constant.value;
  if (options().unsigned_weights && type.dtype == DType::Int8 && type.is_quantized()) {
    for (std::byte& byte : value.mutable_bytes()) byte ^= std::byte{0x80};
    value = Array(DType::UInt8, type.shape, value.bytes());
    type.dtype = DType::UInt8;
    type.quantization.zero_points.resize(type.quantization.scales.size(), constant.quantization.zero_point());
    for (std::int64_t& zero_point : type.quantization.zero_points) zero_point += 128;
  }
  return decode(net.constant(value, layout, shape), in_layout(type, layout));
}

Wire Converter::indices(Tensor tensor) {
  if (const auto values = constant_ints(tensor))
    return net.constant(Array::from_ints(DType::Int64, tensor.shape(), *values));
  return net.cast(stored(tensor), DType::Int64);
}

Wire Converter::with_scales(const char* node_type, Wire x, const TensorType& type, DType result) {
  const Quantization& quantization = type.quantization;
  const Shape shape = quantization.is_per_axis() ? Shape{std::ssize(quantization.scales)} : Shape{};
  Ints zero_points = quantization.zero_points;
  zero_points.resize(quantization.scales.size(), quantization.zero_point());
  return net.add_typed(result, node_type,
                       {x, net.constant(Array::from_floats(DType::Float32, shape, quantization.scales)),
                        net.constant(Array::from_ints(type.dtype, shape, zero_points))},
                       quantization.is_per_axis() ? Value::Map{{"axis", quantization.axis}} : Value::Map{});
}

// This opset's QuantizeLinear and DequantizeLinear take only bytes and biases. Wider types are worked out in floats.
Wire Converter::decode(Wire stored, const TensorType& type) {
  if (!type.is_quantized()) return is_half(type.dtype) ? net.cast(stored, DType::Float32) : stored;
  const Quantization& quantization = type.quantization;
  const bool is_bias = type.dtype == DType::Int32 && quantization.zero_point() == 0;
  if (is_byte(type.dtype) || is_bias) return with_scales("DequantizeLinear", stored, type, DType::Float32);
  if (quantization.is_per_axis()) unsupported("only 8-bit tensors can have a scale for each channel");
  Wire steps = net.cast(stored, DType::Float32);
  if (quantization.zero_point() != 0) steps = net.add("Sub", {steps, net.scalar(quantization.zero_point())});
  return net.add("Mul", {steps, net.scalar(quantization.scale())});
}

Wire Converter::encode(Wire real, const TensorType& type) {
  if (!type.is_quantized()) return is_half(type.dtype) ? net.cast(real, type.dtype) : real;
  if (net.dtype_of(real) != DType::Float32) unsupported("its result has a scale, but its operands have none");
  if (is_byte(type.dtype)) return with_scales("QuantizeLinear", real, type, type.dtype);
  const Quantization& quantization = type.quantization;
  if (quantization.is_per_axis()) unsupported("only 8-bit tensors can have a scale for each channel");
  Wire steps = net.add("Round", {net.add("Div", {real, net.scalar(quantization.scale())})});
  if (quantization.zero_point() != 0) steps = net.add("Add", {steps, net.scalar(quantization.zero_point())});
  // The largest int32 would round up as a float, and so out of range.
  constexpr float below_two_to_the_31 = 2147483520;
  const IntegerRange range = range_of(type.dtype);
  return net.cast(net.clip(steps, range.min, std::min<float>(range.max, below_two_to_the_31)), type.dtype);
}

void Converter::define_stored(Tensor tensor, Wire stored, const Layout& layout) {
  if (net.dtype_of(stored) != tensor.dtype()) {
    unsupported(fmt::format("it gives {} for these operands, but {} is {}", to_string(net.dtype_of(stored)),
                            describe(tensor), to_string(tensor.type())));
  }
  net.label(stored, printable(tensor.name()));
  if (!tensor.is_variable()) {
    held_[tensor] = {{layout, stored}};
    return;
  }
  state()[tensor].value =
      layout.is_identity() ? stored : net.add("Transpose", {stored}, {{"perm", layout.inverse().axes()}});
}

void Converter::define(Tensor tensor, Wire real, const Layout& layout) {
  define_stored(tensor, encode(real, in_layout(tensor.type(), layout)), layout);
}

void Converter::define_activated(Op op, Wire real, const Layout& layout) {
  define(op.output(), activate(real, op.get(attr::activation), op.output()), layout);
}

Wire Converter::activate(Wire real, Activation activation, Tensor result) {
  if (activation == Activation::None) return real;
  if (!as_operator(activation)) unsupported("LiteRT's kernels do not agree on what its fused activation means");
  const auto [low, high] = float_clamp(activation);
  if (saturates_within(result.type(), low, high)) return real;
  if (activation != Activation::Relu) return net.clip(real, low, high);
  return is_float(net.dtype_of(real)) ? net.add("Relu", {real}) : net.maximum(real, net.integer(0, net.dtype_of(real)));
}

void Converter::prefer(Tensor tensor, const Layout& layout) {
  const Held version{layout, stored(tensor, layout)};
  std::vector<Held>& versions = held_.at(tensor);
  versions.insert(versions.begin(), version);
}

}  // namespace tflpipe::onnx
