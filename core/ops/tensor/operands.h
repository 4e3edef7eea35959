#pragma once

// How a tensor operator is declared, and the checks on operands that its shape rule and kernel share with others.

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ops/definition.h"
#include "ops/shapes.h"
#include "tflpipe/error.h"

namespace tflpipe::tensor_ops {

using Ints = std::vector<std::int64_t>;
using Inputs = std::span<const Array>;
using Outputs = std::span<Array>;
using Shapes = std::optional<std::vector<Shape>>;

/// What a shape rule and a kernel may take for granted.
struct Operands {
  /// So many inputs are present. `all_inputs` means one or more, with none absent.
  int count = 1;
  /// The inputs whose values the shapes depend on. The rule is only asked when they are known.
  std::vector<int> sizing{};
};
inline constexpr int all_inputs = -1;

/// A shape rule, for one result or for several.
struct Rule {
  Rule(Shape (*one)(const ShapeQuery&));
  Rule(Shapes (*several)(const ShapeQuery&)) : shapes(several) {}
  ShapeRule shapes;
};

/// A kernel with nothing to prepare.
using Compute = void (*)(Op op, Inputs in, Outputs out);

/// How elements are moved: by a kernel, by the copies that a rule gives, or by a kernel that improves on those.
struct Movement {
  constexpr Movement(Compute kernel, CopyRule copies = nullptr) : kernel(kernel), copies(copies) {}
  constexpr Movement(CopyRule copies) : copies(copies) {}
  void operator()(Op op, Inputs in, Outputs out) const;

  Compute kernel = nullptr;
  CopyRule copies;
};

Implementation prepared(const Operands& operands, const Rule& rule, std::function<Kernel(Op)> prepare);
Implementation computed(const Operands& operands, const Rule& rule, Compute compute);
/// For a kernel that only copies elements of its data inputs, and so needs to know no more than their size.
/// Strings reach it as numbers, with 0 for the empty one, and elements under a byte as whole bytes.
Implementation moving(const Operands& operands, const Rule& rule, Movement move);
Implementation shapes_only(const Operands& operands, const Rule& rule);

/// The operands do not fit the operator.
template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) {
  throw ModelError(fmt::vformat(format, fmt::make_format_args(args...)));
}
/// Throws NoKernelError that lists the operator's types. This is for what a runtime may run; what none does is
/// rejected.
[[noreturn]] void no_kernel_for_types(Op op);
/// The one type of all data inputs and the first output. Rejects an operator that has several.
DType common_dtype(Op op);
/// Signed or unsigned, in a form that int64 arithmetic can stand in for, and with no scale.
bool is_plain_integer(const TensorType& type);
/// Int8, uint8 or int16 with one positive scale, and a zero point in range.
bool is_quantized_activation(const TensorType& type);

/// The elements of an integer operand, such as indices or sizes.
Ints integers(const Array& operand);
Ints integers(const Array& operand, std::int64_t count, std::string_view what);
std::int64_t integer(const Array& operand, std::string_view what);
/// `index`, which must be from 0 to `size - 1`.
std::int64_t checked_index(std::int64_t index, std::int64_t size);

/// The axes from `first` up to, but not including, `last`.
Shape axes_between(const Shape& shape, int first, int last);
Shape operator+(const Shape& front, const Shape& back);
/// The shape of two operands that must be alike. A dimension is dynamic only if it is in both.
Shape unified(const Shape& a, const Shape& b);
Shape broadcast_together(const Shape& a, const Shape& b);

/// Rules that several families use: that of input 0, all inputs broadcast, and the sizes that input `Index` lists.
Shape same_shape(const ShapeQuery& query);
Shape broadcast_shape(const ShapeQuery& query);
template <int Index>
Shape listed_shape(const ShapeQuery& query) {
  return Shape::of(integers(query.values[Index]));
}

}  // namespace tflpipe::tensor_ops
