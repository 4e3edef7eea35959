#include "places.h"

#include <fmt/core.h>

namespace tflpipe::c {
namespace {

std::string pointer_into_arena(DType dtype, std::int64_t offset) {
  return fmt::format("TP_AT({}, {})", c_type(dtype), offset);
}

}  // namespace

std::string Places::start(Tensor tensor) {
  const Tensor root = program_.root_of(tensor);
  if (root.is_constant()) return source().constant(root.value());
  return pointer_into_arena(tensor.dtype(), plan_.homes.at(root).offset);
}

std::string Places::rows(Tensor tensor) {
  if (program_.nodes()[node_].rows == 1) return start(tensor);
  const std::int64_t ring = slots(tensor);
  return fmt::format("({} + first{} * {})", start(tensor), ring == 0 ? "" : fmt::format(" % {}", ring),
                     row_elements(tensor) * (tensor.dtype() == DType::Complex64 ? 2 : 1));
}

std::string Places::elements(Tensor tensor) const {
  return fmt::format("{}{}", program_.nodes()[node_].rows == 1 ? "" : "count * ", row_elements(tensor));
}

std::int64_t Places::slots(Tensor tensor) const {
  const Tensor root = program_.root_of(tensor);
  return root.is_constant() ? 0 : plan_.homes.at(root).slots;
}

std::string Places::scratch() const { return fmt::format("(arena + {})", plan_.scratch[node_]); }

std::string Places::state(int number) const {
  return pointer_into_arena(program_.states()[number].dtype(), plan_.states[number]);
}

std::int64_t Places::row_elements(Tensor tensor) const {
  return tensor.shape().element_count() / program_.nodes()[node_].rows;
}

}  // namespace tflpipe::c
