#include "verify/product_inputs.h"

#include <algorithm>

#include "verify/comparison.h"
#include "verify/data/domain.h"
#include "verify/trial.h"

namespace tflpipe {
namespace {

/// Floats have no useful ends. These are past the clamps of networks, and within even the floats of one byte.
constexpr float float_end = 100;

bool takes_any_value(Tensor input) {
  const data::Domain domain = data::domain_of(input);
  // A wide integer with no scale may count the rounds of a loop.
  const bool is_data = holds_reals(input.type()) || (is_integer(input.dtype()) && bit_width(input.dtype()) <= 16);
  return is_data && !domain.exactly && domain.limits.empty() && !domain.positive;
}

Array real_zeros(Tensor input, const Array& noise) {
  const Array zeros = Array::zeros(DType::Float32, noise.shape());
  return holds_reals(input.type()) ? quantize(zeros, input.dtype(), input.quantization())
                                   : Array::zeros(input.dtype(), noise.shape());
}

/// Each element goes to the end that it is nearer to.
Array ends_of_range(Tensor input, const Array& noise) {
  std::vector<float> values = noise.to_floats();
  const bool is_whole = is_integer(input.dtype());
  const float low = is_whole ? static_cast<float>(range_of(input.dtype()).min) : -float_end;
  const float high = is_whole ? static_cast<float>(range_of(input.dtype()).max) : float_end;
  for (float& value : values) value = value < (low + high) / 2 ? low : high;
  return Array::from_floats(input.dtype(), noise.shape(), values);
}

std::vector<Array> remade(Graph graph, std::vector<Array> noise, Array (*make)(Tensor, const Array&)) {
  for (std::size_t index = 0; const Tensor input : graph.inputs()) {
    if (takes_any_value(input)) noise[index] = make(input, noise[index]);
    ++index;
  }
  return noise;
}

}  // namespace

std::vector<ProductInput> made_up_product_inputs(Graph graph, bool any_size) {
  const Sizes sizes = any_size ? representative_sizes(graph) : Sizes::Stored;
  // The wider noise reaches the limits of activations such as RELU6.
  std::vector<ProductInput> inputs{
      {"seeded noise", seeded_inputs(graph, 0, sizes)},
      {"wide seeded noise", seeded_inputs(graph, 1, sizes, 8)},
      {"zeros", remade(graph, seeded_inputs(graph, 2, sizes), real_zeros), false},
      {"the ends of the inputs' ranges", remade(graph, seeded_inputs(graph, 3, sizes), ends_of_range), false}};
  const auto is_dynamic = [](Tensor input) { return !input.shape().is_static(); };
  if (any_size && std::ranges::any_of(graph.inputs(), is_dynamic) && !is_stateful(graph.model())) {
    const Sizes other = sizes == Sizes::Stored              ? Sizes::Doubled
                        : sizes == Sizes::PictureInOneBatch ? Sizes::Picture
                                                            : Sizes::Stored;
    inputs.push_back({"seeded noise of another size", seeded_inputs(graph, 4, other)});
  }
  return inputs;
}

}  // namespace tflpipe
