// Operators that give or take truth values.

#include <algorithm>
#include <compare>
#include <cstring>

#include "ops/conditions.h"
#include "ops/operand_error.h"
#include "ops/resolved/comparisons.h"
#include "ops/tensor/steps.h"
#include "ops/tensor/view.h"

namespace tflpipe {
namespace tensor_ops {
namespace {

bool holds(OpCode code, std::partial_ordering order) {
  switch (code) {
    case OpCode::Equal: return std::is_eq(order);
    case OpCode::NotEqual: return std::is_neq(order);
    case OpCode::Less: return std::is_lt(order);
    case OpCode::LessEqual: return std::is_lteq(order);
    case OpCode::Greater: return std::is_gt(order);
    default: return std::is_gteq(order);
  }
}

Array coarse_reals(const Array& operand, const ResolvedComparand& by) {
  Array reals = Array::uninitialized(DType::Int32, operand.shape());
  load_steps(operand, 0, by.zero_point, reals.mutable_view<std::int32_t>());
  rescale(reals.mutable_view<std::int32_t>(), by.multiplier, ResolvedComparand::headroom);
  return reals;
}

/// Numbers that are in the order of the strings of both operands.
std::array<Array, 2> string_ranks(Inputs in) {
  std::vector<std::string> all = in[0].to_strings();
  std::ranges::copy(in[1].to_strings(), std::back_inserter(all));
  std::ranges::sort(all);
  const auto ranks = [&](const Array& operand) {
    Ints numbers;
    for (const std::string& text : operand.to_strings())
      numbers.push_back(std::ranges::lower_bound(all, text) - all.begin());
    return Array::from_ints(DType::Int64, operand.shape(), numbers);
  };
  return {ranks(in[0]), ranks(in[1])};
}

/// The operands as floats or integers that compare as they do.
std::array<Array, 2> comparable(Op op, Inputs in) {
  const auto by = resolve_comparison(op);
  if (by) return {coarse_reals(in[0], (*by)[0]), coarse_reals(in[1], (*by)[1])};
  return in[0].dtype() == DType::String ? string_ranks(in) : std::array{in[0], in[1]};
}

void compare(Op op, Inputs in, Outputs out) {
  const auto [first, second] = comparable(op, in);
  const Array a = broadcast_to(first, out[0].shape());
  const Array b = broadcast_to(second, out[0].shape());
  const auto test = [code = op.code()](auto x, auto y) { return holds(code, x <=> y); };
  bool* result = out[0].mutable_view<bool>().data();
  if (a.dtype() == DType::Float32) std::ranges::transform(a.view<float>(), b.view<float>(), result, test);
  else std::ranges::transform(a.to_ints(), b.to_ints(), result, test);
}

/// Any byte but 0 is true.
Ints truths(Op op, const Array& operand, const Shape& shape) {
  if (operand.dtype() != DType::Bool) no_kernel_for_types(op);
  return broadcast_to(operand, shape).to_ints();
}

void connect(Op op, Inputs in, Outputs out) {
  std::ranges::transform(truths(op, in[0], out[0].shape()), truths(op, in[1], out[0].shape()),
                         out[0].mutable_view<bool>().begin(),
                         [both = op.is(OpCode::LogicalAnd)](bool a, bool b) { return both ? a && b : a || b; });
}

void negate(Op op, Inputs in, Outputs out) {
  std::ranges::transform(truths(op, in[0], out[0].shape()), out[0].mutable_view<bool>().begin(), std::logical_not());
}

/// SELECT takes a condition of fewer axes to stand for the leading ones; SELECT_V2 broadcasts as usual.
Shape condition_shape(Op op, Shape condition, int rank) {
  while (op.is(OpCode::Select) && condition.rank() < rank) condition = condition + Shape{1};
  return condition;
}

Shape select_shape(const ShapeQuery& query) {
  const Shape values = broadcast_together(query.shapes[1], query.shapes[2]);
  return broadcast_together(values, condition_shape(query.op, query.shapes[0], values.rank()));
}

void select(Op op, Inputs in, Outputs out) {
  const Shape shape = out[0].shape();
  const Ints conditions = truths(op, in[0].reshaped(condition_shape(op, in[0].shape(), shape.rank())), shape);
  const Array chosen = broadcast_to(in[1], shape);
  const Array otherwise = broadcast_to(in[2], shape);
  const std::size_t size = bit_width(chosen.dtype()) / 8;
  std::byte* result = out[0].mutable_bytes().data();
  for (std::size_t i = 0; i < conditions.size(); ++i) {
    std::memcpy(result + (i * size), (conditions[i] != 0 ? chosen : otherwise).bytes().data() + (i * size), size);
  }
}

bool takes_five_axes(Op op) {
  return std::ranges::any_of(op.inputs(), [](Tensor input) { return input && input.shape().rank() == 5; });
}

}  // namespace

void define_comparisons(const DefineOp& define) {
  const Implementation comparison = computed({2}, broadcast_shape, compare);
  define(OpCode::Equal, comparison, Broadcasts, Commutative, Quantized{Free, i8 | u8}, Version{1, "1.14.0"},
         Version{2, "1.14.0", takes(i8)}, Version{3, "2.3.0", takes(strings)}, Version{5, "2.21.0", takes(i16)},
         Version{4, "2.13.0", takes_plain_int16()});
  define(OpCode::NotEqual, comparison, Broadcasts, Commutative, Quantized{Free, i8 | u8}, Version{1, "1.14.0"},
         Version{2, "1.14.0", takes(i8)}, Version{3, "2.3.0", takes(strings)}, Version{4, "2.21.0", takes(i16)});
  for (const OpCode code : {OpCode::Less, OpCode::GreaterEqual}) {
    define(code, comparison, Broadcasts, Quantized{Free, i8 | u8}, Version{1, "1.14.0"},
           Version{2, "1.14.0", takes(i8)}, Version{3, "2.13.0", takes(i16)});
  }
  for (const OpCode code : {OpCode::LessEqual, OpCode::Greater}) {
    define(code, comparison, Broadcasts, Quantized{Free, i8 | u8}, Version{1, "1.14.0"},
           Version{2, "1.14.0", takes(i8)});
  }
  define(OpCode::LogicalAnd, computed({2}, broadcast_shape, connect), Broadcasts, Commutative, NoOp::WithOnes,
         Version{1, "1.11.0"});
  define(OpCode::LogicalOr, computed({2}, broadcast_shape, connect), Broadcasts, Commutative, NoOp::WithZeros,
         Version{1, "1.11.0"});
  define(OpCode::LogicalNot, computed({1}, same_shape, negate), Elementwise, Version{1, "1.11.0"});
  define(OpCode::Select, moving({3}, select_shape, select), Elementwise, MovesData, Data{{1, 2}},
         Quantized{Shared, i8 | u8 | i16}, Version{1, "1.14.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "2.12.0", {takes_five_axes}}, Version{4, "2.12.0", takes(u32)});
  define(OpCode::SelectV2, moving({3}, select_shape, select), Broadcasts, MovesData, Data{{1, 2}},
         Quantized{Shared, i8 | u8 | i16}, Version{1, "2.2.0"}, Version{2, "2.12.0", takes(u32)});
}

}  // namespace tensor_ops

std::optional<std::array<ResolvedComparand, 2>> resolve_comparison(Op op) {
  using namespace tensor_ops;
  const TensorType& a = op.input(0).type();
  const TensorType& b = op.input(1).type();
  if (a.dtype != b.dtype)
    throw OperandError(fmt::format("it compares {} with {}", to_string(a.dtype), to_string(b.dtype)));
  if (bit_width(a.dtype) == 8 && is_quantized_activation(a) && is_quantized_activation(b)) {
    const auto comparand = [](Tensor x) { return ResolvedComparand{zero_point_of(x), Multiplier::of(scale_of(x))}; };
    return std::array{comparand(op.input(0)), comparand(op.input(1))};
  }
  const bool is_plain =
      a.dtype == DType::Float32 || a.dtype == DType::Bool || a.dtype == DType::String || is_plain_integer(a);
  if (!is_plain && (a.dtype != DType::Int16 || !a.same_encoding(b))) no_kernel_for_types(op);
  return std::nullopt;
}

}  // namespace tflpipe
