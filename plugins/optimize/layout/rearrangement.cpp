#include "layout/rearrangement.h"

#include <algorithm>
#include <numeric>

#include "match/operands.h"

namespace tflpipe::optimize {
namespace {

/// Longer chains are taken a part at a time, which keeps the work for each view constant.
constexpr std::size_t longest_chain = 8;
/// One bit of `Extent::symbols` each.
constexpr int most_symbols = 32;
constexpr int highest_transpose_rank = 5;

bool is_transposed_everywhere(DType dtype) {
  return dtype == DType::Float32 || dtype == DType::Int8 || dtype == DType::Int16;
}

}  // namespace

bool is_view(Op op) {
  const bool rearranges = op.is(OpCode::Transpose) ? op.input(1).is_constant() : has_trait(op, Trait::Reshapes);
  return rearranges && is_pure(op) && is_ranked(op) && keeps_encoding(op);
}

std::vector<OpCode> view_codes() {
  std::vector<OpCode> codes = codes_with(Trait::Reshapes);
  codes.push_back(OpCode::Transpose);
  return codes;
}

std::vector<Op> views_above(Tensor tensor) {
  std::vector<Op> views;
  for (Op op = tensor.producer(); views.size() < longest_chain && is_view(op); op = op.input(0).producer()) {
    views.insert(views.begin(), op);
    if (op.input(0).use_count() != 1) break;
  }
  return views;
}

std::vector<Op> views_from(Op first) {
  std::vector<Op> views{first};
  while (views.size() < longest_chain) {
    const Tensor result = views.back().output();
    const Op next = result.only_reader();
    if (!is_view(next) || next.input(0) != result) break;
    views.push_back(next);
  }
  return views;
}

Cost cost_of(std::span<const Op> views) {
  Cost total;
  for (const Op view : views) total += Cost::of(view);
  return total;
}

Rearrangement::Rearrangement(const TensorType& source)
    : bytes_(source.byte_size()),
      dtype_(source.dtype),
      most_axes_(is_transposed_everywhere(dtype_) ? highest_broadcast_rank : 0),
      is_valid_(source.shape.has_rank() && source.shape.rank() <= most_symbols && bytes_ > 0) {
  if (!is_valid_) return;
  source_.reserve(source.shape.rank());
  for (const Dim dim : source.shape.dims()) {
    source_.push_back(dim.dynamic ? Extent{1, 1U << source_.size(), dim.size} : Extent{dim.size, 0, dim.size});
    total_ = total_ * source_.back();
  }
  result_ = source_;
  append_loop({total_, {}});
}

Rearrangement::Rearrangement(const TensorType& source, Op op) : Rearrangement(source) {
  // TFLite Micro, which alone has no uint8 TRANSPOSE, computes nothing in uint8 but conversions.
  if (dtype_ == DType::UInt8 && !has_property(op, Property::Converts)) most_axes_ = highest_broadcast_rank;
  // The GPU delegate stops at rank 4, and so does CMSIS-NN's TRANSPOSE of int8.
  if (most_axes_ > 0 && source.shape.rank() > most_axes_ && dtype_ != DType::Int8) most_axes_ = highest_transpose_rank;
}

Rearrangement::Rearrangement(std::span<const Op> views) : Rearrangement(views.front().input(0).type()) { then(views); }

Rearrangement& Rearrangement::then(std::span<const Op> views) {
  for (const Op view : views) {
    if (!view.is(OpCode::Transpose)) {
      then_reshape(view.output().shape());
    } else if (const auto permutation = constant_permutation(view)) {
      if (view.output().dtype() == dtype_) {
        most_axes_ =
            std::max(most_axes_, std::clamp(permutation->rank(), highest_broadcast_rank, highest_transpose_rank));
      }
      then(Layout(*permutation));
    } else {
      is_valid_ = false;
    }
  }
  return *this;
}

Rearrangement& Rearrangement::then(const Layout& layout) {
  const auto by_axis = loops_by_result_axis();
  is_valid_ = by_axis && layout.old_rank() == std::ssize(result_);
  if (!is_valid_) return *this;
  loops_.clear();
  for (const int source : layout.sources()) {
    if (source == Layout::none) continue;
    for (const Loop& loop : (*by_axis)[source]) append_loop(loop);
  }
  result_ = layout.apply(result_, Extent{});
  return *this;
}

Rearrangement& Rearrangement::then_reshape(const Shape& shape) {
  is_valid_ = is_valid_ && can_reshape_to(shape);
  if (!is_valid_) return *this;
  Extent known;
  for (const Dim dim : shape.dims()) known = dim.dynamic ? known : known * Extent{dim.size, 0, dim.size};
  is_valid_ = shape.is_static() ? known == total_ : known.divides(total_);
  result_.clear();
  for (const Dim dim : shape.dims()) result_.push_back(dim.dynamic ? total_ / known : Extent{dim.size, 0, dim.size});
  return *this;
}

void Rearrangement::append_loop(Loop loop) {
  if (loop.count.is_one()) return;
  if (loops_.empty() || loops_.back().stride != loop.stride * loop.count) loops_.push_back(loop);
  else loops_.back() = {loops_.back().count * loop.count, loop.stride};
}

// Cuts the loops at the result's axes, which fails if an axis ends in the middle of an iteration.
std::optional<std::vector<std::vector<Rearrangement::Loop>>> Rearrangement::loops_by_result_axis() const {
  if (!is_valid_) return std::nullopt;
  std::vector<std::vector<Loop>> by_axis(result_.size());
  auto next = loops_.rbegin();
  Loop rest{};
  for (std::size_t axis = result_.size(); axis-- > 0;) {
    for (Extent needed = result_[axis]; !needed.is_one();) {
      if (rest.count.is_one()) rest = *next++;
      const Extent taken = rest.count.divides(needed) ? rest.count : needed;
      if (!taken.divides(rest.count)) return std::nullopt;
      by_axis[axis].insert(by_axis[axis].begin(), {taken, rest.stride});
      rest = {rest.count / taken, rest.stride * taken};
      needed = needed / taken;
    }
  }
  return by_axis;
}

std::optional<std::vector<Rearrangement::Loop>> Rearrangement::one_loop_for_each_result_axis() const {
  const auto by_axis = loops_by_result_axis();
  if (!by_axis) return std::nullopt;
  std::vector<Loop> loops;
  for (const std::vector<Loop>& of_axis : *by_axis) {
    if (of_axis.size() > 1) return std::nullopt;
    loops.push_back(of_axis.empty() ? Loop{} : of_axis.front());
  }
  return loops;
}

// The source's axes other than unit ones, as the loops meet them, if each loop runs over whole axes.
std::optional<std::vector<int>> Rearrangement::source_axes_in_order() const {
  if (!is_valid_) return std::nullopt;
  std::vector<int> order;
  order.reserve(source_.size());
  for (const Loop& loop : loops_) {
    Extent covered;
    Extent outer_stride = total_;
    for (int axis = 0; axis < std::ssize(source_); ++axis) {
      const Extent stride = outer_stride / source_[axis];
      if (!source_[axis].is_one() && loop.stride.divides(stride) && outer_stride.divides(loop.stride * loop.count)) {
        order.push_back(axis);
        covered = covered * source_[axis];
      }
      outer_stride = stride;
    }
    if (covered != loop.count) return std::nullopt;
  }
  return order;
}

std::optional<Layout> Rearrangement::as_layout() const {
  const auto order = source_axes_in_order();
  if (!order) return std::nullopt;
  std::vector<int> sources;
  sources.reserve(result_.size());
  auto next = order->begin();
  auto next_unit = source_.begin();
  for (const Extent extent : result_) {
    if (!extent.is_one()) {
      if (next == order->end() || source_[*next] != extent) return std::nullopt;
      sources.push_back(*next++);
      continue;
    }
    next_unit = std::find(next_unit, source_.end(), Extent{});
    sources.push_back(next_unit == source_.end() ? Layout::none : static_cast<int>(next_unit++ - source_.begin()));
  }
  return Layout(static_cast<int>(source_.size()), std::move(sources));
}

Shape Rearrangement::shape_of(const std::vector<Extent>& extents) {
  std::vector<Dim> dims;
  dims.reserve(extents.size());
  for (const Extent extent : extents) dims.emplace_back(extent.present, extent.symbols != 0);
  return Shape(std::move(dims));
}

// A RESHAPE that gives each loop an axis, in the source's order, and the TRANSPOSE that puts them in the loops' order.
// Loops of one iteration stay where they are.
Rearrangement::Spelling Rearrangement::transposing(const std::vector<Loop>& loops) {
  std::vector<int> places;
  for (int i = 0; i < std::ssize(loops); ++i) {
    if (!loops[i].count.is_one()) places.push_back(i);
  }
  std::vector<int> by_stride = places;
  std::ranges::sort(by_stride, [&](int a, int b) { return !loops[a].stride.divides(loops[b].stride); });

  std::vector<Extent> extents(loops.size());
  std::vector<int> axes(loops.size());
  std::iota(axes.begin(), axes.end(), 0);
  for (std::size_t i = 0; i < places.size(); ++i) {
    extents[places[i]] = loops[by_stride[i]].count;
    axes[by_stride[i]] = places[i];
  }
  return {.before = shape_of(extents), .axes = std::move(axes)};
}

std::optional<Rearrangement::Spelling> Rearrangement::spelling() const {
  if (!is_valid_) return std::nullopt;
  const bool keeps_order = loops_.size() <= 1;
  if (keeps_order && source_ == result_) return Spelling{};
  const Shape result = shape_of(result_);
  if (keeps_order && can_reshape_to(result)) return Spelling{.after = result};
  if (most_axes_ == 0) return std::nullopt;

  const auto fits = [&](const Spelling& spelling) {
    return std::ssize(*spelling.axes) <= most_axes_ && (!spelling.before || can_reshape_to(*spelling.before)) &&
           (!spelling.after || can_reshape_to(*spelling.after));
  };
  if (const auto layout = as_layout(); layout && layout->is_permutation()) {
    if (Spelling alone{.axes = layout->sources()}; fits(alone)) return alone;
  }
  if (const auto loops = one_loop_for_each_result_axis()) {
    if (Spelling reshape_first = transposing(*loops); fits(reshape_first)) return reshape_first;
  }
  if (auto order = source_axes_in_order()) {
    for (int axis = static_cast<int>(source_.size()); axis-- > 0;) {
      if (source_[axis].is_one()) order->insert(order->begin(), axis);
    }
    if (Spelling reshape_last{.axes = order, .after = result}; fits(reshape_last)) return reshape_last;
  }
  // GPU delegates take the first axis for the batch, so a batch of one is kept if there is room.
  std::vector<Loop> loops = loops_;
  if (source_.front().is_one() && std::ssize(loops) < highest_broadcast_rank) loops.insert(loops.begin(), Loop{});
  Spelling general = transposing(loops);
  general.after = result;
  return fits(general) ? std::optional(general) : std::nullopt;
}

Cost Rearrangement::cost() const {
  const auto spelled = spelling();
  if (!spelled) return Cost::prohibitive();
  Cost total;
  if (spelled->before) total += Cost::of_reshape(bytes_);
  if (spelled->axes) total += Cost::of_transpose(bytes_);
  if (spelled->after) total += Cost::of_reshape(bytes_);
  return total;
}

Tensor Rearrangement::build(const Builder& builder, Tensor source) const {
  const Spelling spelled = spelling().value();
  Tensor x = source;
  if (spelled.before) x = builder.reshape(x, *spelled.before);
  if (spelled.axes) x = builder.transpose(x, Permutation::of(Ints(spelled.axes->begin(), spelled.axes->end())).value());
  return spelled.after ? builder.reshape(x, *spelled.after) : x;
}

std::optional<Layout> Rearrangement::best_for_source() const {
  if (auto layout = as_layout()) return layout;
  const auto order = source_axes_in_order();
  if (!order) return std::nullopt;
  std::vector<int> sources(source_.size());
  auto next = order->begin();
  for (int axis = 0; axis < std::ssize(source_); ++axis) sources[axis] = source_[axis].is_one() ? axis : *next++;
  return Layout(static_cast<int>(source_.size()), std::move(sources));
}

std::optional<Layout> Rearrangement::best_for_result() const {
  if (const auto layout = as_layout()) return layout->inverse();
  const auto loops = one_loop_for_each_result_axis();
  if (!loops) return std::nullopt;
  return Layout(static_cast<int>(result_.size()), *transposing(*loops).axes).inverse();
}

std::optional<std::vector<std::int64_t>> Rearrangement::channel_order() const {
  const auto by_axis = loops_by_result_axis();
  if (!by_axis || source_ != result_ || source_.empty() || source_.back().symbols != 0) return std::nullopt;
  const Extent channels = source_.back();
  Extent stride = total_;
  for (std::size_t axis = 0; axis + 1 < source_.size(); ++axis) {
    stride = stride / source_[axis];
    const std::vector<Loop>& loops = (*by_axis)[axis];
    if (loops.size() > 1 || (loops.size() == 1 && loops.front().stride != stride)) return std::nullopt;
  }
  Ints order(channels.factor);
  std::int64_t period = channels.factor;
  for (const Loop& loop : by_axis->back()) {
    period /= loop.count.factor;
    for (std::int64_t i = 0; i < channels.factor; ++i) order[i] += i / period % loop.count.factor * loop.stride.factor;
  }
  return order;
}

}  // namespace tflpipe::optimize
