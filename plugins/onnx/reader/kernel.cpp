#include "reader/kernel.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace tflpipe::onnx::reader {

void require(bool holds, const char* rule) {
  if (!holds) throw ModelError(rule);
}

const Array& Operands::operator[](std::size_t index) const {
  require(has(index), "an input is missing");
  return inputs[index];
}

Integers Operands::sizes(std::size_t index) const {
  require((*this)[index].dtype() == DType::Int64, "sizes, axes and indices must be int64");
  return inputs[index].to_ints();
}

std::int64_t Operands::integer(const char* name, std::int64_t usual) const {
  return attributes[name].is_null() ? usual : attributes[name].as_int();
}

double Operands::real(const char* name, double usual) const {
  require(attributes[name].kind() != Value::Kind::Int, "an attribute must be a float");
  return attributes[name].is_null() ? usual : attributes[name].as_real();
}

std::string Operands::text(const char* name, const char* usual) const {
  return attributes[name].is_null() ? usual : attributes[name].as_string();
}

Integers Operands::integers(const char* name, Integers usual) const {
  if (attributes[name].is_null()) return usual;
  Integers values;
  for (const Value& item : attributes[name].as_list()) values.push_back(item.as_int());
  return values;
}

DType dtype_numbered(std::int64_t number) {
  using enum DType;
  constexpr std::array from_one{Float32, UInt8,   Int8,    UInt16, Int16,  Int32,     Int64,      String,
                                Bool,    Float16, Float64, UInt32, UInt64, Complex64, Complex128, BFloat16};
  require(number >= 1 && number <= std::ssize(from_one), "there is no such element type");
  return from_one.at(number - 1);
}

Reals reals_of(const Array& x) {
  const auto widened = [](const auto& values) { return Reals(values.begin(), values.end()); };
  if (x.dtype() == DType::Float32) return widened(x.view<float>());
  if (x.dtype() == DType::Float64) return widened(x.view<double>());
  return is_float(x.dtype()) ? widened(x.to_floats()) : widened(x.to_ints());
}

Array packed(DType dtype, const Shape& shape, const Reals& values) {
  if (dtype == DType::Float64) return {dtype, shape, Bytes::copy_of(std::as_bytes(std::span(values)))};
  if (is_float(dtype)) return Array::from_floats(dtype, shape, std::vector<float>(values.begin(), values.end()));
  Integers whole(values.size());
  std::ranges::transform(values, whole.begin(), [&](double value) -> std::int64_t {
    if (dtype == DType::Bool) return value != 0 ? 1 : 0;
    return std::abs(value) < 0x1p63 ? static_cast<std::int64_t>(value) : INT64_MIN;
  });
  return packed(dtype, shape, whole);
}

Integers sequence(std::int64_t count, std::int64_t first, std::int64_t step) {
  Integers values;
  for (std::int64_t index = 0; index < count; ++index) values.push_back(first + (index * step));
  return values;
}

Array expanded(Array x, const Shape& shape) {
  require(broadcast(x.shape(), shape) == shape, "the shapes do not broadcast");
  x = x.reshaped(x.shape().padded_to(shape.rank()));
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (x.shape()[axis] != shape[axis]) x = x.gathered(axis, Integers(shape[axis]));
  }
  return x;
}

Array cropped(const Array& x, int axis, std::int64_t first, std::int64_t count, const Array& fill) {
  const std::int64_t size = x.shape()[axis];
  if (first == 0 && count == size) return x;
  Integers indices = sequence(count, first);
  std::ranges::replace_if(indices, [&](std::int64_t index) { return index < 0 || index >= size; }, size);
  const std::array parts{x, expanded(fill, x.shape().with(axis, 1))};
  return Array::concatenated(parts, axis).gathered(axis, indices);
}

}  // namespace tflpipe::onnx::reader
