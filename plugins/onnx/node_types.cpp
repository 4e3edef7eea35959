#include "node_types.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "unsupported.h"

namespace tflpipe::onnx {
namespace {

bool holds_all(DType wide, DType narrow) {
  const bool is_whole = is_integer(narrow) || narrow == DType::Bool;
  const bool is_signed = is_float(wide) || (is_integer(wide) && range_of(wide).min < 0);
  return is_whole && is_signed && bit_width(wide) > bit_width(narrow);
}

}  // namespace

NodeTypes NodeTypes::of(std::string_view node_type, int input_count) {
  using enum DType;
  const auto is = [&](std::initializer_list<std::string_view> types) {
    return std::ranges::count(types, node_type) > 0;
  };
  const std::vector numbers{Int32, Int64, Float32, Float64};
  std::vector<int> all(input_count);
  std::iota(all.begin(), all.end(), 0);

  if (is({"Abs", "Add", "Clip", "Div", "MatMul", "Max", "Min", "Mod", "Mul", "Neg", "Pow", "Range", "Sign", "Sub"})) {
    return {.operands = all, .kernels = numbers};
  }
  if (is({"CumSum", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum"})) return {.kernels = numbers};
  if (is({"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"})) {
    return {.operands = all, .kernels = numbers, .last_result = Bool};
  }
  if (is({"ArgMax", "ArgMin", "TopK"})) return {.kernels = numbers, .last_result = Int64};
  if (is({"NonZero"})) return {.kernels = {Bool, Int32, Int64, Float32}, .last_result = Int64};
  if (is({"NonMaxSuppression", "Shape", "Size"})) return {.last_result = Int64};
  if (is({"Where"})) return {.operands = {1, 2}, .kernels = {Int32, Int64, Float32, Float64, String}};
  if (is({"Pad"})) return {.operands = {0, 2}, .kernels = {Int8, UInt8, Int32, Int64, Float32, Float64}};
  if (is({"ScatterND"})) return {.operands = {0, 2}, .kernels = numbers};
  if (is({"Concat"})) return {.operands = all};
  if (is({"DepthToSpace", "MaxPool", "SpaceToDepth"})) return {.kernels = {Float32, Float64}};
  if (is({"AveragePool", "Resize"})) return {.kernels = {Float32}, .interpolates = true};
  if (is({"Ceil", "Exp", "Floor", "Gemm", "Log", "LogSoftmax", "Reciprocal", "Relu", "Round", "Sigmoid", "Sin",
          "Softmax", "Sqrt", "Tanh"})) {
    return {.operands = all, .kernels = {Float32, Float64}, .takes_integers = false};
  }
  if (is({"Conv", "ConvTranspose", "Cos", "Elu", "Erf", "HardSwish", "LeakyRelu", "LRN", "PRelu"})) {
    return {.operands = all, .kernels = {Float32}, .takes_integers = false};
  }
  return {};
}

DType NodeTypes::kernel_for(DType dtype) const {
  if (kernels.empty() || std::ranges::count(kernels, dtype) > 0) return dtype;
  const auto wider = std::ranges::find_if(kernels, [&](DType kernel) { return holds_all(kernel, dtype); });
  if (wider == kernels.end() || !takes_integers) unsupported(fmt::format("it has no kernel for {}", to_string(dtype)));
  return *wider;
}

}  // namespace tflpipe::onnx
