#include <fmt/core.h>

#include "targets/source.h"
#include "tflpipe/facts.h"
#include "view/description.h"
#include "view/statistics.h"

namespace tflpipe::view {
namespace {

std::string role_of(Op op, int input) {
  const auto layout = weight_layout(op.code());
  if (layout && input == layout->weights) return "weights";
  if (layout && input == layout->bias) return "bias";
  return fmt::format("input_{}", input);
}

void add_scales(const std::string& key, Tensor tensor, std::vector<NamedArray>& arrays) {
  if (const auto blocks = tensor.block_quantization()) {
    if (blocks->scales.is_constant()) arrays.push_back({key + "_scales", blocks->scales.value()});
    if (blocks->zero_points.is_constant()) arrays.push_back({key + "_zero_points", blocks->zero_points.value()});
  } else if (tensor.type().is_quantized()) {
    const auto& [scales, zero_points, axis] = tensor.quantization();
    arrays.push_back({key + "_scales", Array::from_floats(DType::Float32, {std::ssize(scales)}, scales)});
    arrays.push_back({key + "_zero_points", Array::from_ints(DType::Int64, {std::ssize(zero_points)}, zero_points)});
  }
}

void add_layer(const std::string& layer, Op op, std::vector<NamedArray>& arrays) {
  const std::size_t before = arrays.size();
  for (const int index : data_inputs(op)) {
    const Tensor constant = lowering::constant_behind(op.input(index));
    if (!constant || bit_width(constant.dtype()) == 0) continue;
    arrays.push_back({layer + role_of(op, index), constant.value()});
    add_scales(layer + role_of(op, index), constant, arrays);
  }
  if (arrays.size() == before) return;
  const auto layout = weight_layout(op.code());
  if (layout && op.input(layout->data)) add_scales(layer + "input", op.input(layout->data), arrays);
  if (op.output()) add_scales(layer + "output", op.output(), arrays);
}

}  // namespace

std::vector<NamedArray> collect_weights(const Model& model) {
  std::vector<NamedArray> arrays;
  for (const Graph graph : model.graphs()) {
    const std::string prefix = graph == model.main() ? "" : fmt::format("subgraph_{}/", index_of(graph));
    int index = 0;
    for (const Op op : graph.ops()) {
      // Constants that are only unpacked here are listed under the layers that use them.
      if (!op.output() || !lowering::constant_behind(op.output())) {
        add_layer(fmt::format("{}{:03}_{}/", prefix, index, to_string(op.code())), op, arrays);
      }
      ++index;
    }
  }
  return arrays;
}

}  // namespace tflpipe::view
