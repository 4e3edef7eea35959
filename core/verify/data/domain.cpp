#include "verify/data/domain.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "ops/definition.h"
#include "tflpipe/builder.h"
#include "tflpipe/error.h"

namespace tflpipe::data {
namespace {

using Sizes = std::vector<std::int64_t>;

/// Axes of `input`, `count` of them, whose removal or reduction to 1 leaves `output`.
Sizes reduced_axes(const Shape& input, const Shape& output, std::size_t count) {
  Sizes axes;
  for (int axis = 0, kept = 0; axis < input.rank(); ++axis) {
    const bool survives = kept < output.rank() && output[kept] == input[axis];
    if (!survives) axes.push_back(axis);
    if (survives || input.rank() == output.rank()) ++kept;
  }
  axes.resize(count, axes.empty() ? 0 : axes.back());
  return axes;
}

Sizes permutation_between(const Shape& input, const Shape& output) {
  Sizes axes(input.rank());
  std::iota(axes.begin(), axes.end(), 0);
  for (int axis = 0; axis < std::min(input.rank(), output.rank()); ++axis) {
    const auto source = std::find_if(axes.begin() + axis, axes.end(),
                                     [&](std::int64_t from) { return input[static_cast<int>(from)] == output[axis]; });
    if (source != axes.end()) std::swap(axes[axis], *source);
  }
  return axes;
}

Sizes paddings_between(const Shape& input, const Shape& output) {
  Sizes amounts;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const std::int64_t total =
        input.rank() == output.rank() ? std::max<std::int64_t>(output[axis] - input[axis], 0) : 0;
    amounts.insert(amounts.end(), {total / 2, total - (total / 2)});
  }
  return amounts;
}

Sizes target_shape(const Shape& input, const Shape& output, std::size_t count) {
  if (output.element_count() == input.element_count() && output.dims().size() == count) return output.sizes();
  Sizes sizes(count, 1);
  if (count > 0) sizes.back() = input.element_count();
  return sizes;
}

/// The values for an input that describes a shape, an axis or a bound. Nothing for any other input.
std::optional<Sizes> structural_values(Op op, int index) {
  const Shape& input = op.input(0).shape();
  const Shape& output = op.output().shape();
  const std::size_t count = op.input(index).shape().element_count();
  const auto when = [](bool applies, const Sizes& values) { return applies ? std::optional(values) : std::nullopt; };
  const Sizes taken = output.rank() == input.rank() ? output.sizes() : input.sizes();
  switch (op.code()) {
    case OpCode::Reshape: return when(index == 1, target_shape(input, output, count));
    case OpCode::BroadcastTo:
      return when(index == 1, broadcast(input, output) == output ? output.sizes()
                                                                 : input.padded_to(static_cast<int>(count)).sizes());
    case OpCode::SparseToDense: return when(index == 1, output.sizes());
    case OpCode::ScatterNd: return when(index == 2, output.sizes());
    case OpCode::Fill:
    case OpCode::RandomUniform:
    case OpCode::RandomStandardNormal:
    case OpCode::Conv3DTranspose:
    case OpCode::TransposeConv: return when(index == 0, output.sizes());
    case OpCode::ResizeBilinear:
    case OpCode::ResizeNearestNeighbor:
      return when(index == 1, output.rank() == 4 ? Sizes{output[1], output[2]} : Sizes{2, 2});
    case OpCode::Transpose: return when(index == 1, permutation_between(input, output));
    case OpCode::Tile: {
      Sizes multiples = taken;
      for (int axis = 0; axis < input.rank(); ++axis) {
        multiples[axis] = std::max<std::int64_t>(taken[axis] / std::max<std::int64_t>(input[axis], 1), 1);
      }
      return when(index == 1, multiples);
    }
    case OpCode::Slice:
    case OpCode::StridedSlice: return when(index > 0, index == 2 ? taken : Sizes(count, index == 3 ? 1 : 0));
    case OpCode::ExpandDims: return when(index == 1, reduced_axes(output, input, 1));
    case OpCode::Split: return when(index == 0, reduced_axes(op.input(1).shape(), output, 1));
    case OpCode::SplitV: {
      const Sizes axis = reduced_axes(input, output, 1);
      Sizes sizes;
      for (const Tensor part : op.outputs()) sizes.push_back(part.shape()[static_cast<int>(axis[0])]);
      return when(index > 0, index == 1 ? sizes : axis);
    }
    case OpCode::ReverseV2: return when(index == 1, reduced_axes(input, output, count));
    case OpCode::TopKV2: return when(index == 1, {output.rank() > 0 ? output[-1] : 1});
    case OpCode::OneHot: return when(index == 1, {output[op.get(attr::axis)]});
    case OpCode::Range: return Sizes{index == 1 ? output.element_count() : index / 2};
    case OpCode::UnsortedSegmentMax:
    case OpCode::UnsortedSegmentMin:
    case OpCode::UnsortedSegmentProd:
    case OpCode::UnsortedSegmentSum: return when(index == 2, {output[0]});
    default: break;
  }
  const Axes axes = definition_of(op.code()).axes;
  if (index != axes.input) return std::nullopt;
  if (axes.form == Axes::Margins) return paddings_between(input, output);
  return when(axes.form == Axes::InInput, reduced_axes(input, output, count));
}

/// The sizes of the axes that an input indexes; none if it is not an index.
Sizes index_limits(Op op, int index) {
  const Shape& indices = op.input(index).shape();
  const Shape& output = op.output().shape();
  const auto leading = [&](const Shape& indexed) {
    Sizes sizes = indexed.sizes();
    sizes.resize(std::min<std::size_t>(sizes.size(), indices.rank() > 0 ? indices[-1] : 1));
    return sizes;
  };
  switch (op.code()) {
    case OpCode::Gather: return index == 1 ? Sizes{op.input(0).shape()[op.get(attr::axis)]} : Sizes{};
    case OpCode::GatherNd: return index == 1 ? leading(op.input(0).shape()) : Sizes{};
    case OpCode::EmbeddingLookup: return index == 0 ? Sizes{op.input(1).shape()[0]} : Sizes{};
    case OpCode::SparseToDense:
    case OpCode::ScatterNd: return index == 0 ? leading(output) : Sizes{};
    case OpCode::OneHot: return index == 0 ? Sizes{output[op.get(attr::axis)]} : Sizes{};
    case OpCode::ReverseSequence: return index == 1 ? Sizes{output[op.get(attr::seq_dim)] + 1} : Sizes{};
    case OpCode::RightShift: return index == 1 ? Sizes{8} : Sizes{};
    case OpCode::SegmentSum:
    case OpCode::UnsortedSegmentMax:
    case OpCode::UnsortedSegmentMin:
    case OpCode::UnsortedSegmentProd:
    case OpCode::UnsortedSegmentSum: return index == 1 ? Sizes{output[0]} : Sizes{};
    case OpCode::DynamicUpdateSlice: {
      Sizes starts;
      for (int axis = 0; index == 2 && axis < output.rank(); ++axis) {
        starts.push_back(output[axis] - op.input(1).shape()[axis] + 1);
      }
      return starts;
    }
    default: return {};
  }
}

bool is_divisor(Op op, int index) { return index == 1 && op.is_any({OpCode::Div, OpCode::FloorDiv, OpCode::FloorMod}); }

bool is_root_or_logarithm(Op op, int index) { return index == 0 && has_property(op, Property::NeedsPositive); }

bool is_base(Op op, int index) { return index == 0 && op.is(OpCode::Pow); }

bool needs_positive(Op op, int index) {
  return is_root_or_logarithm(op, index) || is_base(op, index) ||
         (is_divisor(op, index) && !is_float(op.input(1).dtype()));
}

/// Whether the results hold the input's values in their order.
bool keeps_order(Op op, int index) {
  return index == 0 &&
         (has_trait(op.code(), Trait::Reshapes) || has_property(op, Property::Converts) || op.is(OpCode::Cast));
}

/// Whether the results hold some of the input's values, in any order.
bool rearranges(Op op, int index) {
  const bool moves = has_trait(op.code(), Trait::MovesData) || definition_of(op.code()).axes.form == Axes::Margins;
  return moves && std::ranges::count(data_inputs(op), index) > 0;
}

/// Whether the result is positive if the graph's inputs are, as behind a filter bank and a small offset.
bool keeps_sign(Op op, int index) {
  if (has_property(op, Property::NonNegative) || op.is(OpCode::Sub)) return false;
  const bool combines = has_property(op, Property::AddsOperands) || has_property(op, Property::MultipliesOperands) ||
                        weight_layout(op.code()) || op.is(OpCode::Div);
  if (!combines)
    return index == 0 && (has_property(op, Property::Homogeneous) || has_property(op, Property::Accumulates));
  const auto is_never_negative = [&](int other) {
    const Tensor operand = op.input(other);
    if (other == index || (operand.is_graph_input() && operand != op.input(index))) return true;
    const Tensor constant = stored_constant(operand);
    if (!constant || operand.dtype() != DType::Float32) return false;
    const Array value = constant.real_value();
    return std::ranges::none_of(value.view<float>(), [](float element) { return element < 0; });
  };
  return std::ranges::all_of(data_inputs(op), is_never_negative);
}

using UseTest = bool (*)(Op op, int index);

/// Whether a reader `is_goal`, also behind those that the values `pass`.
bool leads_to(Tensor tensor, UseTest is_goal, UseTest pass) {
  std::set<int> seen;
  for (std::vector<Tensor> pending{tensor}; !pending.empty();) {
    const Tensor current = pending.back();
    pending.pop_back();
    if (!current || !seen.insert(current.id()).second) continue;
    for (const auto& [op, index] : current.uses()) {
      if (is_goal(op, index)) return true;
      if (keeps_order(op, index) || pass(op, index)) std::ranges::copy(op.outputs(), std::back_inserter(pending));
    }
  }
  return false;
}

bool reaches_root_or_logarithm(Tensor tensor) {
  return leads_to(tensor, is_root_or_logarithm,
                  [](Op op, int index) { return rearranges(op, index) || keeps_sign(op, index); });
}

void restrict_indices(Domain& domain, Sizes limits, bool in_order) {
  if (limits.empty()) return;
  if (!in_order || !domain.limits.empty()) {
    limits.insert(limits.end(), domain.limits.begin(), domain.limits.end());
    limits = {std::ranges::min(limits)};
  }
  domain.limits = std::move(limits);
}

}  // namespace

bool is_steep_at_zero(Tensor tensor) {
  const auto is_steep = [](Op op, int index) {
    return is_root_or_logarithm(op, index) || is_base(op, index) || is_divisor(op, index);
  };
  return is_float(tensor.dtype()) && leads_to(tensor, is_steep, rearranges);
}

Domain domain_of(Tensor tensor) {
  struct Visit {
    Tensor tensor;
    bool in_order;
  };
  Domain domain{.positive = is_float(tensor.dtype()) && reaches_root_or_logarithm(tensor)};
  std::vector<Visit> pending{{tensor, true}};
  std::set<std::pair<int, int>> seen;
  while (!pending.empty()) {
    const auto [current, in_order] = pending.back();
    pending.pop_back();
    if (!seen.emplace(current.graph().id(), current.id()).second) continue;
    for (const auto& [op, index] : current.uses()) {
      if (op.output_count() == 0 || !op.input(0)) continue;
      try {
        if (in_order && !domain.exactly) domain.exactly = structural_values(op, index);
        restrict_indices(domain, index_limits(op, index), in_order);
      } catch (const Error&) {
        continue;  // The stored shapes do not fit the operator, so they tell nothing.
      }
      domain.sorted |= op.is(OpCode::SegmentSum) && index == 1;
      domain.positive |= needs_positive(op, index);
      if (keeps_order(op, index) || rearranges(op, index)) {
        for (const Tensor result : op.outputs()) pending.push_back({result, in_order && keeps_order(op, index)});
      }
      // IF keeps its first input, the condition, to itself.
      const std::size_t argument = op.is(OpCode::If) ? index - 1 : index;
      for (const Graph callee : op.subgraphs()) {
        if (argument < callee.inputs().size()) pending.push_back({callee.inputs()[argument], in_order});
      }
    }
  }
  return domain;
}

}  // namespace tflpipe::data
