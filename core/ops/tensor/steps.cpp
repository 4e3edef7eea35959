#include "ops/tensor/steps.h"

namespace tflpipe {
namespace tensor_ops {
namespace {

template <class Visit>
void with_step_type(DType dtype, Visit visit) {
  switch (dtype) {
    case DType::Int8: return visit(std::int8_t{});
    case DType::UInt8: return visit(std::uint8_t{});
    case DType::Int16: return visit(std::int16_t{});
    default: return visit(std::int32_t{});
  }
}

std::int32_t wrapping_sum(std::int32_t a, std::int64_t b) {
  return static_cast<std::int32_t>(static_cast<std::uint32_t>(a) + static_cast<std::uint32_t>(b));
}

}  // namespace

void load_steps(const Array& array, std::size_t first, std::int32_t zero_point, Steps steps) {
  with_step_type(array.dtype(), [&]<class T>(T) {
    std::ranges::transform(array.view<T>().subspan(first, steps.size()), steps.begin(),
                           [offset = -std::int64_t{zero_point}](T value) { return wrapping_sum(value, offset); });
  });
}

void store_steps(Steps steps, ResolvedOutput output, Array& array, std::size_t first) {
  with_step_type(array.dtype(), [&]<class T>(T) {
    std::ranges::transform(steps, array.mutable_view<T>().begin() + first, [output](std::int32_t step) {
      return static_cast<T>(output.clamp(wrapping_sum(step, output.zero_point)));
    });
  });
}

}  // namespace tensor_ops

ResolvedOutput resolve_output(Op op) {
  return {tensor_ops::zero_point_of(op.output()), quantized_clamp(op.get(attr::activation), op.output().type())};
}

}  // namespace tflpipe
