#include <algorithm>
#include <numeric>

#include "ops/families.h"
#include "tflpipe/builder.h"

namespace tflpipe::onnx {
namespace {

/// For a result with several unknown sizes, which only the operator's own arguments can give.
Wire reshape_at_run_time(Converter& c, Op op) {
  const Wire x = c.real(op.input(0));
  if (op.is(OpCode::ExpandDims)) return c.net.unsqueeze(x, required_ints(op.input(1)));
  if (op.is(OpCode::Squeeze)) {
    const Ints axes = op.get(attr::squeeze_dims);
    return axes.empty() ? c.net.add("Squeeze", {x}) : c.net.squeeze(x, axes);
  }
  if (!op.input(1) || op.input(1).shape().rank() != 1) return c.net.reshape(x, op.get(attr::new_shape));
  return c.net.add("Reshape", {x, c.indices(op.input(1))}, {{"allowzero", 1}});
}

void reshape(Converter& c, Op op) {
  const Tensor x = op.input(0);
  const Shape& shape = op.output().shape();
  // A vector or scalar of unknown size may be one whose very rank is unknown.
  const bool trusted = reshape_sizes(shape) && (shape.is_static() || shape.rank() > 1);
  if (!trusted) return c.define(op.output(), reshape_at_run_time(c, op));

  const auto define = [&](const Layout& from, const Layout& to) {
    c.define(op.output(), c.net.reshape(c.real(x, from), *reshape_sizes(to.apply(shape))), to);
  };
  if (const auto kept = layout_after_reshape(x.shape(), c.layout_of(x), shape)) return define(c.layout_of(x), *kept);
  // It takes a transpose, which may as well be the one that the next convolution would need.
  const auto source = feeds_convolution(op.output()) ? layout_after_reshape(shape, nchw(), x.shape()) : std::nullopt;
  if (source) define(*source, nchw());
  else define(natural(x.shape()), natural(shape));
}

// The value stays as it is, and only its layout is new.
void transpose(Converter& c, Op op) {
  const auto permutation = constant_permutation(op);
  if (!permutation) unsupported("its permutation must be constant");
  const Layout layout = c.layout_of(op.input(0));
  c.define_stored(op.output(), c.stored(op.input(0), layout), permutation->inverse().then(layout));
}

/// One that changes only the scale.
void bitcast(Converter& c, Op op) {
  const Layout layout = c.layout_of(op.input(0));
  c.define_stored(op.output(), c.stored(op.input(0), layout), layout);
}

void concatenate(Converter& c, Op op) {
  const Layout layout = c.common_layout(op.inputs(), op.output().shape().rank());
  std::vector<Wire> parts;
  for (const Tensor part : op.inputs()) parts.push_back(c.real(part, layout));
  c.define_activated(op, c.net.add("Concat", parts, {{"axis", position_of(op.get(attr::axis), layout)}}), layout);
}

void pack(Converter& c, Op op) {
  const int axis = op.output().shape().normalize(op.get(attr::axis));
  std::vector<Wire> parts;
  for (const Tensor part : op.inputs()) parts.push_back(c.net.unsqueeze(c.real(part), {axis}));
  c.define(op.output(), c.net.add("Concat", parts, {{"axis", axis}}));
}

/// SPLIT_V's sizes, with the one that may be -1 worked out.
Wire split_sizes(Converter& c, Op op, Wire x, int position) {
  Network& net = c.net;
  Ints sizes = required_ints(op.input(1));
  const auto rest = std::ranges::find(sizes, -1);
  if (rest == sizes.end()) return net.ints(sizes);
  const Dim length = c.layout_of(op.input(0)).apply(op.input(0).shape()).dim(position);
  *rest = -1 - std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0});
  if (!length.dynamic) {
    *rest += length.size;
    return net.ints(sizes);
  }
  Ints mask(sizes.size());
  mask[rest - sizes.begin()] = 1;
  const Wire whole = net.gather(net.add("Shape", {x}), 0, {position});
  return net.add("Add", {net.ints(sizes), net.add("Mul", {net.ints(mask), whole})});
}

void split(Converter& c, Op op, Tensor x, std::int64_t axis) {
  const Layout layout = c.layout_of(x);
  const int position = position_of(axis, layout);
  const Wire whole = c.real(x, layout);
  const Wire sizes = op.is(OpCode::SplitV) ? split_sizes(c, op, whole, position) : Wire();
  const std::vector<Wire> parts = c.net.add(op.output_count(), "Split", {whole, sizes}, {{"axis", position}});
  for (int i = 0; i < op.output_count(); ++i) {
    if (op.is(OpCode::Unpack)) {
      c.define(op.output(i), c.net.squeeze(parts[i], {position}), without_axes(layout, {layout[position]}));
    } else {
      c.define(op.output(i), parts[i], layout);
    }
  }
}

/// TFLite pairs the amounts by axis; ONNX lists those before, then those after.
Wire pad_amounts(Converter& c, Tensor amounts, const Layout& layout) {
  Ints order;
  for (const int side : {0, 1}) {
    for (const int axis : layout.axes()) order.push_back((2 * axis) + side);
  }
  const auto constant = constant_ints(amounts);
  if (!constant) return c.net.gather(c.net.reshape(c.indices(amounts), {-1}), 0, order);
  for (std::int64_t& entry : order) entry = constant->at(entry);
  return c.net.ints(order);
}

Wire pad_value(Converter& c, Op op) {
  const Tensor value = op.input(2);
  const auto uniform = value ? uniform_value(value) : 0.0F;
  if (!uniform || real_type(op.output()) != DType::Float32) return value ? c.net.reshape(c.real(value), {}) : Wire();
  // ONNX Runtime merges a Pad of zeros into a MaxPool, whose own padding is not zeros. It leaves one of -0 alone.
  return c.net.scalar(*uniform == 0 ? -0.0F : *uniform);
}

void pad(Converter& c, Op op) {
  const Layout layout = c.layout_of(op.input(0));
  std::vector inputs{c.real(op.input(0), layout), pad_amounts(c, op.input(1), layout)};
  if (!op.is(OpCode::MirrorPad)) inputs.push_back(pad_value(c, op));
  const Value::Map mode{{"mode", op.is(OpCode::MirrorPad) ? "reflect" : "constant"}};
  c.define(op.output(), c.net.add("Pad", inputs, mode), layout);
}

// ONNX has no mirror that repeats the edge, so the borders are gathered. Negative indices count from the end.
void pad_symmetrically(Converter& c, Op op) {
  const Ints amounts = required_ints(op.input(1));
  const Layout layout = c.layout_of(op.input(0));
  Wire x = c.real(op.input(0), layout);
  for (int position = 0; position < layout.rank(); ++position) {
    Ints before(amounts.at(2 * layout[position]));
    Ints after(amounts.at((2 * layout[position]) + 1));
    if (before.empty() && after.empty()) continue;
    std::iota(before.rbegin(), before.rend(), 0);
    std::iota(after.rbegin(), after.rend(), -std::ssize(after));
    x = c.net.add("Concat", {c.net.gather(x, position, before), x, c.net.gather(x, position, after)},
                  {{"axis", position}});
  }
  c.define(op.output(), x, layout);
}

void shape(Converter& c, Op op) {
  const Layout layout = c.layout_of(op.input(0));
  Wire sizes = c.net.add("Shape", {c.stored(op.input(0), layout)});
  const std::vector<int> positions = layout.inverse().axes();
  if (!layout.is_identity()) sizes = c.net.gather(sizes, 0, {positions.begin(), positions.end()});
  c.define(op.output(), c.net.cast(sizes, op.output().dtype()));
}

void tile(Converter& c, Op op) {
  const auto multiples = constant_ints(op.input(1));
  const Layout layout = multiples ? c.layout_of(op.input(0)) : natural(op.input(0).shape());
  const std::vector inputs{c.real(op.input(0), layout),
                           multiples ? c.net.ints(layout.apply(*multiples)) : c.indices(op.input(1))};
  c.define(op.output(), c.net.add("Tile", inputs), layout);
}

void expand(Converter& c, Op op, Tensor value, Tensor sizes) {
  c.define(op.output(), c.net.add("Expand", {c.real(value), c.indices(sizes)}));
}

}  // namespace

bool convert_reshaping(Converter& c, Op op) {
  if (op.input(0) && op.input(0).dtype() == DType::Complex64) return false;
  switch (op.code()) {
    case OpCode::Reshape:
    case OpCode::Squeeze:
    case OpCode::ExpandDims: reshape(c, op); break;
    case OpCode::Transpose: transpose(c, op); break;
    case OpCode::Bitcast: bitcast(c, op); break;
    case OpCode::Concatenation: concatenate(c, op); break;
    case OpCode::Pack: pack(c, op); break;
    case OpCode::Split: split(c, op, op.input(1), required_ints(op.input(0)).at(0)); break;
    case OpCode::SplitV: split(c, op, op.input(0), required_ints(op.input(2)).at(0)); break;
    case OpCode::Unpack: split(c, op, op.input(0), op.get(attr::axis)); break;
    case OpCode::Pad:
    case OpCode::PadV2: pad(c, op); break;
    case OpCode::MirrorPad: op.get(attr::mode) == MirrorMode::Reflect ? pad(c, op) : pad_symmetrically(c, op); break;
    case OpCode::Shape: shape(c, op); break;
    case OpCode::Rank: c.define(op.output(), c.net.scalar(op.input(0).shape().rank(), DType::Int32)); break;
    case OpCode::Tile: tile(c, op); break;
    case OpCode::BroadcastTo: expand(c, op, op.input(0), op.input(1)); break;
    case OpCode::Fill: expand(c, op, op.input(1), op.input(0)); break;
    default: return false;
  }
  return true;
}

}  // namespace tflpipe::onnx
