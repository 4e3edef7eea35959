#include <algorithm>
#include <string_view>

#include "ops/families.h"

namespace tflpipe::onnx {
namespace {

void reduce(Converter& c, Op op, std::string_view type) {
  Network& net = c.net;
  const Tensor input = op.input(0);
  const Layout layout = c.layout_of(input);
  Ints axes = required_ints(op.input(1), "axes");
  if (input.shape().rank() == 0) axes.clear();
  for (std::int64_t& axis : axes) axis = input.shape().normalize(axis);
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());

  Wire x = c.real(input, layout);
  // To ONNX, no axes would mean all of them.
  if (axes.empty()) return c.define(op.output(), x, layout);

  const bool logical = input.dtype() == DType::Bool;
  const bool keep = op.get(attr::keep_dims);
  std::vector inputs{logical ? net.cast(x, DType::Int32) : x};
  Value::Map attributes{{"keepdims", keep ? 1 : 0}};
  if (type == "ReduceSum") inputs.push_back(net.ints(positions_of(axes, layout)));
  else attributes.emplace_back("axes", positions_of(axes, layout));
  x = net.add(std::string(type), inputs, attributes);
  c.define(op.output(), logical ? net.cast(x, DType::Bool) : x, keep ? layout : without_axes(layout, axes));
}

void index_of_extreme(Converter& c, Op op, const char* type) {
  const Tensor input = op.input(0);
  const Layout layout = c.layout_of(input);
  const int axis = input.shape().normalize(required_ints(op.input(1), "axis").at(0));
  const Wire x = input.dtype() == DType::Bool ? c.net.cast(c.real(input, layout), DType::Int32) : c.real(input, layout);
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
  const int position = position_of(required_ints(op.input(1), "axis").at(0), layout);
  const std::vector inputs{c.real(op.input(0), layout), c.net.scalar(position, DType::Int64)};
  const Value::Map attributes{{"exclusive", op.get(attr::exclusive) ? 1 : 0},
                              {"reverse", op.get(attr::reverse) ? 1 : 0}};
  c.define(op.output(), c.net.add("CumSum", inputs, attributes), layout);
}

}  // namespace

bool convert_reduction(Converter& c, Op op) {
  switch (op.code()) {
    case OpCode::Mean: reduce(c, op, "ReduceMean"); break;
    case OpCode::Sum: reduce(c, op, "ReduceSum"); break;
    case OpCode::ReduceProd: reduce(c, op, "ReduceProd"); break;
    case OpCode::ReduceMax:
    case OpCode::ReduceAny: reduce(c, op, "ReduceMax"); break;
    case OpCode::ReduceMin:
    case OpCode::ReduceAll: reduce(c, op, "ReduceMin"); break;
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
