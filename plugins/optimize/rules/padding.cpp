// Explicit padding and cropping around convolutions and pools.

#include <algorithm>
#include <limits>

#include "match/selection.h"
#include "match/symbolic.h"
#include "ops/network/windows.h"
#include "rule.h"

namespace tflpipe::optimize {
namespace {

struct Margin {
  std::int64_t before = 0;
  std::int64_t after = 0;
  bool operator==(const Margin&) const = default;
};
/// One for each axis.
using Margins = std::vector<Margin>;

std::optional<Margins> margins_in(Tensor table) {
  const auto amounts = constant_ints(table);
  if (!amounts || std::ranges::any_of(*amounts, [](std::int64_t amount) { return amount < 0; })) return std::nullopt;
  Margins margins;
  for (std::size_t i = 0; i + 1 < amounts->size(); i += 2) margins.push_back({(*amounts)[i], (*amounts)[i + 1]});
  return margins;
}

std::optional<Margins> margins_of(Op pad) {
  return targets::pads_with_value(pad) && keeps_encoding(pad) ? margins_in(pad.input(1)) : std::nullopt;
}

Tensor table_of(const Builder& builder, const Margins& margins) {
  Ints amounts;
  for (const Margin margin : margins) amounts.insert(amounts.end(), {margin.before, margin.after});
  return builder.constant(Array::from_ints(DType::Int32, {std::ssize(margins), 2}, amounts));
}

std::optional<float> fill_of(Op pad) { return pad.input(2) ? uniform_value(stored_constant(pad.input(2))) : 0.0F; }

// A maximum cannot tell such a fill from no cell at all.
bool fills_with_lowest(Op pad) {
  const auto fill = fill_of(pad);
  const TensorType& type = pad.output().type();
  if (!fill) return false;
  if (*fill <= 0 && is_non_negative(pad.input(0))) return true;
  if (!type.is_quantized()) return *fill <= std::numeric_limits<float>::lowest();
  return *fill <=
         type.quantization.scale() * static_cast<float>(range_of(type.dtype).min - type.quantization.zero_point());
}

// Whether VALID windows over the padded input are those of SAME. Padding that no window reaches does not matter.
bool equals_same_padding(const std::vector<Window>& windows, const Shape& input, const Margins& margins) {
  if (margins.front() != Margin{} || margins.back() != Margin{}) return false;
  for (int axis = 1; axis <= std::ssize(windows); ++axis) {
    Window valid = windows[axis - 1];
    Window same = valid;
    valid.padding = Padding::Valid;
    same.padding = Padding::Same;
    const Dim size = input.dim(axis);
    const Margin margin = margins[axis];
    // With a stride, the amounts of SAME depend on the size.
    if (size.dynamic && same.stride > 1 && (same.size > 1 || margin != Margin{})) return false;
    if (margin.before != same.pad_before(size.size)) return false;
    if (valid.output_size(size + margin.before + margin.after) != same.output_size(size)) return false;
  }
  return true;
}

Outcome fuse_padding(Op op, Editor& /*editor*/) {
  const Op pad = source_of(op.input(0));
  const auto margins = margins_of(pad);
  if (!margins) return no_match();
  const std::vector<Window> windows = network::spatial_windows(op);
  if (op.get(attr::padding) != Padding::Valid) return decline("the operator pads as well");
  if (op.is(OpCode::MaxPool2D) ? !fills_with_lowest(pad) : fill_of(pad) != 0.0F) return decline("the fill would count");
  if (!equals_same_padding(windows, pad.input(0).shape(), *margins))
    return decline("the amounts are not those of SAME");
  op.set_input(0, pad.input(0));
  op.set(attr::padding, Padding::Same);
  return changed();
}

Outcome merge_pads(Op outer, Editor& editor) {
  const Op inner = private_source_of(outer.input(0));
  const auto first = margins_of(inner);
  auto margins = first ? margins_of(outer) : std::nullopt;
  if (!margins) return no_match();
  if (!fill_of(inner) || fill_of(inner) != fill_of(outer)) return decline("the fills differ");
  std::ranges::transform(*margins, *first, margins->begin(),
                         [](Margin a, Margin b) { return Margin{a.before + b.before, a.after + b.after}; });
  outer.set_input(0, inner.input(0));
  outer.set_input(1, table_of(editor, *margins));
  return changed();
}

// Zeros do as well as the lowest value if nothing is negative, and no window of the pool holds padding alone.
bool could_fill_with_zeros(Op pad, const Margins& margins) {
  const Op pool = private_reader_of(pad.output());
  if (!pool.is(OpCode::MaxPool2D) || pool.get(attr::padding) != Padding::Valid) return false;
  if (!is_non_negative(pad.input(0)) || !fills_with_lowest(pad)) return false;
  const std::vector<Window> windows = network::spatial_windows(pool);
  const auto is_narrow = [&](int axis) {
    return std::max(margins[axis].before, margins[axis].after) < windows[axis - 1].size;
  };
  return margins[0] == Margin{} && margins[3] == Margin{} && is_narrow(1) && is_narrow(2);
}

Outcome spell_as_pad(Op pad, Editor& editor) {
  const auto margins = margins_of(pad);
  if (!margins || !pad.input(2)) return no_match();
  if (fill_of(pad) == 0.0F) return editor.replace(pad, editor.op(OpCode::Pad, {pad.input(0), pad.input(1)}));
  if (!could_fill_with_zeros(pad, *margins)) return no_match();
  pad.output().only_reader().set_input(0, editor.op(OpCode::Pad, {pad.input(0), pad.input(1)}));
  return changed();
}

// What a slice of unit strides cuts off each axis.
std::optional<Margins> crop_of(Op slice) {
  const auto selection = Selection::of(slice);
  if (!selection || !selection->has_unit_strides()) return std::nullopt;
  Margins margins;
  for (int axis = 0; axis < selection->rank(); ++axis) {
    const SliceRange& range = (*selection)[axis];
    margins.push_back({range.begin, slice.input(0).shape()[axis] - range.begin - range.count});
  }
  return margins;
}

// False if that would leave less than nothing.
bool subtract(Margins& margins, const Margins& crop) {
  std::ranges::transform(margins, crop, margins.begin(),
                         [](Margin a, Margin b) { return Margin{a.before - b.before, a.after - b.after}; });
  return std::ranges::all_of(margins, [](Margin margin) { return margin.before >= 0 && margin.after >= 0; });
}

bool has_unit_strides(Op conv) { return conv.get(attr::stride_h) == 1 && conv.get(attr::stride_w) == 1; }

// At stride 1, each cell cropped from the result is one cell less to pad, as in a causal convolution.
Outcome crop_by_padding_less(Op slice, Editor& editor) {
  const Op conv = private_source_of(slice.input(0));
  if (!targets::is_convolution(conv) || conv.get(attr::padding) != Padding::Valid) return no_match();
  const Op pad = private_source_of(conv.input(0));
  auto margins = margins_of(pad);
  const auto crop = margins ? crop_of(slice) : std::nullopt;
  if (!crop || crop->back() != Margin{} || fill_of(pad) != 0.0F) return no_match();
  if (!has_unit_strides(conv) || !subtract(*margins, *crop))
    return decline("the crop discards more than the padding made");

  std::vector<Tensor> inputs = conv.inputs();
  inputs[0] = editor.op(OpCode::Pad, {pad.input(0), table_of(editor, *margins)});
  return editor.replace(slice, editor.copy(conv, inputs).output());
}

// A transposed convolution's SAME crops what a convolution's SAME would pad.
Outcome fuse_crop(Op slice, Editor& editor) {
  const Op conv = private_source_of(slice.input(0));
  if (!targets::is_transposed(conv) || conv.get(attr::padding) != Padding::Valid) return no_match();
  const auto crop = crop_of(slice);
  const Shape& shape = slice.output().shape();
  if (!crop || !shape.is_static() || !conv.input(2).shape().is_static()) return no_match();
  if (!equals_same_padding(network::spatial_windows(conv), shape, *crop))
    return decline("the crop is not that of SAME");

  std::vector<Tensor> inputs = conv.inputs();
  inputs[0] = editor.ints(shape.sizes());
  return editor.replace(
      slice, editor.copy(conv, inputs, Attributes(conv.attributes()).set(attr::padding, Padding::Same)).output());
}

/// SPACE_TO_BATCH_ND, a convolution and BATCH_TO_SPACE_ND, with all lists for two spatial axes.
struct Atrous {
  Op to_batch;
  Op conv;
  Ints block;
  Margins margins;
  /// For a one-dimensional convolution, the unit axis that is added around it.
  std::optional<int> added_axis;
};

// What is padded and not cropped again. Where sizes are dynamic, both tables hold the same computed filler.
std::optional<Margins> net_margins(Tensor paddings, Tensor crops, std::int64_t axis_count) {
  const Shape table{axis_count, 2};
  if (paddings.shape() != table || crops.shape() != table) return std::nullopt;
  Margins margins;
  for (std::int64_t i = 0; i < table.element_count(); i += 2) {
    const auto before = trace_element(paddings, i).minus(trace_element(crops, i));
    const auto after = trace_element(paddings, i + 1).minus(trace_element(crops, i + 1));
    if (!before || !after || *before < 0 || *after < 0) return std::nullopt;
    margins.push_back({*before, *after});
  }
  return margins;
}

// The shapes on the way are unknown if the tables are computed.
Op feeder_of(Op op) {
  return op && op.input(0).use_count() == 1 && is_pure(op.input(0).producer()) ? op.input(0).producer() : Op();
}

std::optional<Atrous> match_atrous(Op to_space) {
  const auto block = constant_ints(to_space.input(1));
  if (!block || block->empty() || block->size() > 2) return std::nullopt;
  const bool is_1d = block->size() == 1;
  const Op squeeze = is_1d ? private_source_of(to_space.input(0)) : to_space;
  const Op conv = feeder_of(squeeze);
  if (!targets::is_convolution(conv)) return std::nullopt;
  const Op expand = is_1d ? private_source_of(conv.input(0)) : conv;
  const Op to_batch = feeder_of(expand);
  if (!to_batch.is(OpCode::SpaceToBatchNd) || !keeps_encoding(to_batch) || !keeps_encoding(to_space))
    return std::nullopt;
  if (block != constant_ints(to_batch.input(1)) || to_batch.input(0).shape().rank() != std::ssize(*block) + 2)
    return std::nullopt;

  const auto margins = net_margins(to_batch.input(2), to_space.input(2), std::ssize(*block));
  if (!margins) return std::nullopt;
  Atrous atrous{to_batch, conv, *block, *margins, std::nullopt};
  if (is_1d) {
    const int axis = is_unit(conv.input(0).shape().dim(1)) ? 1 : 2;
    const auto adds_axis = [&](Op reshape, Tensor flat, Tensor image) {
      return has_trait(reshape, Trait::Reshapes) && keeps_encoding(reshape) && can_reshape_to(flat.shape()) &&
             flat.shape().rank() == 3 && flat.shape().inserted(axis, 1) == image.shape();
    };
    if (!adds_axis(expand, expand.input(0), expand.output()) || !adds_axis(squeeze, squeeze.output(), squeeze.input(0)))
      return std::nullopt;
    atrous.added_axis = axis;
    atrous.block.insert(atrous.block.begin() + axis - 1, 1);
    atrous.margins.insert(atrous.margins.begin() + axis - 1, Margin{});
  }
  atrous.margins = {{}, atrous.margins.at(0), atrous.margins.at(1), {}};
  return atrous;
}

// The PAD that this makes is then fused as SAME, or removed if it is empty.
Outcome recognize_dilation(Op to_space, Editor& editor) {
  const auto atrous = match_atrous(to_space);
  if (!atrous) return no_match();
  const Op conv = atrous->conv;
  if (conv.get(attr::padding) != Padding::Valid || !has_unit_strides(conv))
    return decline("the convolution pads or strides");
  if (targets::is_hybrid(conv)) return decline("a dynamic-range kernel would quantise the new batches differently");
  Tensor x = atrous->to_batch.input(0);
  if (atrous->added_axis) x = editor.reshape(x, x.shape().inserted(*atrous->added_axis, 1));

  std::vector<Tensor> inputs = conv.inputs();
  inputs[0] = editor.op(OpCode::Pad, {x, table_of(editor, atrous->margins)});
  Attributes attributes = conv.attributes();
  attributes.set(attr::dilation_h, conv.get(attr::dilation_h) * static_cast<int>(atrous->block[0]));
  attributes.set(attr::dilation_w, conv.get(attr::dilation_w) * static_cast<int>(atrous->block[1]));
  const Tensor y = editor.copy(conv, inputs, attributes).output();
  return editor.replace(to_space, atrous->added_axis ? editor.reshape(y, y.shape().without(*atrous->added_axis)) : y);
}

}  // namespace

Rules padding_rules() {
  const std::vector<OpCode> slices{OpCode::Slice, OpCode::StridedSlice};
  return {
      {"fuse-padding",
       "Turns a PAD before a VALID convolution or max-pool into SAME",
       {OpCode::Conv2D, OpCode::DepthwiseConv2D, OpCode::Conv3D, OpCode::MaxPool2D},
       fuse_padding},
      {"merge-pads", "Makes one pad of two", {OpCode::Pad, OpCode::PadV2}, merge_pads},
      {"spell-as-pad", "Turns PADV2 into PAD where zeros do as well", {OpCode::PadV2}, spell_as_pad},
      {"crop-by-padding-less", "Replaces the crop after a convolution by less padding before it", slices,
       crop_by_padding_less},
      {"fuse-crop", "Turns a crop after a VALID transposed convolution into SAME", slices, fuse_crop},
      {"recognize-dilation",
       "Turns SPACE_TO_BATCH_ND, a convolution and BATCH_TO_SPACE_ND into a dilated convolution",
       {OpCode::BatchToSpaceNd},
       recognize_dilation,
       AnyShape},
  };
}

}  // namespace tflpipe::optimize
