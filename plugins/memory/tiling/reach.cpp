#include "tiling/reach.h"

#include <algorithm>

namespace tflpipe::memory {
namespace {

using Axis = Sweep::Axis;

Span hull(Span a, Span b) { return {std::min(a.begin, b.begin), std::max(a.end, b.end)}; }
Span clipped(Span span, std::int64_t size) { return {std::max<std::int64_t>(span.begin, 0), std::min(span.end, size)}; }

/// The input cells, padding included, that these output cells read.
Span taps_of(const Axis& axis, Span cells) {
  return {axis.first_tap(cells.begin), axis.first_tap(cells.end - 1) + axis.window.extent()};
}

std::optional<Span> cells_from(const Axis& axis, Padding padding, Span input) {
  Window window = axis.window;
  window.padding = padding;
  const std::int64_t start = input.begin - window.pad_before(input.size()) + axis.pad;
  if (start % window.stride != 0) return std::nullopt;
  return Span{start / window.stride, (start / window.stride) + window.output_size(input.size()).size};
}

/// The shortest input on which SAME gives the cells. Its padding then stands either for the layer's own, or for
/// cells that no needed output reads. A layer that was SAME always has one: grow each end to a whole stride.
std::optional<Span> input_for_same(const Axis& axis, Span needed_input, Span cells) {
  const std::int64_t stride = axis.window.stride;
  const Span least = hull(needed_input, clipped({cells.begin * stride, ((cells.end - 1) * stride) + 1}, axis.input));
  for (std::int64_t growth = 0; growth < 2 * std::min(stride, axis.input); ++growth) {
    for (std::int64_t before = 0; before <= growth; ++before) {
      const Span input{least.begin - before, least.end + growth - before};
      if (!Span{0, axis.input}.contains(input)) continue;
      const std::optional<Span> given = cells_from(axis, Padding::Same, input);
      if (given && given->contains(cells)) return input;
    }
  }
  return std::nullopt;
}

Reach reach_of_window(const ImageOp& layer, const Demand& result) {
  Reach reach;
  Region taps;
  for (int i = 0; i < 2; ++i) {
    const Axis& axis = layer.sweep.axes[i];
    taps[i] = taps_of(axis, result.present[i]);
    reach.demand.needed[i] = clipped(taps_of(axis, result.needed[i]), axis.input);
    reach.demand.present[i] = clipped(taps[i], axis.input);
  }
  if (taps == reach.demand.present || reach.demand.empty()) return reach;

  if (layer.kind == ImageOp::Kind::Sliding) {
    const auto rows = input_for_same(layer.sweep.axes[0], reach.demand.needed[0], result.present[0]);
    const auto columns = input_for_same(layer.sweep.axes[1], reach.demand.needed[1], result.present[1]);
    if (rows && columns) return {{reach.demand.needed, {*rows, *columns}}, Padding::Same};
  }
  reach.padded = taps;
  return reach;
}

std::int64_t enlargement(const Network& network, const ImageOp& layer, int axis) {
  return network.images[layer.result].size[axis] / network.images[layer.operands.front().image].size[axis];
}

}  // namespace

void Demand::include(const Demand& other) {
  if (empty()) *this = other;
  for (int axis = 0; axis < 2; ++axis) {
    needed[axis] = hull(needed[axis], other.needed[axis]);
    present[axis] = hull(present[axis], other.present[axis]);
  }
}

Reach reach_of(const Network& network, const ImageOp& layer, const Demand& result) {
  if (layer.kind == ImageOp::Kind::Sliding || layer.kind == ImageOp::Kind::Border)
    return reach_of_window(layer, result);
  Reach reach{result};
  for (int axis = 0; layer.kind == ImageOp::Kind::Enlarge && axis < 2; ++axis) {
    const std::int64_t factor = enlargement(network, layer, axis);
    for (Span* span : {&reach.demand.needed[axis], &reach.demand.present[axis]}) {
      *span = {span->begin / factor, (span->end + factor - 1) / factor};
    }
  }
  return reach;
}

std::optional<Region> yield_of(const Network& network, const ImageOp& layer, Padding padding, const Region& region) {
  if (layer.kind == ImageOp::Kind::Pointwise) return region;
  Region result;
  for (int axis = 0; axis < 2; ++axis) {
    if (layer.kind == ImageOp::Kind::Enlarge) {
      const std::int64_t factor = enlargement(network, layer, axis);
      result[axis] = {region[axis].begin * factor, region[axis].end * factor};
    } else if (const std::optional<Span> cells = cells_from(layer.sweep.axes[axis], padding, region[axis])) {
      result[axis] = *cells;
    } else {
      return std::nullopt;
    }
  }
  return result;
}

}  // namespace tflpipe::memory
