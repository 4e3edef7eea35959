#include "ops/conditions.h"

namespace tflpipe {

Condition operator&&(const Condition& a, const Condition& b) {
  return {[a, b](Op op) { return a.holds(op) && b.holds(op); }};
}

Condition operator||(const Condition& a, const Condition& b) { return !(!a && !b); }

Condition operator!(const Condition& condition) { return {std::not_fn(condition.holds)}; }

namespace conditions {

Condition takes(Types types, int input) {
  return {[=](Op op) { return op.input(input) && types.contains(op.input(input).dtype()); }};
}

Condition gives(Types types, int output) {
  return {[=](Op op) { return op.output(output) && types.contains(op.output(output).dtype()); }};
}

Condition rank_above(int rank, int input) {
  return {[=](Op op) { return op.input(input) && op.input(input).shape().rank() > rank; }};
}

Condition has_scales_per_axis(int input) {
  return {[=](Op op) { return op.input(input) && op.input(input).quantization().is_per_axis(); }};
}

Condition takes_plain_int16() {
  return takes(i16) && Condition{[](Op op) { return op.input(0).quantization().empty(); }};
}

Condition broadcasts_past_4d() {
  const Condition broadcasts{
      [](Op op) { return op.input(0) && op.input(1) && op.input(0).shape().sizes() != op.input(1).shape().sizes(); }};
  return (rank_above(4) || rank_above(4, 1)) && broadcasts;
}

Condition int8_layer(Types weights) { return takes(i8) && takes(weights, 1) && gives(i8); }

Condition int16_layer(int data) { return takes(i16, data) && gives(i16); }

Condition names_bias_type(int data) {
  return int16_layer(data) && takes(i8, 1) && !option(attr::quantized_bias_type, DType::Float32);
}

Condition hybrid_layer(int weights) { return takes(f32) && takes(i8, weights) && gives(f32); }

Condition asymmetric_hybrid_layer(int weights) {
  return hybrid_layer(weights) && option(attr::asymmetric_quantize_inputs);
}

Condition per_channel_hybrid_layer() {
  const Condition per_channel{[](Op op) {
    const Tensor weights = op.input(1);
    const int axis = weight_layout(op.code())->output_channel_axis;
    return !weights.quantization().empty() && axis < weights.shape().rank() &&
           std::ssize(weights.quantization().scales) == weights.shape()[axis];
  }};
  return hybrid_layer() && per_channel;
}

}  // namespace conditions
}  // namespace tflpipe
