#include "ops/tensor/view.h"

namespace tflpipe::tensor_ops {

void copy(const Array& source, const StridedView& from, Array& target, const StridedView& to) {
  if (from.sizes != to.sizes || source.dtype() != target.dtype()) reject("its operands do not fit one another");
  if (from.is_empty()) return;
  if (!from.is_inside(std::ssize(source)) || !to.is_inside(std::ssize(target))) reject("it reaches outside a tensor");
  const int bits = bit_width(source.dtype());
  if (bits < 8) throw NoKernelError(fmt::format("there is no kernel for {}", to_string(source.dtype())));
  copy_strided(source.bytes().data(), from, target.mutable_bytes().data(), to, bits / 8);
}

void copy(const Array& source, const StridedView& from, Array& target) {
  copy(source, from, target, StridedView::of(from.sizes));
}

void fill(Array& target, const Array& scalar) {
  if (scalar.size() != 1) reject("the value to fill with has {} elements", scalar.size());
  copy(scalar, {{std::ssize(target)}, {0}}, target);
}

Array broadcast_to(const Array& array, const Shape& shape) {
  if (std::ssize(array) == shape.element_count()) return array.reshaped(shape);
  Array result = Array::uninitialized(array.dtype(), shape);
  copy(array, view_of(array).broadcast_to(shape.sizes()), result);
  return result;
}

void run_copies(const Copies& copies, Op op, Inputs in, Outputs out) {
  for (const Copy& part : copies) {
    Array& target = out[part.output];
    if (part.input == Copy::real_zero) {
      const TensorType& type = op.output().type();
      const Array zero = type.is_quantized()
                             ? Array::from_ints(target.dtype(), {}, Ints{type.quantization.zero_point()})
                             : Array::zeros(target.dtype(), {});
      copy(zero, part.from, target, part.to);
    } else {
      copy(part.input == Copy::own_output ? target : in[part.input], part.from, target, part.to);
    }
  }
}

}  // namespace tflpipe::tensor_ops
