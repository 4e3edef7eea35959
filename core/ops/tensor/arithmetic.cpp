// Arithmetic on two broadcast operands, for floats and plain integers.

#include <algorithm>
#include <cmath>

#include "ops/fixed_point.h"
#include "ops/tensor/families.h"
#include "ops/tensor/folds.h"
#include "ops/tensor/quantized.h"
#include "ops/tensor/view.h"

namespace tflpipe::tensor_ops {
namespace {

/// Within a run, each operand either advances or stays.
template <class Function>
void zip_floats(Inputs in, Array& result, Function function) {
  const View all = View::of(result);
  const View view_a = View::of(in[0]).broadcast_to(all.sizes);
  const View view_b = View::of(in[1]).broadcast_to(all.sizes);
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

}  // namespace

void define_arithmetic(const DefineOp& define) {
  for (const OpCode code : {OpCode::Add, OpCode::Atan2, OpCode::BitwiseXor, OpCode::Div, OpCode::FloorDiv,
                            OpCode::FloorMod, OpCode::Maximum, OpCode::Minimum, OpCode::Mul, OpCode::Pow, OpCode::Prelu,
                            OpCode::RightShift, OpCode::SquaredDifference, OpCode::Sub}) {
    define(code, prepared({2}, broadcast_shape, prepare_arithmetic));
  }
  define(OpCode::AddN, computed({all_inputs}, add_n_shape, add_n));
}

}  // namespace tflpipe::tensor_ops
