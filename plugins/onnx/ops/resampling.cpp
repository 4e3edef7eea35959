#include <algorithm>
#include <cmath>

#include "ops/families.h"

namespace tflpipe::onnx {
namespace {

/// The source cell of each result cell, in LiteRT's own float arithmetic, as that decides the ties.
Ints nearest_sources(Op resize, std::int64_t from, std::int64_t to) {
  const bool corners = resize.get(attr::align_corners);
  const int shrink = corners && to > 1 ? 1 : 0;
  const float scale = static_cast<float>(from - shrink) / static_cast<float>(to - shrink);
  const float offset = resize.get(attr::half_pixel_centers) ? 0.5F : 0;
  Ints sources(to);
  for (std::int64_t cell = 0; cell < to; ++cell) {
    const float place = (static_cast<float>(cell) + offset) * scale;
    sources[cell] = std::min(static_cast<std::int64_t>(corners ? std::round(place) : std::floor(place)), from - 1);
  }
  return sources;
}

bool repeats_each(const Ints& sources, std::int64_t from) {
  const std::int64_t factor = std::ssize(sources) / from;
  if (factor * from != std::ssize(sources)) return false;
  for (std::int64_t cell = 0; cell < std::ssize(sources); ++cell) {
    if (sources[cell] != cell / factor) return false;
  }
  return true;
}

bool can_list_cells(const Shape& image) {
  constexpr std::int64_t longest_side = 1 << 16;
  return image.without(3).without(0).is_static() && std::min(image[1], image[2]) > 0 &&
         std::max(image[1], image[2]) <= longest_side;
}

void resize(Converter& c, Op op) {
  Network& net = c.net;
  const Shape& from = op.input(0).shape();
  const Shape& to = op.output().shape();
  const Wire image = c.real(op.input(0), nchw());
  const bool corners = op.get(attr::align_corners);
  const bool centres = op.get(attr::half_pixel_centers);
  const char* coordinates = centres ? "half_pixel" : corners ? "align_corners" : "asymmetric";
  const char* rounding = corners || centres ? "round_prefer_ceil" : "floor";

  const bool nearest = op.is(OpCode::ResizeNearestNeighbor);
  if (nearest && can_list_cells(from) && can_list_cells(to)) {
    const Ints rows = nearest_sources(op, from[1], to[1]);
    const Ints columns = nearest_sources(op, from[2], to[2]);
    if (!repeats_each(rows, from[1]) || !repeats_each(columns, from[2])) {
      return c.define(op.output(), net.gather(net.gather(image, 2, rows), 3, columns), nchw());
    }
    coordinates = "asymmetric";
    rounding = "floor";
  } else if (corners && centres) {
    unsupported("it has no resize with both aligned corners and half-pixel centres");
  }

  const Wire sizes =
      to.is_static()
          ? net.ints(nchw().apply(to).sizes())
          : net.add("Concat", {net.slice(net.add("Shape", {image}), 0, 0, 2), c.indices(op.input(1))}, {{"axis", 0}});
  Value::Map attributes{{"mode", nearest ? "nearest" : "linear"}, {"coordinate_transformation_mode", coordinates}};
  if (nearest) attributes.emplace_back("nearest_mode", rounding);
  c.define(op.output(), net.add("Resize", {image, {}, {}, sizes}, attributes), nchw());
}

// With the batch where the channels would be, these are SpaceToDepth and DepthToSpace.
void move_between_space_and_batch(Converter& c, Op op) {
  Network& net = c.net;
  const Ints block = required_ints(op.input(1), "block sizes");
  const Ints borders = required_ints(op.input(2), "borders");
  if (block.size() != 2 || block[0] != block[1]) unsupported("its blocks must be square");
  const Layout layout{3, 0, 1, 2};
  const Wire image = c.real(op.input(0), layout);
  const Value::Map size{{"blocksize", block[0]}};
  if (op.is(OpCode::SpaceToBatchNd)) {
    const Wire padded = net.add("Pad", {image, net.ints({0, 0, borders[0], borders[2], 0, 0, borders[1], borders[3]})});
    return c.define(op.output(), net.add("SpaceToDepth", {padded}, size), layout);
  }
  const auto end = [](std::int64_t crop) { return crop == 0 ? INT64_MAX : -crop; };
  const std::vector inputs{net.add("DepthToSpace", {image}, size), net.ints({borders[0], borders[2]}),
                           net.ints({end(borders[1]), end(borders[3])}), net.ints({2, 3})};
  c.define(op.output(), net.add("Slice", inputs), layout);
}

void move_between_space_and_depth(Converter& c, Op op, const char* type) {
  const Value::Map size{{"blocksize", op.get(attr::block_size)}};
  if (op.output().dtype() != DType::Int8)
    return c.define(op.output(), c.net.add(type, {c.real(op.input(0), nchw())}, size), nchw());
  // ONNX Runtime would drop the quantisation around it, and then find that it has no int8 kernel.
  const Wire moved = c.net.add(type, {c.net.cast(c.stored(op.input(0), nchw()), DType::Float32)}, size);
  c.define_stored(op.output(), c.net.cast(moved, DType::Int8), nchw());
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
