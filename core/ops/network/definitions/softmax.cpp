// SOFTMAX and LOG_SOFTMAX.

#include <cmath>

#include "ops/conditions.h"
#include "ops/network/rowwise.h"
#include "ops/resolved/rowwise.h"

namespace tflpipe {
namespace network {
namespace {

void real_softmax(std::span<const float> row, float beta, float* result) {
  const float largest = std::ranges::max(row);
  float sum = 0;
  for (std::size_t i = 0; i < row.size(); ++i) sum += result[i] = std::exp((row[i] - largest) * beta);
  for (std::size_t i = 0; i < row.size(); ++i) result[i] /= sum;
}

void real_log_softmax(std::span<const float> row, float* result) {
  const float largest = std::ranges::max(row);
  float sum = 0;
  for (const float x : row) sum += std::exp(x - largest);
  std::ranges::transform(row, result, [largest, log_sum = std::log(sum)](float x) { return x - largest - log_sum; });
}

template <class In, class Out, class Resolved>
Kernel quantized_softmax(Op op) {
  return rowwise<In, Out>([by = std::get<Resolved>(resolve_softmax(op))](std::span<const In> row, Out* result) {
    softmax(by, row, result);
  });
}

bool widens_to_int16(Op op) {
  return required_output(op).dtype() == DType::Int16 && bit_width(op.input(0).dtype()) == 8;
}

Kernel prepare_softmax(Op op) {
  const DType dtype = required_input(op, 0).dtype();
  if (!widens_to_int16(op)) common_type(op, {DType::Float32, DType::Int8, DType::UInt8, DType::Int16});
  if (dtype == DType::Float32) {
    return rowwise<float, float>(
        [beta = op.get(attr::beta)](std::span<const float> row, float* result) { real_softmax(row, beta, result); });
  }
  return visit_quantized(dtype, [&]<class T>(T) {
    if constexpr (sizeof(T) == 2) return quantized_softmax<T, T, Softmax16>(op);
    else if (widens_to_int16(op)) return quantized_softmax<T, std::int16_t, Softmax8>(op);
    else return quantized_softmax<T, T, Softmax8>(op);
  });
}

Kernel prepare_log_softmax(Op op) {
  const DType dtype = common_type(op, {DType::Float32, DType::Int8, DType::UInt8});
  if (dtype == DType::Float32) return rowwise<float, float>(real_log_softmax);
  const auto by = std::get<Softmax8>(resolve_softmax(op));
  if (dtype == DType::Int8) return rowwise<std::int8_t, std::int8_t>(std::bind_front(log_softmax<std::int8_t>, by));
  return rowwise<std::uint8_t, std::uint8_t>(std::bind_front(log_softmax<std::uint8_t>, by));
}

}  // namespace

void define_softmax(const DefineOp& define) {
  // Exponentials of up to 1 are added with 12 or 16 bits before the point.
  constexpr LongestSum sum_of_exponentials{4095, 65535};
  define(OpCode::Softmax, layer(rowwise_shapes, prepare_softmax), LayoutSensitive, InPlace, NonNegative,
         Axes{Axes::Last}, Quantized{FixedOutput, i8 | u8 | i16, 1.0F / 256, 0}, sum_of_exponentials,
         NormalizesExponentials, IgnoresLowValues, Version{1, "1.5.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "2.3.0", takes(i16)}, Version{4, "2.23.0", takes(f16)});
  define(OpCode::LogSoftmax, layer(rowwise_shapes, prepare_log_softmax), LayoutSensitive, Axes{Axes::Last},
         Quantized{FixedOutput, i8 | u8, 1.0F / 16, 255}, sum_of_exponentials, NormalizesExponentials,
         Version{1, "1.14.0"}, Version{2, "1.14.0", takes(i8)});
}

}  // namespace network

std::variant<Softmax8, Softmax16> resolve_softmax(Op op) {
  const Tensor input = op.input(0);
  const bool is_log = op.is(OpCode::LogSoftmax);
  network::require_quantized(input);
  // LiteRT checks the output of these forms alone.
  if (is_log || (!network::widens_to_int16(op) && input.dtype() != DType::UInt8)) network::require_fixed_output(op);
  const double scale = double{input.quantization().scale()} * (is_log ? 1 : op.get(attr::beta));
  if (input.dtype() == DType::Int16) return Softmax16(scale);
  return Softmax8(scale);
}

}  // namespace tflpipe
