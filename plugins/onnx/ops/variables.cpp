// Resource variables. LiteRT copies their bytes, whatever the scales say.

#include <fmt/core.h>

#include "ops/families.h"

namespace tflpipe::onnx {
namespace {

/// `tensor` is read from the variable or assigned to it.
void require_same_size(const Variable& variable, Tensor tensor) {
  const Shape& shape = tensor.shape();
  if (tensor.dtype() == variable.dtype &&
      (!shape.is_static() || shape.element_count() == variable.shape.element_count())) {
    return;
  }
  unsupported(fmt::format("{} must stay {}, but {} is {}", variable.description,
                          to_string(TensorType{variable.dtype, variable.shape}), describe(tensor),
                          to_string(tensor.type())));
}

void read(Converter& c, Op op) {
  const Variable& variable = c.state()[op.input(0)];
  if (!variable.value) unsupported(fmt::format("no CALL_ONCE gives {} a first value", variable.description));
  const Tensor result = op.output();
  require_same_size(variable, result);
  const bool fits = result.shape() == variable.shape;
  c.define_stored(result, fits ? variable.value : c.net.reshape(variable.value, result.shape().sizes()));
}

void assign(Converter& c, Op op) {
  Variable& variable = c.state()[op.input(0)];
  if (!variable.shape.has_rank()) return;
  const Tensor value = op.input(1);
  require_same_size(variable, value);
  const bool fits = value.shape() == variable.shape;
  variable.value = fits ? c.stored(value) : c.net.reshape(c.stored(value), variable.shape.sizes());
}

}  // namespace

bool convert_variable(Converter& c, Op op) {
  switch (op.code()) {
    case OpCode::CallOnce: break;
    case OpCode::VarHandle: c.define_stored(op.output(), c.net.integer(0, DType::Int32)); break;
    case OpCode::ReadVariable: read(c, op); break;
    case OpCode::AssignVariable: assign(c, op); break;
    default: return false;
  }
  return true;
}

}  // namespace tflpipe::onnx
