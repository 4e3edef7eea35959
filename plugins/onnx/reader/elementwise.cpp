#include <algorithm>
#include <cmath>

#include "reader/kernel.h"

namespace tflpipe::onnx::reader {
namespace {

using Kernel = Kernels::mapped_type;
using Whole = std::int64_t;

Shape common_shape(const Operands& in) {
  Shape shape;
  for (const Array& input : in.inputs) {
    const auto wider = broadcast(shape, input.shape());
    require(wider.has_value(), "the shapes do not broadcast");
    shape = *wider;
  }
  return shape;
}

template <class T>
Array zipped(std::vector<T> a, const std::vector<T>& b, T (*function)(T, T), DType dtype, const Shape& shape) {
  require(function != nullptr, "it does not take this type");
  const std::size_t step = b.size() == 1 ? 0 : 1;
  for (std::size_t index = 0; index < a.size(); ++index) a[index] = function(a[index], b[index * step]);
  return packed(dtype, shape, a);
}

/// Either function may be null, for types that the operator does not take.
Kernel binary(double (*on_reals)(double, double), Whole (*on_integers)(Whole, Whole), bool compares = false) {
  return [=](const Operands& in) {
    require(in.inputs.size() == 2 && in[0].dtype() == in[1].dtype(), "it takes two inputs of one type");
    const Shape shape = common_shape(in);
    const Array a = expanded(in[0], shape);
    const Array b = in[1].size() == 1 ? in[1] : expanded(in[1], shape);
    const DType dtype = compares ? DType::Bool : a.dtype();
    return is_float(a.dtype()) ? zipped(reals_of(a), reals_of(b), on_reals, dtype, shape)
                               : zipped(a.to_ints(), b.to_ints(), on_integers, dtype, shape);
  };
}

template <class Function>
Kernel comparison(Function) {
  const auto holds = []<class T>(T a, T b) -> T { return Function()(a, b) ? 1 : 0; };
  return binary(holds, holds, true);
}

/// Integers wrap around.
template <class Function>
Kernel arithmetic(Function) {
  return binary([](double a, double b) { return Function()(a, b); },
                [](Whole a, Whole b) -> Whole { return Function()(std::uint64_t(a), std::uint64_t(b)); });
}

template <class Function>
Array mapped(const Array& x, const Function& function) {
  require(is_float(x.dtype()), "it takes only floats");
  Reals values = reals_of(x);
  for (double& value : values) value = function(value);
  return packed(x.dtype(), x.shape(), values);
}

Kernel unary(double (*on_reals)(double), Whole (*on_integers)(Whole) = nullptr) {
  return [=](const Operands& in) {
    if (is_float(in[0].dtype()) || on_integers == nullptr) return mapped(in[0], on_reals);
    Integers values = in[0].to_ints();
    for (Whole& value : values) value = on_integers(value);
    return packed(in[0].dtype(), in[0].shape(), values);
  };
}

Whole whole_quotient(Whole a, Whole b) {
  require(b != 0 && (b != -1 || a != INT64_MIN), "an integer division has no result");
  return a / b;
}

Whole floored_rest(Whole a, Whole b) {
  const Whole rest = a - (whole_quotient(a, b) * b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

Results modulo(const Operands& in) {
  if (in.integer("fmod", 0) == 0) return binary(nullptr, floored_rest)(in);
  return binary([](double a, double b) { return std::fmod(a, b); }, nullptr)(in);
}

Results chosen(const Operands& in) {
  require(in[0].dtype() == DType::Bool, "its condition must be bool");
  const Shape shape = common_shape(in);
  const Shape flat{shape.element_count()};
  Integers places = expanded(in[0], shape).to_ints();
  for (Whole index = 0; Whole& place : places) place = (place != 0 ? 0 : flat[0]) + index++;
  const std::vector both{expanded(in[1], shape).reshaped(flat), expanded(in[2], shape).reshaped(flat)};
  return Array::concatenated(both, 0).gathered(0, places).reshaped(shape);
}

Results converted(const Operands& in) {
  const DType dtype = dtype_numbered(in.integer("to", 0));
  return is_float(in[0].dtype()) ? packed(dtype, in[0].shape(), reals_of(in[0]))
                                 : packed(dtype, in[0].shape(), in[0].to_ints());
}

Quantization linear_scales(const Operands& in) {
  require(in[1].shape() == in[2].shape(), "scale and zero point must have one shape");
  if (in[1].size() == 1) return {in[1].to_floats(), in[2].to_ints()};
  require(in[1].shape() == Shape{in[0].shape()[in.axis(1)]}, "it takes one scale for each index along its axis");
  return {in[1].to_floats(), in[2].to_ints(), in.axis(1)};
}

Results dequantized(const Operands& in) {
  require(in[0].dtype() == in[2].dtype(), "the zero point must have the input's type");
  return dequantize(in[0], linear_scales(in));
}

// Halves go to the even neighbour.
Results quantized(const Operands& in) {
  const auto [scales, zero_points, axis] = linear_scales(in);
  const auto [lowest, highest] = range_of(in[2].dtype());
  std::size_t run = 1;
  for (int inner = scales.size() == 1 ? 0 : axis + 1; inner < in[0].shape().rank(); ++inner)
    run *= in[0].shape()[inner];
  const std::span<const float> values = in[0].view<float>();
  Integers steps(values.size());
  for (std::size_t start = 0; start < values.size(); start += run) {
    const std::size_t channel = start / run % scales.size();
    for (std::size_t index = start; index < start + run; ++index) {
      const float level = std::rint(values[index] / scales[channel]) + static_cast<float>(zero_points[channel]);
      steps[index] = level > static_cast<float>(lowest) ? static_cast<Whole>(std::min<float>(level, highest)) : lowest;
    }
  }
  return packed(in[2].dtype(), in[0].shape(), steps);
}

Results leaky(const Operands& in) {
  return mapped(in[0], [alpha = in.real("alpha", 0.01)](double x) { return x < 0 ? alpha * x : x; });
}

Results sloped(const Operands& in) {
  require(common_shape(in) == in[0].shape(), "its slopes must broadcast to its input");
  return binary([](double x, double slope) { return x < 0 ? slope * x : x; }, nullptr)(in);
}

}  // namespace

Array combined(const char* op_type, const Array& a, const Array& b) {
  static const Kernels kernels = elementwise_kernels();
  return kernels.at(op_type)({{a, b}, Value()}).arrays.front();
}

Kernels elementwise_kernels() {
  const auto larger = [](auto a, auto b) { return std::max(a, b); };
  const auto smaller = [](auto a, auto b) { return std::min(a, b); };
  const auto power = []<class T>(T a, T b) { return static_cast<T>(std::pow(a, b)); };
  const auto magnitude = [](auto x) { return std::abs(x); };
  const auto negated = [](auto x) { return -x; };
  const auto sign = []<class T>(T x) -> T { return x > 0 ? 1 : x < 0 ? -1 : x; };
  return {
      {"Abs", unary(magnitude, magnitude)},
      {"Add", arithmetic(std::plus())},
      {"And", comparison(std::logical_and())},
      {"Cast", converted},
      {"Ceil", unary([](double x) { return std::ceil(x); })},
      {"Clip", [](const Operands& in) { return combined("Min", combined("Max", in[0], in[1]), in[2]); }},
      {"Cos", unary([](double x) { return std::cos(x); })},
      {"DequantizeLinear", dequantized},
      {"Div", binary([](double a, double b) { return a / b; }, whole_quotient)},
      {"Elu", unary([](double x) { return x < 0 ? std::expm1(x) : x; })},
      {"Equal", comparison(std::equal_to())},
      {"Erf", unary([](double x) { return std::erf(x); })},
      {"Exp", unary([](double x) { return std::exp(x); })},
      {"Floor", unary([](double x) { return std::floor(x); })},
      {"Greater", comparison(std::greater())},
      {"GreaterOrEqual", comparison(std::greater_equal())},
      {"HardSwish", unary([](double x) { return x * std::clamp((x / 6) + 0.5, 0.0, 1.0); })},
      {"LeakyRelu", leaky},
      {"Less", comparison(std::less())},
      {"LessOrEqual", comparison(std::less_equal())},
      {"Log", unary([](double x) { return std::log(x); })},
      {"Max", binary(larger, larger)},
      {"Min", binary(smaller, smaller)},
      {"Mod", modulo},
      {"Mul", arithmetic(std::multiplies())},
      {"Neg", unary(negated, negated)},
      {"Not", [](const Operands& in) { return combined("Equal", in[0], Array::zeros(DType::Bool, {})); }},
      {"Or", comparison(std::logical_or())},
      {"PRelu", sloped},
      {"Pow", binary(power, power)},
      {"QuantizeLinear", quantized},
      {"Reciprocal", unary([](double x) { return 1 / x; })},
      {"Relu", unary([](double x) { return std::max(x, 0.0); })},
      {"Round", unary([](double x) { return std::rint(x); })},
      {"Sigmoid", unary([](double x) { return 1 / (1 + std::exp(-x)); })},
      {"Sign", unary(sign, sign)},
      {"Sin", unary([](double x) { return std::sin(x); })},
      {"Sqrt", unary([](double x) { return std::sqrt(x); })},
      {"Sub", arithmetic(std::minus())},
      {"Tanh", unary([](double x) { return std::tanh(x); })},
      {"Where", chosen},
  };
}

}  // namespace tflpipe::onnx::reader
