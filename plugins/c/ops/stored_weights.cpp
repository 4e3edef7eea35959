#include "ops/stored_weights.h"

#include <algorithm>

#include "targets/source.h"

namespace tflpipe::c {
namespace {

bool is_stored_as_symmetric_rows(Tensor weights) {
  const Tensor stored = lowering::constant_behind(weights);
  if (!stored || stored.dtype() != DType::Int8 || stored.quantization().empty()) return false;
  const Quantization& scales = stored.quantization();
  return (!scales.is_per_axis() || scales.axis == 0) && std::ranges::none_of(scales.zero_points, std::identity());
}

}  // namespace

Array known_values(Tensor tensor) {
  const Tensor stored = lowering::constant_behind(tensor);
  if (!stored) throw Unsupported("its weights are not constant");
  return is_float(tensor.dtype()) ? stored.real_value() : stored.value();
}

void stack_weights(WeightedLayer& layer, const std::vector<Tensor>& weights, const std::vector<Tensor>& biases) {
  const bool is_real = layer.numbers.sum_type == DType::Float32;
  const bool keeps_bytes = is_real && std::ranges::all_of(weights, is_stored_as_symmetric_rows);
  std::vector<Array> parts;
  for (const Tensor each : weights) {
    if (is_real != is_float(each.dtype())) throw Unsupported("it quantises its input as it runs");
    const Tensor stored = lowering::constant_behind(each);
    Array values = keeps_bytes ? stored.value() : known_values(each);
    if (bit_width(values.dtype()) < 8) values = Array::from_ints(DType::Int8, values.shape(), values.to_ints());
    const std::int64_t rows = values.shape()[0];
    if (values.size() == 0) throw Unsupported("it has no weights");
    parts.push_back(values.reshaped({rows, std::ssize(values) / rows}));
    for (std::int64_t row = 0; keeps_bytes && row < rows; ++row)
      layer.weight_scales.push_back(stored.quantization().scale(row));
  }
  layer.weights = Array::concatenated(parts, 0);

  parts.clear();
  for (const Tensor each : biases) {
    if (each) parts.push_back(known_values(each).reshaped({each.shape().element_count()}));
  }
  if (!parts.empty()) layer.bias = Array::concatenated(parts, 0);
}

}  // namespace tflpipe::c
