#include "layout/flexible_op.h"

#include <algorithm>
#include <numeric>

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

bool is_plain_strided_slice(Op op) {
  return op.get(attr::ellipsis_mask) == 0 && op.get(attr::new_axis_mask) == 0 && op.get(attr::shrink_axis_mask) == 0 &&
         op.input(1).shape().element_count() == op.input(0).shape().rank();
}

}  // namespace

std::optional<FlexibleOp::Kind> FlexibleOp::kind_of(Op op) {
  switch (op.code()) {
    case OpCode::L2Normalization:
    case OpCode::LogSoftmax:
    case OpCode::Softmax: return Kind::AlongLastAxis;
    case OpCode::Concatenation:
    case OpCode::Gather:
    case OpCode::Pack:
    case OpCode::Unpack: return Kind::AxisOption;
    case OpCode::ArgMax:
    case OpCode::ArgMin:
    case OpCode::Cumsum:
    case OpCode::Split:
    case OpCode::SplitV: return Kind::AxesInput;
    case OpCode::MirrorPad:
    case OpCode::Pad:
    case OpCode::PadV2: return Kind::Pad;
    case OpCode::Slice: return Kind::Slice;
    case OpCode::StridedSlice: return Kind::StridedSlice;
    case OpCode::Tile: return Kind::Tile;
    default:
      if (has_trait(op, Trait::Reduces)) return Kind::AxesInput;
      return has_trait(op, Trait::Elementwise) ? std::optional(Kind::Elementwise) : std::nullopt;
  }
}

FlexibleOp::FlexibleOp(Op op, Kind kind) : op_(op), kind_(kind) {
  if (kind == Kind::Elementwise || op.is_any({OpCode::Concatenation, OpCode::Pack})) {
    operands_.resize(op.input_count());
    std::iota(operands_.begin(), operands_.end(), 0);
    rank_ = op.output().shape().rank();
  } else {
    operands_ = {data_index(op)};
    rank_ = op.input(operands_.front()).shape().rank();
  }
}

std::optional<FlexibleOp> FlexibleOp::of(Op op) {
  const auto kind = kind_of(op);
  if (!kind || !is_pure(op) || !is_ranked(op)) return std::nullopt;
  FlexibleOp flexible(op, *kind);
  if (flexible.rank_ == 0 || !flexible.has_plain_operands() || !flexible.find_axes()) return std::nullopt;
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
    if (!std::ranges::binary_search(operands_, i)) {
      if (!input.is_constant()) return false;
      continue;
    }
    if (!is_movable(input)) return false;
    // SELECT takes a vector condition to run along the first axis, where broadcasting would take the last.
    if (op_.is(OpCode::Select) && input.shape().rank() != rank_) return false;
    reads_activations = reads_activations || !stored_constant(input);
  }
  return reads_activations && std::ranges::all_of(op_.outputs(), is_movable);
}

bool FlexibleOp::find_axes() {
  if (kind_ == Kind::StridedSlice) return is_plain_strided_slice(op_);
  if (kind_ == Kind::AlongLastAxis) axes_ = {rank_ - 1};
  if (kind_ != Kind::AxisOption && kind_ != Kind::AxesInput) return true;
  if (op_.is(OpCode::Gather) && (op_.input(1).shape().rank() != 1 || op_.get(attr::batch_dims) != 0)) return false;

  if (kind_ == Kind::AxisOption || op_.is_any({OpCode::Split, OpCode::SplitV})) {
    if (const auto axis = axis_of(op_)) axes_ = {*axis};
    axes_input_ = op_.is(OpCode::Split) ? 0 : 2;
  } else {
    axes_ = reduced_axes(op_).value_or(Ints{});
  }
  results_lack_axes_ = op_.output().shape().rank() < rank_;
  return !axes_.empty();
}

// LiteRT has a kernel of its own, which rounds differently, for the 8-bit mean of an image's rows and columns.
bool FlexibleOp::changes_kernel(const Layout& layout) const {
  if (!op_.is(OpCode::Mean) || results_lack_axes_ || bit_width(op_.output().dtype()) != 8) return false;
  return (rank_ == 4 && axes_ == Ints{1, 2}) != (layout.new_rank() == 4 && axes_in(layout) == Ints{1, 2});
}

Ints FlexibleOp::axes_in(const Layout& layout) const {
  Ints axes = axes_;
  for (std::int64_t& axis : axes) axis = layout.place_of(axis);
  std::ranges::sort(axes);
  return axes;
}

bool FlexibleOp::can_adopt(const Layout& layout) const {
  if (layout.new_rank() == 0 || layout.new_rank() > std::max(rank_, highest_broadcast_rank)) return false;
  if (std::ranges::any_of(axes_, [&](std::int64_t axis) { return layout.place_of(axis) == Layout::none; }))
    return false;
  if (kind_ == Kind::AlongLastAxis && layout.sources().back() != rank_ - 1) return false;
  if (changes_kernel(layout)) return false;

  // Adding or dropping an axis takes a RESHAPE.
  const auto suits = [](const Layout& held, const Shape& shape) {
    return held.is_permutation() || (held.suits(shape) && can_reshape_to(shape));
  };
  const Layout of_results = result_layout(layout);
  return std::ranges::all_of(operands_,
                             [&](int i) { return suits(operand_layout(i, layout), op_.input(i).shape()); }) &&
         std::ranges::all_of(op_.outputs(), [&](Tensor result) { return suits(of_results, result.shape()); });
}

Layout FlexibleOp::operand_layout(int index, const Layout& layout) const {
  return op_.is(OpCode::Pack) ? layout.without(axes_) : layout.for_rank(op_.input(index).shape().rank());
}

Layout FlexibleOp::result_layout(const Layout& layout) const {
  return results_lack_axes_ ? layout.without(axes_) : layout;
}

Op FlexibleOp::adopt(const Builder& builder, const Layout& layout, std::vector<Tensor> inputs) const {
  Attributes attributes = op_.attributes();
  const Ints axes = axes_in(layout);

  switch (kind_) {
    case Kind::Elementwise:
    case Kind::AlongLastAxis: break;
    case Kind::AxisOption: attributes.set(attr::axis, static_cast<int>(axes.front())); break;
    case Kind::AxesInput:
      inputs[axes_input_] = inputs[axes_input_].shape().rank() == 0 ? builder.index(axes.front()) : builder.ints(axes);
      break;
    case Kind::Pad: inputs[1] = reordered_pairs(builder, layout, inputs[1]); break;
    case Kind::Tile: inputs[1] = reordered(builder, layout, inputs[1], 1); break;
    case Kind::StridedSlice:
      inputs[3] = reordered(builder, layout, inputs[3], 1);
      for (const Attr<int> mask : {attr::begin_mask, attr::end_mask}) {
        attributes.set(mask, reordered_mask(layout, op_.get(mask)));
      }
      [[fallthrough]];
    case Kind::Slice:
      inputs[1] = reordered(builder, layout, inputs[1], 0);
      inputs[2] = reordered(builder, layout, inputs[2], 1);
      break;
  }
  return builder.copy(op_, inputs, std::move(attributes));
}

}  // namespace tflpipe::optimize
