// Functions of one value: activations and the usual mathematics.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

#include "ops/fixed_point.h"
#include "ops/tensor/families.h"
#include "ops/tensor/folds.h"
#include "ops/tensor/quantized.h"

namespace tflpipe::tensor_ops {
namespace {

constexpr float root_half = std::numbers::sqrt2_v<float> / 2;
constexpr auto root_two_over_pi = static_cast<float>(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);

/// For a float or an Eigen array of them.
template <class T>
T gelu_argument(const T& x) {
  return root_two_over_pi * (x + (0.044715F * x * x * x));
}

/// A function on single floats, and a kernel that applies it to a tensor.
struct RealForm {
  std::function<float(float)> function;
  Kernel kernel;
};

template <class Function>
RealForm each(Function function) {
  return {function, [function](Inputs in, Outputs out) {
            std::ranges::transform(in[0].view<float>(), out[0].mutable_view<float>().begin(), function);
          }};
}

/// Every element goes through Eigen's vector code, so that its result does not depend on where it lies.
using Block = Eigen::Array<float, 256, 1>;

RealForm in_blocks(float (*function)(float), Block (*on_block)(const Block&)) {
  return {function, [on_block](Inputs in, Outputs out) {
            const std::span<const float> x = in[0].view<float>();
            float* y = out[0].mutable_view<float>().data();
            Block block = Block::Zero();
            for (std::size_t first = 0; first < x.size(); first += block.size()) {
              const std::size_t count = std::min<std::size_t>(block.size(), x.size() - first);
              std::copy_n(&x[first], count, block.data());
              std::copy_n(on_block(block).data(), count, y + first);
            }
          }};
}

RealForm gelu(bool approximate) {
  if (approximate) {
    return in_blocks([](float x) { return 0.5F * x * (1 + std::tanh(gelu_argument(x))); },
                     [](const Block& x) -> Block { return 0.5F * x * (1 + gelu_argument(x).tanh()); });
  }
  return in_blocks([](float x) { return 0.5F * x * std::erfc(x * -root_half); },
                   [](const Block& x) -> Block { return 0.5F * x * (1 + (x * root_half).erf()); });
}

RealForm real_form(Op op) {
  switch (op.code()) {
    case OpCode::Relu: return each(Clamp<float>{0, INFINITY});
    case OpCode::Relu6: return each(Clamp<float>{0, 6});
    case OpCode::Relu0To1: return each(Clamp<float>{0, 1});
    case OpCode::ReluN1To1: return each(Clamp<float>{-1, 1});
    case OpCode::LeakyRelu: return each([alpha = op.get(attr::alpha)](float x) { return x * (x > 0 ? 1 : alpha); });
    case OpCode::HardSwish: return each([](float x) { return x * Clamp<float>{0, 6}(x + 3) / 6; });
    case OpCode::Abs: return each([](float x) { return std::abs(x); });
    case OpCode::Neg: return each(std::negate<float>());
    case OpCode::Square: return each([](float x) { return x * x; });
    case OpCode::Logistic:
      return in_blocks([](float x) { return 1 / (1 + std::exp(-x)); },
                       [](const Block& x) -> Block { return (1 + (-x).exp()).inverse(); });
    case OpCode::Tanh:
      return in_blocks([](float x) { return std::tanh(x); }, [](const Block& x) -> Block { return x.tanh(); });
    case OpCode::Gelu: return gelu(op.get(attr::approximate));
    // The rest cost a call anyway. The plus makes each a plain pointer, so that they share one loop.
    case OpCode::Elu: return each(+[](float x) { return x < 0 ? std::expm1(x) : x; });
    case OpCode::Exp: return each(+[](float x) { return std::exp(x); });
    case OpCode::Log: return each(+[](float x) { return std::log(x); });
    case OpCode::Sqrt: return each(+[](float x) { return std::sqrt(x); });
    case OpCode::Rsqrt: return each(+[](float x) { return 1 / std::sqrt(x); });
    case OpCode::Sin: return each(+[](float x) { return std::sin(x); });
    case OpCode::Cos: return each(+[](float x) { return std::cos(x); });
    case OpCode::Floor: return each(+[](float x) { return std::floor(x); });
    case OpCode::Ceil: return each(+[](float x) { return std::ceil(x); });
    case OpCode::Round: return each(+[](float x) { return std::nearbyint(x); });
    case OpCode::Sign: return each(+[](float x) { return x > 0 ? 1.0F : x < 0 ? -1.0F : 0.0F; });
    default: no_kernel_for_types(op);
  }
}

Kernel prepare_integers(Op op) {
  using Int = std::int64_t;
  Int (*function)(Int) = nullptr;
  switch (op.code()) {
    case OpCode::Abs: function = [](Int x) { return x < 0 ? wrapping<Int>(0, x, std::minus()) : x; }; break;
    case OpCode::Neg: function = [](Int x) { return wrapping<Int>(0, x, std::minus()); }; break;
    case OpCode::Sign: function = [](Int x) { return std::clamp<Int>(x, -1, 1); }; break;
    default: no_kernel_for_types(op);
  }
  return [function](Inputs in, Outputs out) {
    Ints values = in[0].to_ints();
    std::ranges::transform(values, values.begin(), function);
    out[0] = Array::from_ints(out[0].dtype(), out[0].shape(), values);
  };
}

Kernel prepare_function(Op op) {
  if (common_dtype(op) == DType::Float32) return real_form(op).kernel;
  if (is_plain_integer(op.input(0).type())) return prepare_integers(op);
  return prepare_quantized_function(op, real_form(op).function);
}

void bucketize(Op op, Inputs in, Outputs out) {
  const std::vector<float> boundaries = op.get(Attr<std::vector<float>>{"boundaries"});
  if (!std::ranges::is_sorted(boundaries)) reject("its boundaries are not in order");
  if (in[0].dtype() != DType::Float32 && !is_plain_integer(op.input(0).type())) no_kernel_for_types(op);
  std::ranges::transform(in[0].to_floats(), out[0].mutable_view<std::int32_t>().begin(), [&](float x) {
    return static_cast<std::int32_t>(std::ranges::upper_bound(boundaries, x) - boundaries.begin());
  });
}

}  // namespace

void define_functions(const DefineOp& define) {
  for (const OpCode code :
       {OpCode::Abs,  OpCode::Ceil,      OpCode::Cos,       OpCode::Elu,       OpCode::Exp,      OpCode::Floor,
        OpCode::Gelu, OpCode::HardSwish, OpCode::LeakyRelu, OpCode::Log,       OpCode::Logistic, OpCode::Neg,
        OpCode::Relu, OpCode::Relu0To1,  OpCode::Relu6,     OpCode::ReluN1To1, OpCode::Round,    OpCode::Rsqrt,
        OpCode::Sign, OpCode::Sin,       OpCode::Sqrt,      OpCode::Square,    OpCode::Tanh}) {
    define(code, prepared({1}, same_shape, prepare_function));
  }
  define(OpCode::Bucketize, computed({1}, same_shape, bucketize));
}

}  // namespace tflpipe::tensor_ops
