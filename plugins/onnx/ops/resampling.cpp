#include <algorithm>
#include <bit>
#include <numeric>

#include "ops/families.h"
#include "term.h"

namespace tflpipe::onnx {
namespace {

/// The source cell of each result cell, in LiteRT's own float arithmetic, as that decides the ties.
Term nearest_sources(Op resize, Term from, Term to) {
  Network& net = from.net();
  const bool corners = resize.get(attr::align_corners);
  const Term shrink = corners ? (to > 1).as(DType::Int64) : to.like(0);
  const Term span = (from - shrink).as(DType::Float32);
  const Term scale = span / (to - shrink).as(DType::Float32);
  const Wire half = net.scalar(0.5);
  Term cells = Term(net, net.add("Range", {to.like(0), to, to.like(1)})).as(DType::Float32);
  if (resize.get(attr::half_pixel_centers)) cells = cells + half;
  const Term places = cells * scale;
  Term sources = places.apply("Floor");
  if (corners) sources = sources + (places - sources >= half).as(DType::Float32);
  return sources.as(DType::Int64).with("Min", from - 1);
}

/// Whether each cell is surely repeated a whole number of times: a power of two makes LiteRT's arithmetic exact.
bool repeats_each(Op resize, int axis) {
  const Dim from = resize.input(0).shape().dim(axis);
  const Dim to = resize.output().shape().dim(axis);
  return !resize.get(attr::align_corners) && !from.dynamic && !to.dynamic && from.size > 0 &&
         to.size % from.size == 0 && std::has_single_bit<std::uint64_t>(to.size / from.size);
}

Wire gather_nearest(Converter& c, Op op, Term image) {
  Network& net = c.net;
  const Term sizes(net, c.indices(op.input(1)));
  for (const int axis : {1, 2}) {
    const Dim size = op.input(0).shape().dim(axis);
    const Term from = size.dynamic ? image.apply("Shape")[net.integer(axis + 1)] : sizes.like(size.size);
    image = image.with("Gather", nearest_sources(op, from, sizes[net.integer(axis - 1)]), {{"axis", axis + 1}});
  }
  return image;
}

void resize(Converter& c, Op op) {
  Network& net = c.net;
  const Shape& to = op.output().shape();
  const Wire image = c.real(op.input(0), nchw());
  Value::Map attributes{
      {"mode", "nearest"}, {"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}};
  if (op.is(OpCode::ResizeBilinear)) {
    const bool corners = op.get(attr::align_corners);
    const bool centres = op.get(attr::half_pixel_centers);
    if (corners && centres) unsupported("it has no resize with both aligned corners and half-pixel centres");
    const char* coordinates = centres ? "half_pixel" : corners ? "align_corners" : "asymmetric";
    attributes = {{"mode", "linear"}, {"coordinate_transformation_mode", coordinates}};
  } else if (!repeats_each(op, 1) || !repeats_each(op, 2)) {
    return c.define(op.output(), gather_nearest(c, op, {net, image}), nchw());
  }

  const Wire sizes =
      to.is_static()
          ? net.ints(nchw().apply(to).sizes())
          : net.add("Concat", {net.slice(net.add("Shape", {image}), 0, 0, 2), c.indices(op.input(1))}, {{"axis", 0}});
  c.define(op.output(), net.add("Resize", {image, {}, {}, sizes}, attributes), nchw());
}

// The kernels take only floats, and none of those holds every int64. So for these, their places are moved instead.
Wire move_blocks(Term x, const char* type, std::int64_t block) {
  Network& net = x.net();
  const Value::Map size{{"blocksize", block}};
  if (net.dtype_of(x) != DType::Int64) return x.apply(type, size);
  const Term places(net, net.add("Range", {x.like(0), x.apply("Size"), x.like(1)}));
  const Term moved = places.with("Reshape", x.apply("Shape"), {{"allowzero", 1}}).as(DType::Float64).apply(type, size);
  return Term(net, net.reshape(x, {-1}))[moved.as(DType::Int64)];
}

/// `x` with `count` axes from `axis` on replaced by axes of these sizes.
Wire regrouped(Network& net, Wire x, int axis, int count, const Ints& sizes) {
  const Wire shape = net.add("Shape", {x});
  const Wires parts{net.slice(shape, 0, 0, axis), net.ints(sizes), net.slice(shape, 0, axis + count, INT64_MAX)};
  return net.add("Reshape", {x, net.add("Concat", parts, {{"axis", 0}})});
}

/// Deals the cells along `axis` out to `block` batches, or with `is_inverse` collects them again.
Wire move_block(Network& net, Wire x, int rank, int axis, std::int64_t block, bool is_inverse) {
  Ints order(rank + 1);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin(), order.begin() + axis + 1, order.begin() + axis + 2);
  const Layout to_front = *Layout::of(order);
  const Wire split = is_inverse ? regrouped(net, x, 0, 1, {block, -1}) : regrouped(net, x, axis, 1, {-1, block});
  const Wire moved = net.add("Transpose", {split}, {{"perm", (is_inverse ? to_front.inverse() : to_front).axes()}});
  return regrouped(net, moved, is_inverse ? axis : 0, 2, {-1});
}

// One axis at a time, for blocks of any shape and for borders that the model works out from a dynamic size.
void move_any_blocks(Converter& c, Op op, const Ints& block) {
  Network& net = c.net;
  const int count = static_cast<int>(block.size());
  const int rank = op.input(0).shape().rank();
  const Wire borders = net.reshape(c.indices(op.input(2)), {-1, 2});
  const Wire before = net.reshape(net.slice(borders, 1, 0, 1), {-1});
  const Wire after = net.reshape(net.slice(borders, 1, 1, 2), {-1});
  Wire x = c.real(op.input(0));
  if (op.is(OpCode::SpaceToBatchNd)) {
    const Wires pads{net.ints({0}), before, net.ints(Ints(rank - count)), after, net.ints(Ints(rank - count - 1))};
    x = net.add("Pad", {x, net.add("Concat", pads, {{"axis", 0}})});
    for (int axis = count; axis > 0; --axis) x = move_block(net, x, rank, axis, block[axis - 1], false);
    return c.define(op.output(), x);
  }
  Ints axes;
  for (int axis = 1; axis <= count; ++axis) {
    x = move_block(net, x, rank, axis, block[axis - 1], true);
    axes.push_back(axis);
  }
  const Wire ends = net.add("Sub", {net.slice(net.add("Shape", {x}), 0, 1, count + 1), after});
  c.define(op.output(), net.add("Slice", {x, before, ends, net.ints(axes)}));
}

// With the batch where the channels would be, square blocks need only SpaceToDepth or DepthToSpace.
void move_between_space_and_batch(Converter& c, Op op) {
  Network& net = c.net;
  const Ints block = required_ints(op.input(1));
  if (block.size() != 2 || block[0] != block[1] || !op.input(2).is_constant()) return move_any_blocks(c, op, block);
  const Ints borders = required_ints(op.input(2));
  const Layout layout{3, 0, 1, 2};
  const Wire image = c.real(op.input(0), layout);
  if (op.is(OpCode::SpaceToBatchNd)) {
    const Wire padded = net.add("Pad", {image, net.ints({0, 0, borders[0], borders[2], 0, 0, borders[1], borders[3]})});
    return c.define(op.output(), move_blocks({net, padded}, "SpaceToDepth", block[0]), layout);
  }
  const auto end = [](std::int64_t crop) { return crop == 0 ? INT64_MAX : -crop; };
  const std::vector inputs{move_blocks({net, image}, "DepthToSpace", block[0]), net.ints({borders[0], borders[2]}),
                           net.ints({end(borders[1]), end(borders[3])}), net.ints({2, 3})};
  c.define(op.output(), net.add("Slice", inputs), layout);
}

// On real values, ONNX Runtime would drop the quantisation around it and then find that it has no int8 kernel.
void move_between_space_and_depth(Converter& c, Op op, const char* type) {
  const Term image(c.net, c.stored(op.input(0), nchw()));
  c.define_stored(op.output(), move_blocks(image, type, op.get(attr::block_size)), nchw());
}

}  // namespace

bool convert_resampling(Converter& c, Op op) {
  switch (op.code()) {
    case OpCode::ResizeBilinear:
    case OpCode::ResizeNearestNeighbor: resize(c, op); break;
    case OpCode::DepthToSpace: move_between_space_and_depth(c, op, "DepthToSpace"); break;
    case OpCode::SpaceToDepth: move_between_space_and_depth(c, op, "SpaceToDepth"); break;
    case OpCode::SpaceToBatchNd:
    case OpCode::BatchToSpaceNd: move_between_space_and_batch(c, op); break;
    default: return false;
  }
  return true;
}

}  // namespace tflpipe::onnx
