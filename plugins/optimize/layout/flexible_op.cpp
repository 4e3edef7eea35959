#include "layout/flexible_op.h"

#include <algorithm>

#include "cost.h"

namespace tflpipe::optimize {
namespace {

Tensor reordered(const Builder& builder, const Layout& layout, Tensor per_axis, std::int64_t fill) {
  return builder.ints(layout.apply(constant_ints(per_axis).value(), fill));
}

Tensor reordered_pairs(const Builder& builder, const Layout& layout, Tensor table) {
  const Ints old_amounts = constant_ints(table).value();
  Ints amounts;
  for (const int source : layout.sources()) {
    for (const int side : {0, 1}) amounts.push_back(source == Layout::none ? 0 : old_amounts.at((2 * source) + side));
  }
  return builder.constant(Array::from_ints(DType::Int32, {layout.new_rank(), 2}, amounts));
}

int reordered_mask(const Layout& layout, int mask) {
  int result = 0;
  for (int axis = 0; axis < layout.new_rank(); ++axis) {
    const int source = layout.sources()[axis];
    if (source != Layout::none) result |= ((mask >> source) & 1) << axis;
  }
  return result;
}

}  // namespace

std::optional<FlexibleOp> FlexibleOp::of(Op op) {
  auto map = is_pure(op) && is_ranked(op) ? axis_map(op) : std::nullopt;
  if (!map || (map->form == Axes::InInput && map->along.empty())) return std::nullopt;
  FlexibleOp flexible(op, std::move(*map));
  if (!flexible.has_plain_operands()) return std::nullopt;
  return flexible;
}

bool FlexibleOp::has_plain_operands() const {
  const auto is_movable = [](Tensor tensor) {
    return tensor && tensor.type().byte_size() > 0 && bit_width(tensor.dtype()) >= 8 && !tensor.is_sparse() &&
           !tensor.quantization().is_per_axis() && !tensor.block_quantization();
  };
  bool reads_activations = false;
  for (int i = 0; i < op_.input_count(); ++i) {
    const Tensor input = op_.input(i);
    if (!std::ranges::binary_search(operands(), i)) {
      if (!input.is_constant()) return false;
      continue;
    }
    if (!is_movable(input)) return false;
    // SELECT takes a vector condition to run along the first axis, where broadcasting would take the last.
    if (op_.is(OpCode::Select) && input.shape().rank() != rank()) return false;
    reads_activations = reads_activations || !stored_constant(input);
  }
  return reads_activations && std::ranges::all_of(op_.outputs(), is_movable);
}

// LiteRT has a kernel of its own, which rounds differently, for the 8-bit mean of an image's rows and columns.
bool FlexibleOp::changes_kernel(const Layout& layout) const {
  if (!op_.is(OpCode::Mean) || map_.drops_axes || bit_width(op_.output().dtype()) != 8) return false;
  return (rank() == 4 && map_.along == Ints{1, 2}) != (layout.new_rank() == 4 && axes_in(layout) == Ints{1, 2});
}

Ints FlexibleOp::axes_in(const Layout& layout) const {
  Ints axes = map_.along;
  for (std::int64_t& axis : axes) axis = layout.place_of(axis);
  std::ranges::sort(axes);
  return axes;
}

bool FlexibleOp::can_adopt(const Layout& layout) const {
  if (layout.new_rank() == 0 || layout.new_rank() > std::max(rank(), highest_broadcast_rank)) return false;
  if (std::ranges::any_of(map_.along, [&](std::int64_t axis) { return layout.place_of(axis) == Layout::none; }))
    return false;
  if (map_.form == Axes::Last && layout.sources().back() != rank() - 1) return false;
  if (changes_kernel(layout)) return false;

  // Adding or dropping an axis takes a RESHAPE.
  const auto suits = [](const Layout& held, const Shape& shape) {
    return held.is_permutation() || (held.suits(shape) && can_reshape_to(shape));
  };
  const Layout of_results = result_layout(layout);
  return std::ranges::all_of(operands(),
                             [&](int i) { return suits(operand_layout(i, layout), op_.input(i).shape()); }) &&
         std::ranges::all_of(op_.outputs(), [&](Tensor result) { return suits(of_results, result.shape()); });
}

Layout FlexibleOp::operand_layout(int index, const Layout& layout) const {
  return op_.is(OpCode::Pack) ? layout.without(map_.along) : layout.for_rank(op_.input(index).shape().rank());
}

Layout FlexibleOp::result_layout(const Layout& layout) const {
  return map_.drops_axes ? layout.without(map_.along) : layout;
}

Op FlexibleOp::adopt(const Builder& builder, const Layout& layout, std::vector<Tensor> inputs) const {
  Attributes attributes = op_.attributes();
  const Ints axes = axes_in(layout);

  switch (map_.form) {
    case Axes::Unknown:
    case Axes::Alike:
    case Axes::Last: break;
    case Axes::InOption: attributes.set(attr::axis, static_cast<int>(axes.front())); break;
    case Axes::InInput:
      inputs[map_.input] = inputs[map_.input].shape().rank() == 0 ? builder.index(axes.front()) : builder.ints(axes);
      break;
    case Axes::Margins: inputs[1] = reordered_pairs(builder, layout, inputs[1]); break;
    case Axes::Repeats: inputs[1] = reordered(builder, layout, inputs[1], 1); break;
    case Axes::StridedBounds:
      inputs[3] = reordered(builder, layout, inputs[3], 1);
      for (const Attr<int> mask : {attr::begin_mask, attr::end_mask}) {
        attributes.set(mask, reordered_mask(layout, op_.get(mask)));
      }
      [[fallthrough]];
    case Axes::Bounds:
      inputs[1] = reordered(builder, layout, inputs[1], 0);
      inputs[2] = reordered(builder, layout, inputs[2], 1);
      break;
  }
  return builder.copy(op_, inputs, std::move(attributes));
}

}  // namespace tflpipe::optimize
