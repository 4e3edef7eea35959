#include "ops/tensor/operands.h"

#include <algorithm>
#include <cmath>

#include "ops/operand_error.h"
#include "ops/tensor/view.h"

namespace tflpipe::tensor_ops {
namespace {

void require_inputs(Op op, int count) {
  if (count == all_inputs) count = std::max(op.input_count(), 1);
  for (int index = 0; index < count; ++index) {
    if (!op.input(index)) throw OperandError(fmt::format("input {} is missing", index));
  }
}

/// Moves elements that have no size in bytes, through integers that stand for them.
void move_stand_ins(Op op, const ShapeRule& rule, Movement move, Inputs in, Outputs out) {
  const DType dtype = op.output().dtype();
  const DType stand_in = dtype == DType::String ? DType::Int32 : DType::Int8;
  std::vector<std::string> strings{""};
  std::vector<Array> inputs(in.begin(), in.end());
  for (const int index : data_inputs(op)) {
    Ints numbers;
    if (dtype == DType::String) {
      for (std::string& text : in[index].to_strings()) {
        numbers.push_back(std::ssize(strings));
        strings.push_back(std::move(text));
      }
    } else {
      numbers = in[index].to_ints();
    }
    inputs[index] = Array::from_ints(stand_in, in[index].shape(), numbers);
  }

  std::vector<Shape> shapes;
  for (const Array& input : in) shapes.push_back(input.shape());
  const std::vector<Shape> result_shapes = rule({op, shapes, in}).value();
  if (result_shapes.size() != out.size()) reject("it has {} outputs, but gives {}", out.size(), result_shapes.size());
  for (std::size_t index = 0; index < out.size(); ++index) out[index] = Array::zeros(stand_in, result_shapes[index]);
  move(op, inputs, out);

  for (Array& result : out) {
    const Ints numbers = result.to_ints();
    if (dtype == DType::String) {
      std::vector<std::string> texts;
      for (const std::int64_t number : numbers) texts.push_back(strings.at(number));
      result = Array::from_strings(result.shape(), texts);
    } else {
      result = Array::from_ints(dtype, result.shape(), numbers);
    }
  }
}

}  // namespace

Rule::Rule(Shape (*one)(const ShapeQuery&))
    : shapes([one](const ShapeQuery& query) { return Shapes(std::in_place, 1, one(query)); }) {}

void Movement::operator()(Op op, Inputs in, Outputs out) const {
  if (kernel != nullptr) kernel(op, in, out);
  else run_copies(copies(op, in, out), op, in, out);
}

Implementation shapes_only(const Operands& operands, const Rule& rule) {
  return {[operands, shapes = rule.shapes](const ShapeQuery& query) -> Shapes {
    require_inputs(query.op, operands.count);
    for (const int index : operands.sizing) {
      if (!query.values[index]) return std::nullopt;
    }
    return shapes(query);
  }};
}

Implementation prepared(const Operands& operands, const Rule& rule, std::function<Kernel(Op)> prepare) {
  return {shapes_only(operands, rule).shapes, [count = operands.count, prepare = std::move(prepare)](Op op) {
            require_inputs(op, count);
            if (!op.output()) throw OperandError("it has no output");
            return prepare(op);
          }};
}

Implementation computed(const Operands& operands, const Rule& rule, Compute compute) {
  return prepared(operands, rule, [compute](Op op) { return Kernel(std::bind_front(compute, op)); });
}

Implementation moving(const Operands& operands, const Rule& rule, Movement move) {
  Implementation implementation = prepared(operands, rule, [move, shapes = rule.shapes](Op op) -> Kernel {
    const DType dtype = common_dtype(op);
    const auto is_other = [dtype](Tensor output) { return !output || output.dtype() != dtype; };
    if (dtype == DType::Variant || dtype == DType::Resource || std::ranges::any_of(op.outputs(), is_other)) {
      no_kernel_for_types(op);
    }
    if (bit_width(dtype) >= 8) return std::bind_front(move, op);
    return std::bind_front(move_stand_ins, op, shapes, move);
  });
  implementation.copies = move.copies;
  return implementation;
}

void no_kernel_for_types(Op op) {
  std::string types;
  for (const Tensor input : op.inputs()) {
    if (input) types += fmt::format("{}{}", types.empty() ? "" : ", ", to_string(input.type()));
  }
  throw NoKernelError(fmt::format("there is no kernel from {} to {}", types, to_string(op.output().type())));
}

DType common_dtype(Op op) {
  const DType dtype = op.output().dtype();
  for (const int index : data_inputs(op)) {
    if (op.input(index).dtype() == dtype) continue;
    throw OperandError(fmt::format("input {} is {}, but the output is {}", index, to_string(op.input(index).dtype()),
                                   to_string(dtype)));
  }
  return dtype;
}

bool is_plain_integer(const TensorType& type) {
  // The runtimes ignore the scales of wider types.
  const bool has_scale = type.is_quantized() && bit_width(type.dtype) <= 16;
  return is_integer(type.dtype) && type.dtype != DType::UInt64 && !has_scale;
}

bool is_quantized_activation(const TensorType& type) {
  if (type.dtype != DType::Int8 && type.dtype != DType::UInt8 && type.dtype != DType::Int16) return false;
  const Quantization& quantization = type.quantization;
  const IntegerRange range = type.dtype == DType::Int16 ? IntegerRange{} : range_of(type.dtype);
  return quantization.scales.size() == 1 && quantization.scale() > 0 && std::isfinite(quantization.scale()) &&
         quantization.zero_point() >= range.min && quantization.zero_point() <= range.max;
}

Ints integers(const Array& operand) {
  if (!is_integer(operand.dtype())) reject("an operand is {} where integers are needed", to_string(operand.dtype()));
  Ints values = operand.to_ints();
  // No size or index comes near this, so that sums of a few cannot overflow.
  constexpr std::int64_t limit = std::int64_t{1} << 60;
  for (std::int64_t& value : values) value = std::clamp(value, -limit, limit);
  return values;
}

Ints integers(const Array& operand, std::int64_t count, std::string_view what) {
  if (std::ssize(operand) != count) reject("{} must have {} elements, not {}", what, count, operand.size());
  return integers(operand);
}

std::int64_t integer(const Array& operand, std::string_view what) { return integers(operand, 1, what)[0]; }

std::int64_t checked_index(std::int64_t index, std::int64_t size) {
  if (index < 0 || index >= size) reject("index {} is out of range for a size of {}", index, size);
  return index;
}

Shape axes_between(const Shape& shape, int first, int last) {
  if (first < 0 || first > last || last > shape.rank()) reject("shape {} has too few axes", to_string(shape));
  return Shape(std::vector<Dim>(shape.dims().begin() + first, shape.dims().begin() + last));
}

Shape operator+(const Shape& front, const Shape& back) {
  std::vector<Dim> dims = front.dims();
  dims.insert(dims.end(), back.dims().begin(), back.dims().end());
  return Shape(std::move(dims));
}

Shape unified(const Shape& a, const Shape& b) {
  if (!std::ranges::equal(a.dims(), b.dims(), {}, &Dim::size, &Dim::size)) {
    reject("shapes {} and {} do not match", to_string(a), to_string(b));
  }
  std::vector<Dim> dims = a.dims();
  for (int axis = 0; axis < a.rank(); ++axis) dims[axis].dynamic &= b.dim(axis).dynamic;
  return Shape(std::move(dims));
}

Shape broadcast_together(const Shape& a, const Shape& b) {
  std::optional<Shape> shape = broadcast(a, b);
  if (!shape) reject("shapes {} and {} do not broadcast", to_string(a), to_string(b));
  return *std::move(shape);
}

Shape same_shape(const ShapeQuery& query) { return query.shapes[0]; }

Shape broadcast_shape(const ShapeQuery& query) {
  Shape shape = query.shapes[0];
  for (const Shape& other : query.shapes.subspan(1)) shape = broadcast_together(shape, other);
  return shape;
}

}  // namespace tflpipe::tensor_ops
