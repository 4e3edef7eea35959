// Operators that change how values are held.

#include <cmath>
#include <complex>

#include "ir/nearest_step.h"
#include "ops/conditions.h"
#include "ops/tensor/steps.h"

namespace tflpipe {
namespace tensor_ops {
namespace {

bool has_steps(const TensorType& type) {
  const bool is_step_type = type.dtype == DType::Int8 || type.dtype == DType::UInt8 || type.dtype == DType::Int16 ||
                            type.dtype == DType::Int32;
  return is_step_type && type.quantization.scales.size() == 1;
}

/// A kernel in which `make(resolved, input, first, steps)` gives each block of the result.
template <class Make>
Kernel storing_steps(Op op, Make make) {
  return [make, resolved = resolve_conversion(op)](Inputs in, Outputs out) {
    StepBlock block;
    for_each_block(in[0].size(), [&](std::size_t first, std::size_t count) {
      make(resolved, in[0], first, Steps(block.data(), count));
      store_steps({block.data(), count}, resolved.output, out[0], first);
    });
  };
}

Kernel prepare_quantize(Op op) {
  const TensorType& from = op.input(0).type();
  const TensorType& to = op.output().type();
  if (from.dtype == DType::Float32 && is_quantized_activation(to)) {
    return storing_steps(op, [](const ResolvedConversion& by, const Array& input, std::size_t first, Steps steps) {
      std::ranges::transform(input.view<float>().subspan(first, steps.size()), steps.begin(),
                             [scale = by.scale](float x) { return nearest_step(x / scale); });
    });
  }
  if (from.dtype == DType::Float32 && to.is_quantized()) {
    return [to](Inputs in, Outputs out) { out[0] = quantize(in[0], to.dtype, to.quantization); };
  }
  if (!has_steps(from) || !has_steps(to)) no_kernel_for_types(op);
  return storing_steps(op, [](const ResolvedConversion& by, const Array& input, std::size_t first, Steps steps) {
    load_steps(input, first, by.input_zero_point, steps);
    rescale(steps, by.multiplier);
  });
}

Kernel prepare_dequantize(Op op) {
  const Tensor input = op.input(0);
  const bool is_real =
      is_float(input.dtype()) || input.type().is_quantized() || (input.block_quantization() && input.is_constant());
  if (!is_real || op.output().dtype() != DType::Float32) no_kernel_for_types(op);
  if (input.block_quantization()) return [input](Inputs /*in*/, Outputs out) { out[0] = input.real_value(); };
  if (!is_quantized_activation(input.type())) {
    return [quantization = input.quantization()](Inputs in, Outputs out) { out[0] = dequantize(in[0], quantization); };
  }
  return [by = resolve_conversion(op)](Inputs in, Outputs out) {
    StepBlock block;
    for_each_block(in[0].size(), [&](std::size_t first, std::size_t count) {
      load_steps(in[0], first, by.input_zero_point, {block.data(), count});
      std::transform(block.begin(), block.begin() + count, &out[0].mutable_view<float>()[first],
                     [scale = by.scale](std::int32_t step) { return scale * static_cast<float>(step); });
    });
  };
}

/// The grid is moved so that zero lies on it.
void fake_quantize(Op op, Inputs in, Outputs out) {
  const int bits = op.get(attr::num_bits);
  if (bits < 2 || bits > 16 || op.get(attr::narrow_range)) reject("no runtime has this range of steps");
  const float min = op.get(attr::min);
  const auto steps = static_cast<float>((1 << bits) - 1);
  const float scale = (op.get(attr::max) - min) / steps;
  const float zero_point = std::round(Clamp<float>{0, steps}(-min / scale));
  const Clamp<float> clamp{-zero_point * scale, (steps - zero_point) * scale};
  std::ranges::transform(in[0].view<float>(), out[0].mutable_view<float>().begin(), [&](float x) {
    return (std::round((clamp(x) - clamp.min) * (1 / scale)) * scale) + clamp.min;
  });
}

/// Of a float or complex array; the real parts of the latter.
std::vector<double> reals(const Array& array) {
  if (array.dtype() == DType::Float64) return {array.view<double>().begin(), array.view<double>().end()};
  const std::vector<float> floats = array.to_floats();
  std::vector<double> values(array.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = floats[array.dtype() == DType::Complex64 ? 2 * i : i];
  return values;
}

/// Towards zero, and saturating as LiteRT does. Its releases differ on NaN.
std::int64_t truncated(double value, DType to) {
  const IntegerRange range = bit_width(to) < 64 ? range_of(to) : IntegerRange{INT64_MIN, INT64_MAX};
  if (value <= static_cast<double>(range.min)) return range.min;
  return value < static_cast<double>(range.max) ? static_cast<std::int64_t>(value) : range.max;
}

void cast(Op op, Inputs in, Outputs out) {
  const DType from = in[0].dtype();
  const DType to = out[0].dtype();
  const auto is_whole = [](DType dtype) { return is_integer(dtype) || dtype == DType::Bool; };
  const auto is_number = [&](DType dtype) { return is_whole(dtype) || is_float(dtype) || dtype == DType::Complex64; };
  if (!is_number(from) || !is_number(to)) no_kernel_for_types(op);
  const Shape& shape = in[0].shape();

  if (from == to) {
    out[0] = in[0];
  } else if (to == DType::Complex64) {
    std::ranges::copy(in[0].to_floats(), reinterpret_cast<std::complex<float>*>(out[0].mutable_bytes().data()));
  } else if (is_whole(from)) {
    Ints values = in[0].to_ints();
    if (to == DType::Bool) std::ranges::replace_if(values, std::identity(), 1);
    out[0] = Array::from_ints(to, shape, values);
  } else if (is_whole(to)) {
    Ints values(in[0].size());
    std::ranges::transform(reals(in[0]), values.begin(), [to](double value) {
      return to == DType::Bool ? std::int64_t{value != 0} : truncated(value, to);
    });
    out[0] = Array::from_ints(to, shape, values);
  } else {
    const std::vector<double> values = reals(in[0]);
    out[0] = Array::from_floats(to, shape, std::vector<float>(values.begin(), values.end()));
  }
}

/// A last axis holds the narrow elements that make up a wide one.
Shape bitcast_shape(const ShapeQuery& query) {
  const Shape& input = query.shapes[0];
  const int from = bit_width(query.op.input(0).dtype());
  const int to = bit_width(query.op.output().dtype());
  if (from < 8 || to < 8) no_kernel_for_types(query.op);
  if (from >= to) return from == to ? input : input + Shape{from / to};
  if (input[-1] != to / from) reject("the last axis of {} does not make one element", to_string(input));
  return input.without(-1);
}

void bitcast(Op /*op*/, Inputs in, Outputs out) { out[0] = Array(out[0].dtype(), out[0].shape(), in[0].bytes()); }

/// Sparse constants are dense by the time that a kernel sees them.
void densify(Op op, Inputs in, Outputs out) {
  common_dtype(op);
  out[0] = in[0];
}

}  // namespace

void define_conversions(const DefineOp& define) {
  const auto converts = [](Types types) { return takes(types) || gives(types); };
  define(OpCode::Quantize, prepared({1}, same_shape, prepare_quantize), Elementwise, Monotonic, InPlace,
         Quantized{Free, i8 | u8 | i16}, Converts, Quantizes, Version{1, "1.14.0"}, Version{2, "1.15.0", gives(i16)},
         Version{3, "2.7.0", {[](Op op) { return op.output() && op.output().quantization().is_per_axis(); }}},
         Version{4, "2.21.0", converts(i4)}, Version{5, "2.21.0", converts(u4)}, Version{6, "2.21.0"});
  define(OpCode::Dequantize, prepared({1}, same_shape, prepare_dequantize), Elementwise, Monotonic,
         Quantized{Free, i8 | u8 | i16}, Converts, ExpandsWeights, Version{1, "1.13.1"},
         Version{2, "1.14.0", takes(i8)}, Version{4, "2.2.0"}, Version{5, "2.7.0", takes(i8) && has_scales_per_axis(0)},
         Version{3, "1.15.0", takes(i16 | f16)}, Version{6, "2.18.0", takes(i4)}, Version{7, "2.21.0", takes(i2)},
         Version{8, "2.22.0", takes(u4)}, Version{9, "2.23.0", takes(f8)});
  define(OpCode::FakeQuant, computed({1}, same_shape, fake_quantize), Elementwise, Monotonic, Quantizes,
         Version{1, "1.5.0"}, Version{2, "1.10.0", option(attr::narrow_range)});
  define(OpCode::Cast, computed({1}, same_shape, cast), Elementwise, Version{1, "1.5.0"},
         Version{2, "2.7.0", converts(u32)}, Version{3, "2.8.0", converts(i8)}, Version{4, "2.9.0", converts(u16)},
         Version{5, "2.12.0", converts(f64 | f16)}, Version{6, "2.15.0", takes(i4) && gives(f32)},
         Version{7, "2.17.0", converts(bf16)}, Version{8, "2.21.0", converts(i2 | u4)},
         Version{9, "2.23.0", converts(f8)});
  define(OpCode::Bitcast, computed({1}, bitcast_shape, bitcast), Version{1, "2.13.0"});
  define(OpCode::Densify, computed({1}, same_shape, densify), ExpandsWeights, Version{1, "2.2.0"});
}

}  // namespace tensor_ops

ResolvedConversion resolve_conversion(Op op) {
  using namespace tensor_ops;
  const Tensor from = op.input(0);
  const Tensor to = op.output();
  if (from.dtype() == DType::Float32 && has_steps(to.type())) return {0, scale_of(to), {}, resolve_output(op)};
  if (to.dtype() == DType::Float32 && has_steps(from.type())) return {zero_point_of(from), scale_of(from), {}, {}};
  if (!has_steps(from.type()) || !has_steps(to.type())) no_kernel_for_types(op);
  return {zero_point_of(from), 0, Multiplier::of(double{scale_of(from)} / scale_of(to)), resolve_output(op)};
}

}  // namespace tflpipe
