#include <algorithm>
#include <limits>

#include "ops/axis_map.h"
#include "ops/families.h"
#include "term.h"

namespace tflpipe::onnx {
namespace {

/// Some axes of a value.
struct Reduction {
  Ints positions;
  bool keep = false;
  /// Whether they may hold no element.
  bool may_be_empty = false;

  Term apply(const char* type, Term x) const {
    return x.apply(type, {{"keepdims", keep ? 1 : 0}, {"axes", positions}});
  }
  Term sum(Term x) const { return x.with("ReduceSum", x.net().ints(positions), {{"keepdims", keep ? 1 : 0}}); }
  Term count(Term x) const { return x.apply("Shape")[x.net().ints(positions)].apply("ReduceProd", {{"keepdims", 0}}); }
  /// `result`, or `value` if the axes of `x` hold no element.
  Term unless_empty(Term x, Term result, float value) const {
    return may_be_empty ? (count(x) > 0).choose(result, x.net().scalar(value)) : result;
  }
};

// Of no integers, LiteRT gives the other end of their range, and ONNX Runtime 0. Its kernels also misorder large int64
// values, which its ArgMax and ArgMin do not.
Wire integer_extreme(Term x, int rank, const Reduction& reduction, bool largest) {
  Network& net = x.net();
  const DType dtype = net.dtype_of(x);
  if (reduction.may_be_empty) {
    Ints pads(2 * rank);
    for (const std::int64_t position : reduction.positions) pads[position] = 1;
    const Term loser = x.like(largest ? range_of(dtype).min : range_of(dtype).max);
    x = {net, net.add("Pad", {x, net.ints(pads), loser})};
  }
  if (dtype != DType::Int64) return reduction.apply(largest ? "ReduceMax" : "ReduceMin", x);
  for (const std::int64_t position : reduction.positions) {
    const Value::Map along{{"axis", position}};
    x = x.with("GatherElements", x.apply(largest ? "ArgMax" : "ArgMin", along), along);
  }
  return reduction.keep ? Wire(x) : net.squeeze(x, reduction.positions);
}

// Of no floats, LiteRT gives a finite one.
Wire extreme(Term x, int rank, const Reduction& reduction, bool largest) {
  if (!is_float(x.net().dtype_of(x))) return integer_extreme(x, rank, reduction, largest);
  constexpr float huge = std::numeric_limits<float>::max();
  return reduction.unless_empty(x, reduction.apply(largest ? "ReduceMax" : "ReduceMin", x), largest ? -huge : huge);
}

// Integers are summed in 64 bits.
Wire integer_mean(Term x, const Reduction& reduction) {
  const Term total = reduction.sum(x.as(DType::Int64));
  return (total / reduction.count(x).with("Max", 1)).as(x.net().dtype_of(x));
}

Wire reduced(Op op, Term x, const Reduction& reduction) {
  // Of no elements, a quantised kernel stores 0 whatever the zero point.
  const TensorType& type = op.output().type();
  const float stored_zero = static_cast<float>(-type.quantization.zero_point()) * type.quantization.scale();
  const auto as_quantized = [&](Term result) {
    return type.is_quantized() ? reduction.unless_empty(x, result, stored_zero) : result;
  };
  switch (op.code()) {
    case OpCode::Mean:
      if (!is_float(x.net().dtype_of(x))) return integer_mean(x, reduction);
      return reduction.unless_empty(x, reduction.apply("ReduceMean", x),
                                    type.is_quantized() ? stored_zero : std::numeric_limits<float>::quiet_NaN());
    case OpCode::Sum: return as_quantized(reduction.sum(x));
    case OpCode::ReduceProd: return as_quantized(reduction.apply("ReduceProd", x));
    case OpCode::ReduceAny: return reduction.sum(x.as(DType::Int32)) > 0;
    case OpCode::ReduceAll: return reduction.sum((!x).as(DType::Int32)).equals(0);
    default: return extreme(x, op.input(0).shape().rank(), reduction, op.is(OpCode::ReduceMax));
  }
}

void reduce(Converter& c, Op op) {
  const Tensor input = op.input(0);
  const Layout layout = c.layout_of(input);
  const bool has_axes = !required_ints(op.input(1)).empty() && input.shape().rank() > 0;

  const Term x(c.net, c.real(input, layout));
  // To ONNX, no axes would mean all of them.
  if (!has_axes) return c.define(op.output(), x, layout);
  const Ints axes = named_axes(op).value();

  const auto may_be_empty = [&](std::int64_t axis) {
    const Dim size = input.shape().dim(static_cast<int>(axis));
    return size.dynamic || size.size == 0;
  };
  const Reduction reduction{positions_of(axes, layout), op.get(attr::keep_dims),
                            std::ranges::any_of(axes, may_be_empty)};
  c.define(op.output(), reduced(op, x, reduction), reduction.keep ? layout : without_axes(layout, axes));
}

void index_of_extreme(Converter& c, Op op, const char* type) {
  const Tensor input = op.input(0);
  const Layout layout = c.layout_of(input);
  const int axis = input.shape().normalize(required_ints(op.input(1)).at(0));
  const Wire x = c.real(input, layout);
  const Wire index = c.net.add(type, {x}, {{"axis", position_of(axis, layout)}, {"keepdims", 0}});
  c.define_stored(op.output(), c.net.cast(index, op.output().dtype()), without_axes(layout, {axis}));
}

void top_k(Converter& c, Op op) {
  const Layout layout = c.layout_of(op.input(0));
  const std::vector inputs{c.real(op.input(0), layout), c.net.reshape(c.indices(op.input(1)), {1})};
  const std::vector<Wire> results = c.net.add(2, "TopK", inputs, {{"axis", position_of(-1, layout)}});
  c.define(op.output(0), results[0], layout);
  c.define_stored(op.output(1), c.net.cast(results[1], op.output(1).dtype()), layout);
}

void softmax(Converter& c, Op op, const char* type, float beta) {
  const Layout layout = c.layout_of(op.input(0));
  Wire x = c.real(op.input(0), layout);
  if (beta != 1) x = c.net.add("Mul", {x, c.net.scalar(beta)});
  c.define(op.output(), c.net.add(type, {x}, {{"axis", position_of(-1, layout)}}), layout);
}

void normalize(Converter& c, Op op) {
  constexpr float least_norm = 1e-6F;
  const Layout layout = c.layout_of(op.input(0));
  const Wire x = c.real(op.input(0), layout);
  const Wire norm = c.net.add("ReduceL2", {x}, {{"axes", positions_of({-1}, layout)}});
  c.define_activated(op, c.net.add("Div", {x, c.net.add("Max", {norm, c.net.scalar(least_norm)})}), layout);
}

void cumulative_sum(Converter& c, Op op) {
  const Layout layout = c.layout_of(op.input(0));
  const int position = position_of(required_ints(op.input(1)).at(0), layout);
  const std::vector inputs{c.real(op.input(0), layout), c.net.scalar(position, DType::Int64)};
  const Value::Map attributes{{"exclusive", op.get(attr::exclusive) ? 1 : 0},
                              {"reverse", op.get(attr::reverse) ? 1 : 0}};
  c.define(op.output(), c.net.add("CumSum", inputs, attributes), layout);
}

}  // namespace

bool convert_reduction(Converter& c, Op op) {
  if (has_trait(op.code(), Trait::Reduces)) {
    reduce(c, op);
    return true;
  }
  switch (op.code()) {
    case OpCode::ArgMax: index_of_extreme(c, op, "ArgMax"); break;
    case OpCode::ArgMin: index_of_extreme(c, op, "ArgMin"); break;
    case OpCode::TopKV2: top_k(c, op); break;
    case OpCode::Softmax: softmax(c, op, "Softmax", op.get(attr::beta)); break;
    case OpCode::LogSoftmax: softmax(c, op, "LogSoftmax", 1); break;
    case OpCode::L2Normalization: normalize(c, op); break;
    case OpCode::Cumsum: cumulative_sum(c, op); break;
    default: return false;
  }
  return true;
}

}  // namespace tflpipe::onnx
