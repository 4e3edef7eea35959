// SVDF. Each filter remembers its last few projections of the input; a unit sums `rank` filters, weighted over time.

#include <numeric>

#include "ops/conditions.h"
#include "ops/network/recurrent.h"
#include "ops/resolved/recurrent.h"
#include "ops/work.h"
#include "tflpipe/error.h"

namespace tflpipe {
namespace network {
namespace {

using enum ResolvedSvdf::Input;

Shapes svdf_shapes(const ShapeQuery& query) {
  const Shape& input = input_shape(query, 0, 2);
  const Shape& features = input_shape(query, FeatureWeights, 2);
  const Shape& time = input_shape(query, TimeWeights, 2);
  const int rank = query.op.get(attr::rank);
  if (rank <= 0 || features[0] % rank != 0) throw ModelError("its rank does not divide the number of filters");
  if (time[1] == 0) throw ModelError("its memory is empty");
  require_same(features.dim(1), input.dim(1), "input size");
  require_same(features.dim(0), time.dim(0), "filters");
  require_elements(query, Bias, features.dim(0) / rank);
  required_input(query.op, State);
  require_elements(query, State, input.dim(0) * time.dim(0) * time.dim(1));
  return {{Shape{input.dim(0), features.dim(0) / rank}}};
}

/// Drops the oldest value that each filter of one sequence remembers, and appends `newest(filter)`.
template <class T, class Newest>
std::span<const T> remember(std::span<T> states, std::int64_t sequence, const Array& time, const Newest& newest) {
  const std::span<T> state = states.subspan(sequence * time.size(), time.size());
  const std::int64_t length = time.shape()[1];
  std::shift_left(state.begin(), state.end(), 1);
  for (std::int64_t filter = 0; filter < time.shape()[0]; ++filter) state[((filter + 1) * length) - 1] = newest(filter);
  return state;
}

Kernel real_svdf(Op op) {
  return [projection = RealProjection(op, FeatureWeights), time_tensor = required_input(op, TimeWeights),
          activation = op.get(attr::activation)](Inputs inputs, Outputs outputs) {
    const Array time = real_weights(time_tensor, inputs[TimeWeights]);
    const std::span<float> states = next_state<float>(inputs, outputs, State);
    const std::int64_t units = outputs[0].shape()[1];
    const std::size_t taps = time.size() / units;
    const auto step = [&](std::int64_t sequence, std::span<const float> input, std::span<float> output) {
      std::vector<float> features(time.shape()[0]);
      projection.add_product(inputs, input, features);
      const auto state = remember(states, sequence, time, [&](std::int64_t filter) { return features[filter]; });
      for (std::int64_t unit = 0; unit < units; ++unit) {
        const std::span<const float> weights = time.view<float>().subspan(unit * taps, taps);
        output[unit] = std::inner_product(weights.begin(), weights.end(), &state[unit * taps], 0.0F) +
                       (inputs[Bias] ? inputs[Bias].view<float>()[unit] : 0);
      }
      activate(activation, output);
    };
    for_each_step<float>(inputs[0], false, {}, units, outputs, step);
  };
}

/// `T` is the type of the state and of the time weights.
template <class T>
Kernel integer_svdf(Op op) {
  const IntegerProjection projection(op, FeatureWeights);
  const ResolvedSvdf by = resolve_svdf(op);
  return [=](Inputs inputs, Outputs outputs) {
    const std::span<const T> time = inputs[TimeWeights].view<T>();
    const std::span<T> states = next_state<T>(inputs, outputs, State);
    const std::int64_t units = outputs[0].shape()[1];
    const std::size_t taps = time.size() / units;
    const auto step = [&](std::int64_t sequence, std::span<const std::int8_t> input, std::span<std::int8_t> output) {
      const auto features = projection.product<std::int32_t>(inputs, centered_row(input, by.input_zero_point).get());
      const auto state = remember(states, sequence, inputs[TimeWeights], [&](std::int64_t filter) {
        return static_cast<T>(saturated<T>(by.to_state.apply(features[filter])) + by.state_zero_point);
      });
      for (std::int64_t unit = 0; unit < units; ++unit) {
        std::int32_t sum = inputs[Bias] ? inputs[Bias].view<std::int32_t>()[unit] : 0;
        for (std::size_t i = unit * taps; i < (unit + 1) * taps; ++i) sum += time[i] * (state[i] - by.state_zero_point);
        output[unit] = saturated<std::int8_t>(by.to_output.apply(sum) + std::int64_t{by.output_zero_point});
      }
    };
    for_each_step<std::int8_t>(inputs[0], false, {}, units, outputs, step);
  };
}

Kernel prepare_svdf(Op op) {
  if (common_type(op, {DType::Float32, DType::Int8}) == DType::Float32) return real_svdf(op);
  const DType state = required_input(op, State).dtype();
  require_types(op,
                (state == DType::Int8 || state == DType::Int16) && required_input(op, TimeWeights).dtype() == state);
  return state == DType::Int8 ? integer_svdf<std::int8_t>(op) : integer_svdf<std::int16_t>(op);
}

}  // namespace

void define_svdf(const DefineOp& define) {
  define(OpCode::Svdf, stateful(svdf_shapes, prepare_svdf), LayoutSensitive, recurrent_macs, Recurrent, HasHybridKernel,
         WeightsInput{1}, Version{1, "1.5.0"}, Version{2, "1.14.0", hybrid_layer()},
         Version{4, "2.3.0", asymmetric_hybrid_layer()}, Version{3, "2.2.0", takes(i8)});
}

}  // namespace network

ResolvedSvdf resolve_svdf(Op op) {
  using enum ResolvedSvdf::Input;
  for (const int index : std::initializer_list<int>{0, FeatureWeights, TimeWeights, State}) {
    network::require_quantized(network::required_input(op, index));
  }
  network::require_quantized(op.output());
  const auto scale = [&](int index) { return op.input(index).quantization().scale(); };
  const auto zero_point = [](Tensor tensor) { return static_cast<std::int32_t>(tensor.quantization().zero_point()); };
  return {zero_point(op.input(0)), zero_point(op.input(State)), zero_point(op.output()),
          Multiplier::of(scale(0) * scale(FeatureWeights) / scale(State)),
          Multiplier::of(scale(State) * scale(TimeWeights) / op.output().quantization().scale())};
}

}  // namespace tflpipe
