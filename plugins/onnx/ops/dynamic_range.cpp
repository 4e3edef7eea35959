#include "ops/dynamic_range.h"

#include <limits>

#include "ops/resolved/layers.h"

namespace tflpipe::onnx {
namespace {

// The range is 0 only if all the values are, and then any step will do.
Wire step_of(Network& net, Wire range, float steps) {
  return net.add("Max", {net.add("Div", {range, net.scalar(steps)}), net.scalar(std::numeric_limits<float>::min())});
}

}  // namespace

Wire as_kernel_sees(Converter& c, Op op, Wire x, const Ints& axes, int weights) {
  const bool is_hybrid = op.output().dtype() == DType::Float32 && is_integer(op.input(weights).dtype());
  if (!is_hybrid || !c.options().round_hybrid_inputs) return x;
  Network& net = c.net;
  const Value::Map along{{"axes", axes}};
  const auto in_steps = [&](Wire value, Wire step) { return net.add("Round", {net.add("Div", {value, step})}); };

  if (input_rounding(op, op.input(weights)) == InputRounding::Symmetric) {
    const Wire step = step_of(net, net.add("ReduceMax", {net.add("Abs", {x})}, along), 127);
    return net.add("Mul", {in_steps(x, step), step});
  }
  const Wire low = net.add("Min", {net.add("ReduceMin", {x}, along), net.scalar(0)});
  const Wire high = net.add("Max", {net.add("ReduceMax", {x}, along), net.scalar(0)});
  const Wire step = step_of(net, net.add("Sub", {high, low}), 255);
  const Wire last = net.add("Add", {in_steps(low, step), net.scalar(255)});
  return net.add("Mul", {net.add("Min", {in_steps(x, step), last}), step});
}

}  // namespace tflpipe::onnx
