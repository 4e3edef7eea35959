// Arithmetic on two broadcast operands, for floats and plain integers.

#include <algorithm>
#include <cmath>

#include "ops/conditions.h"
#include "ops/resolved/activation.h"
#include "ops/tensor/folds.h"
#include "ops/tensor/quantized.h"
#include "ops/tensor/view.h"

namespace tflpipe::tensor_ops {
namespace {

/// Within a run, each operand either advances or stays.
template <class Function>
void zip_floats(Inputs in, Array& result, Function function) {
  const StridedView all = view_of(result);
  const StridedView view_a = view_of(in[0]).broadcast_to(all.sizes);
  const StridedView view_b = view_of(in[1]).broadcast_to(all.sizes);
  const float* first_a = in[0].view<float>().data();
  const float* first_b = in[1].view<float>().data();
  float* __restrict y = result.mutable_view<float>().data();
  for (Runs run{&view_a, &view_b}; run; y += run.length(), ++run) {
    const float* a = first_a + run.offset(0);
    const float* b = first_b + run.offset(1);
    if (run.step(0) == 0) {
      std::transform(b, b + run.length(), y, [&function, x = *a](float other) { return function(x, other); });
    } else if (run.step(1) == 0) {
      std::transform(a, a + run.length(), y, [&function, other = *b](float x) { return function(x, other); });
    } else {
      std::transform(a, a + run.length(), b, y, function);
    }
  }
}

template <class Function>
Kernel on_floats(Op op, Function function) {
  return [function, clamp = float_clamp(op.get(attr::activation))](Inputs in, Outputs out) {
    zip_floats(in, out[0], [=](float a, float b) { return clamp(function(a, b)); });
  };
}

Kernel prepare_floats(Op op) {
  switch (op.code()) {
    case OpCode::Add: return on_floats(op, std::plus<float>());
    case OpCode::Sub: return on_floats(op, std::minus<float>());
    case OpCode::Mul: return on_floats(op, std::multiplies<float>());
    case OpCode::Div: return on_floats(op, std::divides<float>());
    case OpCode::Maximum: return on_floats(op, [](float a, float b) { return a > b ? a : b; });
    case OpCode::Minimum: return on_floats(op, [](float a, float b) { return a < b ? a : b; });
    case OpCode::SquaredDifference: return on_floats(op, [](float a, float b) { return (a - b) * (a - b); });
    case OpCode::Prelu: return on_floats(op, [](float x, float slope) { return x * (x >= 0 ? 1 : slope); });
    default: break;
  }
  // These cost a call anyway, so they share one loop.
  float (*function)(float, float) = nullptr;
  switch (op.code()) {
    case OpCode::Pow: function = [](float a, float b) { return std::pow(a, b); }; break;
    case OpCode::Atan2: function = [](float y, float x) { return std::atan2(y, x); }; break;
    case OpCode::FloorDiv:
      function = [](float a, float b) { return static_cast<float>(std::floor(static_cast<double>(a) / b)); };
      break;
    case OpCode::FloorMod:
      function = [](float a, float b) {
        const float rest = std::fmod(a, b);
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
      };
      break;
    default: no_kernel_for_types(op);
  }
  return on_floats(op, function);
}

using Int = std::int64_t;

Int truncated_quotient(Int a, Int b) {
  if (b == 0) reject("it divides by zero");
  return b == -1 ? wrapping(a, b, std::multiplies()) : a / b;
}

Int floor_quotient(Int a, Int b) {
  const Int quotient = truncated_quotient(a, b);
  return wrapping(quotient, b, std::multiplies()) != a && (a < 0) != (b < 0) ? quotient - 1 : quotient;
}

Int power(Int base, Int exponent) {
  if (exponent < 0) reject("it raises an integer to a negative power");
  Int result = 1;
  for (; exponent > 0; exponent /= 2, base = wrapping(base, base, std::multiplies())) {
    if (exponent % 2 != 0) result = wrapping(result, base, std::multiplies());
  }
  return result;
}

std::function<Int(Int, Int)> integer_function(Op op) {
  switch (op.code()) {
    case OpCode::Add: return [](Int a, Int b) { return wrapping(a, b, std::plus()); };
    case OpCode::Sub: return [](Int a, Int b) { return wrapping(a, b, std::minus()); };
    case OpCode::Mul: return [](Int a, Int b) { return wrapping(a, b, std::multiplies()); };
    case OpCode::Div: return truncated_quotient;
    case OpCode::FloorDiv: return floor_quotient;
    case OpCode::FloorMod:
      return
          [](Int a, Int b) { return wrapping(a, wrapping(floor_quotient(a, b), b, std::multiplies()), std::minus()); };
    case OpCode::Maximum: return [](Int a, Int b) { return std::max(a, b); };
    case OpCode::Minimum: return [](Int a, Int b) { return std::min(a, b); };
    case OpCode::SquaredDifference: return [](Int a, Int b) { return power(wrapping(a, b, std::minus()), 2); };
    case OpCode::Pow: return power;
    case OpCode::BitwiseXor: return std::bit_xor<Int>();
    case OpCode::RightShift:
      return [most = bit_width(op.output().dtype()) - 1](Int a, Int b) { return a >> std::clamp<Int>(b, 0, most); };
    default: no_kernel_for_types(op);
  }
}

Kernel prepare_integers(Op op) {
  const Clamp<float> real = float_clamp(op.get(attr::activation));
  const Clamp clamp{real.min < -1 ? std::numeric_limits<Int>::min() : static_cast<Int>(real.min),
                    real.max > 6 ? std::numeric_limits<Int>::max() : static_cast<Int>(real.max)};
  return [function = integer_function(op), clamp](Inputs in, Outputs out) {
    Ints a = broadcast_to(in[0], out[0].shape()).to_ints();
    const Ints b = broadcast_to(in[1], out[0].shape()).to_ints();
    for (std::size_t i = 0; i < a.size(); ++i) a[i] = clamp(function(a[i], b[i]));
    out[0] = Array::from_ints(out[0].dtype(), out[0].shape(), a);
  };
}

Kernel prepare_arithmetic(Op op) {
  if (is_quantized_activation(op.output().type())) return prepare_quantized_arithmetic(op);
  if (common_dtype(op) == DType::Float32) return prepare_floats(op);
  if (!is_plain_integer(op.output().type())) no_kernel_for_types(op);
  return prepare_integers(op);
}

Shape add_n_shape(const ShapeQuery& query) {
  Shape shape = query.shapes[0];
  for (const Shape& term : query.shapes) shape = unified(shape, term);
  return shape;
}

void add_n(Op op, Inputs in, Outputs out) {
  if (op.output().type().is_quantized() || in[0].dtype() == DType::Bool) no_kernel_for_types(op);
  common_dtype(op);
  std::vector<Array> rows;
  for (const Array& term : in) rows.push_back(term.reshaped({std::ssize(term)}));
  const std::size_t size = out[0].size();
  compute_widened(op, Array::concatenated(rows, 0), out[0], [size]<class T>(std::span<const T> values) {
    std::vector<T> sums(size);
    for (std::size_t i = 0; i < values.size(); ++i) sums[i % size] = wrapping(sums[i % size], values[i], std::plus());
    return sums;
  });
}

/// Whether a quantised MUL has a multiplier of 1 or more.
bool enlarges(Op op) {
  const auto has_scale = [](Tensor tensor) { return tensor && !tensor.quantization().empty(); };
  return has_scale(op.input(0)) && has_scale(op.input(1)) && has_scale(op.output()) &&
         op.input(0).quantization().scale() * op.input(1).quantization().scale() / op.output().quantization().scale() >=
             1;
}

}  // namespace

void define_arithmetic(const DefineOp& define) {
  const Implementation binary = prepared({2}, broadcast_shape, prepare_arithmetic);
  const Condition rescales_int16 = takes(i16) && gives(i16) && !option(attr::pot_scale_int16);
  define(OpCode::Add, binary, Broadcasts, Commutative, FusesActivation, InPlace, JointlyHomogeneous,
         Quantized{Free, i8 | u8 | i16}, AddsOperands, NoOp::WithZeros, Version{1, "1.5.0"},
         Version{2, "1.14.0", takes(i8)}, Version{3, "2.4.0", rescales_int16}, Version{4, "2.6.0", takes(i64)},
         Version{5, "2.13.0", takes_plain_int16()}, Version{6, "2.23.0", takes(f16)});
  define(OpCode::Atan2, binary, Elementwise, Version{1, "2.10.0"});
  define(OpCode::BitwiseXor, binary, Broadcasts, Commutative, Version{1, "2.13.0"});
  define(OpCode::Div, binary, Broadcasts, FusesActivation, Quantized{Free, u8}, NoOp::WithOnes, Version{1, "1.6.0"},
         Version{2, "2.3.0", broadcasts_past_4d()});
  define(OpCode::FloorDiv, binary, Broadcasts, Discontinuous, Version{1, "1.14.0"}, Version{2, "1.14.0", takes(f32)},
         Version{3, "2.13.0", takes(i8 | i16)});
  define(OpCode::FloorMod, binary, Broadcasts, Discontinuous, Version{1, "1.13.0"},
         Version{2, "2.13.0", takes(i8 | i16)});
  for (const OpCode code : {OpCode::Maximum, OpCode::Minimum}) {
    define(code, binary, Broadcasts, Commutative, InPlace, CommutesWithClamping, Clamps,
           Quantized{Shared, i8 | u8 | i16}, Version{1, "1.14.0"}, Version{2, "1.14.0", takes(i8)},
           Version{3, "2.3.0", broadcasts_past_4d()}, Version{4, "2.3.0", takes(i16)});
  }
  define(OpCode::Mul, binary, Broadcasts, Commutative, FusesActivation, InPlace, Quantized{Free, i8 | u8 | i16},
         MultipliesOperands, NoOp::WithOnes, Version{1, "1.5.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "1.15.0", {enlarges}}, Version{4, "2.3.0", takes(i16)}, Version{5, "2.6.0", takes(i64)},
         Version{6, "2.11.0", takes(c64)}, Version{7, "2.13.0", takes_plain_int16() || takes(u32)},
         Version{8, "2.23.0", takes(f16)});
  define(OpCode::Pow, binary, Broadcasts, NoOp::WithOnes, Version{1, "1.10.0"});
  define(OpCode::Prelu, binary, Broadcasts, InPlace, Homogeneous, Quantized{Free, i8 | u8}, Version{1, "1.8.0"});
  define(OpCode::RightShift, binary, Broadcasts, Version{1, "2.13.0"});
  define(OpCode::SquaredDifference, binary, Broadcasts, Commutative, InPlace, NonNegative, Quantized{Free, i8},
         Version{1, "1.13.1"}, Version{2, "2.5.0", takes(i8)});
  define(OpCode::Sub, binary, Broadcasts, FusesActivation, InPlace, JointlyHomogeneous, Quantized{Free, i8 | u8 | i16},
         AddsOperands, NoOp::WithZeros, Version{1, "1.6.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "2.3.0", broadcasts_past_4d()}, Version{4, "2.4.0", takes(i64)},
         Version{5, "2.4.0", rescales_int16});
  define(OpCode::AddN, computed({all_inputs}, add_n_shape, add_n), Elementwise, Accumulates, NoOp::WithOnePart,
         Version{1, "1.14.0"});
}

}  // namespace tflpipe::tensor_ops
