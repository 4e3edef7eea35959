#pragma once

// The words in which definitions state their facts, above all the conditions of versions.

#include "ops/definition.h"

namespace tflpipe {

Condition operator&&(const Condition& a, const Condition& b);
Condition operator||(const Condition& a, const Condition& b);
Condition operator!(const Condition& condition);

namespace conditions {

using enum Trait;
using enum Property;
using enum QuantizationRule;

inline constexpr Types i2{DType::Int2}, i4{DType::Int4}, i8{DType::Int8}, i16{DType::Int16}, i32{DType::Int32},
    i64{DType::Int64}, u4{DType::UInt4}, u8{DType::UInt8}, u16{DType::UInt16}, u32{DType::UInt32},
    f8{DType::Float8E4M3, DType::Float8E5M2}, f16{DType::Float16}, bf16{DType::BFloat16}, f32{DType::Float32},
    f64{DType::Float64}, c64{DType::Complex64}, booleans{DType::Bool}, strings{DType::String};

/// Integer kernels add in 32 bits: steps of up to 255 or 32768, or products of two 8-bit ones.
inline constexpr LongestSum sum_of_values{(0x1p31 - 1) / 255, (0x1p31 - 1) / 32768};
inline constexpr LongestSum sum_of_products{(0x1p31 - 1) / (255 * 255)};

/// Each of these is false where the operand is absent.
Condition takes(Types types, int input = 0);
Condition gives(Types types, int output = 0);
Condition rank_above(int rank, int input = 0);
Condition has_scales_per_axis(int input);
/// Int16 with no scale.
Condition takes_plain_int16();
/// Its two inputs differ in shape, and one has more than four axes.
Condition broadcasts_past_4d();

template <class T>
Condition option(Attr<T> key, const std::type_identity_t<T>& value = true) {
  return {[key, value](Op op) { return op.get(key) == value; }};
}

// For layers. The arguments are the indices of their data and weights.

/// Int8 activations, with weights of this type.
Condition int8_layer(Types weights);
Condition int16_layer(int data = 0);
/// Int16 activations and int8 weights, with the type of the bias named.
Condition names_bias_type(int data = 0);
/// Float activations and int8 weights.
Condition hybrid_layer(int weights = 1);
Condition asymmetric_hybrid_layer(int weights = 1);
/// Hybrid, with a scale for each output channel, be there only one.
Condition per_channel_hybrid_layer();

}  // namespace conditions

namespace network {
using namespace conditions;
}
namespace tensor_ops {
using namespace conditions;
}

}  // namespace tflpipe
