#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "ops/families.h"
#include "term.h"
#include "tflpipe/builder.h"

namespace tflpipe::onnx {
namespace {

// ONNX clamps the bounds of a slice to the axis, so these mean "to the very end", whatever its size.
constexpr std::int64_t past_end = std::numeric_limits<std::int32_t>::max();
constexpr std::int64_t before_start = -past_end;

Wire mask(Network& net, const Ints& flags) {
  return net.constant(Array::from_ints(DType::Bool, {std::ssize(flags)}, flags));
}

/// What a STRIDED_SLICE's masks make of its entries. The first six lists have one item for each axis that it cuts.
struct SliceSpec {
  Ints entries;
  Ints axes;
  Ints strides;
  Ints open_begin;
  Ints open_end;
  Ints single;
  /// Axes of the input that the result lacks, and axes of the result that the input lacks.
  Ints dropped;
  Ints added;
};

SliceSpec read_masks(Op op) {
  const Ints strides = required_ints(op.input(3));
  const int count = static_cast<int>(strides.size());
  if (count >= 31) unsupported("it has too many axes");
  const auto has = [&](Attr<int> key, int entry) { return (op.get(key) >> entry) & 1; };
  const unsigned new_axes = op.get(attr::new_axis_mask) & ~op.get(attr::ellipsis_mask) & ((1U << count) - 1);

  SliceSpec spec;
  for (int entry = 0, axis = 0; entry < count; ++entry) {
    if (has(attr::ellipsis_mask, entry)) {
      axis += op.input(0).shape().rank() - (count - 1 - std::popcount(new_axes));
    } else if (has(attr::new_axis_mask, entry)) {
      spec.added.push_back(axis - std::ssize(spec.dropped) + std::ssize(spec.added));
    } else {
      const bool single = has(attr::shrink_axis_mask, entry);
      if (single) spec.dropped.push_back(axis);
      spec.entries.push_back(entry);
      spec.axes.push_back(axis++);
      spec.strides.push_back(single ? 1 : strides[entry]);
      spec.open_begin.push_back(has(attr::begin_mask, entry));
      spec.open_end.push_back(!single && has(attr::end_mask, entry));
      spec.single.push_back(single);
    }
  }
  return spec;
}

/// The starts and ends for ONNX's Slice.
std::pair<Wire, Wire> slice_bounds(Converter& c, Op op, const SliceSpec& spec) {
  Network& net = c.net;
  Ints starts;
  Ints ends;
  for (const std::int64_t stride : spec.strides) {
    starts.push_back(stride > 0 ? 0 : past_end);
    ends.push_back(stride > 0 ? past_end : before_start);
  }
  const auto begin = constant_ints(op.input(1));
  const auto end = constant_ints(op.input(2));
  if (begin && end) {
    for (std::size_t i = 0; i < starts.size(); ++i) {
      if (!spec.open_begin[i]) starts[i] = begin->at(spec.entries[i]);
      if (spec.single[i]) ends[i] = starts[i] == -1 ? past_end : starts[i] + 1;
      else if (!spec.open_end[i]) ends[i] = end->at(spec.entries[i]);
    }
    return {net.ints(starts), net.ints(ends)};
  }

  const auto unless_open = [&](const Ints& open, const Ints& whole, Tensor given) {
    return net.add("Where", {mask(net, open), net.ints(whole), net.gather(c.indices(given), 0, spec.entries)});
  };
  const Wire first = unless_open(spec.open_begin, starts, op.input(1));
  const Wire is_last = net.add("Equal", {first, net.ints({-1})});
  const Wire next = net.add("Where", {is_last, net.ints({past_end}), net.add("Add", {first, net.ints({1})})});
  return {first, net.add("Where", {mask(net, spec.single), next, unless_open(spec.open_end, ends, op.input(2))})};
}

// Going backwards, LiteRT takes nothing from a start before the first entry, where ONNX takes that entry. And ONNX
// Runtime takes the largest int32 as an end before the first entry.
Wire ends_going_backwards(Converter& c, Op op, const SliceSpec& spec, Term starts, Term ends, Term sizes) {
  const auto begin = constant_ints(op.input(1));
  const auto end = constant_ints(op.input(2));
  Ints at_risk;
  for (std::size_t i = 0; i < spec.axes.size(); ++i) {
    const Dim size = op.input(0).shape().dim(static_cast<int>(spec.axes[i]));
    const bool starts_inside =
        spec.open_begin[i] || (begin && begin->at(spec.entries[i]) >= (size.dynamic ? -1 : -size.size));
    const bool ends_plainly = spec.open_end[i] || (end && end->at(spec.entries[i]) < past_end);
    at_risk.push_back(spec.strides[i] < 0 && !(starts_inside && ends_plainly));
  }
  if (std::ranges::count(at_risk, 1) == 0) return ends;
  const Term starts_outside = starts + sizes < 0;
  const Term is_empty = (starts_outside | (ends >= sizes)) & mask(c.net, at_risk);
  return is_empty.choose(sizes, ends);
}

void strided_slice(Converter& c, Op op) {
  Network& net = c.net;
  const SliceSpec spec = read_masks(op);
  const Layout layout = spec.added.empty() ? c.layout_of(op.input(0)) : natural(op.input(0).shape());
  Wire x = c.real(op.input(0), layout);
  if (!spec.axes.empty()) {
    const auto [starts, ends] = slice_bounds(c, op, spec);
    const Wire positions = net.ints(positions_of(spec.axes, layout));
    const Term sizes = Term(net, x).apply("Shape")[positions];
    const Wire safe_ends = ends_going_backwards(c, op, spec, {net, starts}, {net, ends}, sizes);
    x = net.add("Slice", {x, starts, safe_ends, positions, net.ints(spec.strides)});
  }
  x = net.squeeze(x, positions_of(spec.dropped, layout));
  if (spec.added.empty()) c.define(op.output(), x, without_axes(layout, spec.dropped));
  else c.define(op.output(), net.unsqueeze(x, spec.added));
}

// A size of -1 takes the rest.
void slice(Converter& c, Op op) {
  Network& net = c.net;
  const Layout layout = c.layout_of(op.input(0));
  const std::vector<int> positions = layout.inverse().axes();
  const Wire starts = c.indices(op.input(1));
  const auto begin = constant_ints(op.input(1));
  auto size = constant_ints(op.input(2));
  Wire ends;
  if (begin && size) {
    for (std::size_t i = 0; i < size->size(); ++i) (*size)[i] = (*size)[i] < 0 ? past_end : begin->at(i) + (*size)[i];
    ends = net.ints(*size);
  } else {
    const Wire sizes = c.indices(op.input(2));
    ends = net.add("Where",
                   {net.add("Less", {sizes, net.ints({0})}), net.ints({past_end}), net.add("Add", {starts, sizes})});
  }
  const std::vector inputs{c.real(op.input(0), layout), starts, ends, net.ints({positions.begin(), positions.end()})};
  c.define(op.output(), net.add("Slice", inputs), layout);
}

void reverse(Converter& c, Op op) {
  Network& net = c.net;
  const Layout layout = c.layout_of(op.input(0));
  const Ints axes = positions_of(required_ints(op.input(1)), layout);
  const Wire minus_ones = net.ints(Ints(axes.size(), -1));
  const std::vector inputs{c.real(op.input(0), layout), minus_ones, net.ints(Ints(axes.size(), before_start)),
                           net.ints(axes), minus_ones};
  c.define(op.output(), axes.empty() ? inputs[0] : net.add("Slice", inputs), layout);
}

void gather(Converter& c, Op op) {
  const Tensor table = op.input(0);
  const int index_rank = op.input(1).shape().rank();
  const int axis = table.shape().normalize(op.get(attr::axis));
  const int batch_axes = op.get(attr::batch_dims) + (op.get(attr::batch_dims) < 0 ? index_rank : 0);
  const Wire indices = c.indices(op.input(1));
  if (batch_axes != 0) {
    if (batch_axes != axis) unsupported("with batch axes it can only gather along the next one");
    return c.define(op.output(),
                    c.net.add("GatherND", {c.real(table), c.net.unsqueeze(indices, {-1})}, {{"batch_dims", axis}}));
  }
  const Layout layout = index_rank <= 1 ? c.layout_of(table) : natural(table.shape());
  const Wire result = c.net.add("Gather", {c.real(table, layout), indices}, {{"axis", position_of(axis, layout)}});
  if (index_rank > 1) c.define(op.output(), result);
  else c.define(op.output(), result, index_rank == 1 ? layout : without_axes(layout, {axis}));
}

// LiteRT adds up the stored numbers.
Wire scatter(Converter& c, Op op) {
  const Wire zeros = c.net.add("Expand", {c.net.integer(0, op.output().dtype()), c.indices(op.input(2))});
  return c.net.add("ScatterND", {zeros, c.indices(op.input(0)), c.stored(op.input(1))}, {{"reduction", "add"}});
}

// ONNX's own OneHot counts negative indices from the end, where TFLite gives no hit.
Wire one_hot(Converter& c, Op op) {
  Network& net = c.net;
  const int rank = op.output().shape().rank();
  const int axis = op.output().shape().normalize(op.get(attr::axis));
  const Wire depth = net.reshape(c.indices(op.input(1)), {});
  Ints trailing(rank - axis - 1);
  std::iota(trailing.begin(), trailing.end(), 1);
  const Wire classes = net.add("Range", {net.scalar(0, DType::Int64), depth, net.scalar(1, DType::Int64)});
  const Wire hit = net.add("Equal", {net.unsqueeze(c.indices(op.input(0)), {axis}), net.unsqueeze(classes, trailing)});
  return net.add("Where", {hit, net.reshape(c.stored(op.input(2)), {}), net.reshape(c.stored(op.input(3)), {})});
}

// LiteRT counts the steps in float32, where ONNX Runtime counts in double precision. It then adds them up one by one.
Wire range(Converter& c, Op op) {
  Network& net = c.net;
  const auto scalar = [&](int index) { return Term(net, net.reshape(c.real(op.input(index)), {})); };
  const Term start = scalar(0);
  const Term limit = scalar(1);
  const Term delta = scalar(2);
  if (!is_float(op.output().dtype())) return net.add("Range", {start, limit, delta});
  const Wire count = net.unsqueeze(((limit - start) / delta).apply("Abs").apply("Ceil").as(DType::Int64), {0});
  const Wire terms = net.add("Concat", {net.unsqueeze(start, {0}), delta.with("Expand", count)}, {{"axis", 0}});
  return net.add("Slice", {net.add("CumSum", {terms, net.integer(0)}), net.ints({0}), count});
}

}  // namespace

bool convert_indexing(Converter& c, Op op) {
  const auto define = [&](const char* type, std::vector<Wire> inputs) {
    c.define(op.output(), c.net.add(type, std::move(inputs)));
  };
  switch (op.code()) {
    case OpCode::StridedSlice: strided_slice(c, op); break;
    case OpCode::Slice: slice(c, op); break;
    case OpCode::ReverseV2: reverse(c, op); break;
    case OpCode::Gather: gather(c, op); break;
    case OpCode::GatherNd: define("GatherND", {c.real(op.input(0)), c.indices(op.input(1))}); break;
    case OpCode::EmbeddingLookup: define("Gather", {c.real(op.input(1)), c.indices(op.input(0))}); break;
    case OpCode::ScatterNd: c.define_stored(op.output(), scatter(c, op)); break;
    case OpCode::OneHot: c.define_stored(op.output(), one_hot(c, op)); break;
    case OpCode::Range: c.define(op.output(), range(c, op)); break;
    case OpCode::Where: c.define(op.output(), c.net.add("NonZero", {c.stored(op.input(0))}), {1, 0}); break;
    default: return false;
  }
  return true;
}

}  // namespace tflpipe::onnx
