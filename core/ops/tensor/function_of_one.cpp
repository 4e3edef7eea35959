#include "ops/tensor/function_of_one.h"

#include "ops/tensor/folds.h"
#include "ops/tensor/quantized.h"

namespace tflpipe::tensor_ops {
namespace {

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

}  // namespace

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

Implementation function_of_one(const RealForm& form) {
  return function_of_one([form](Op) { return form; });
}

Implementation function_of_one(const std::function<RealForm(Op)>& form_for_options) {
  Implementation implementation = prepared({1}, same_shape, [form_for_options](Op op) {
    if (common_dtype(op) == DType::Float32) return form_for_options(op).kernel;
    if (is_plain_integer(op.input(0).type())) return prepare_integers(op);
    return prepare_quantized_function(op);
  });
  implementation.real_function = [form_for_options](Op op) { return form_for_options(op).function; };
  return implementation;
}

}  // namespace tflpipe::tensor_ops
