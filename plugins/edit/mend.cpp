#include "mend.h"

#include <fmt/format.h>

#include <algorithm>

#include "ops/definition.h"
#include "targets/operands.h"
#include "tflpipe/builder.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe::edit {
namespace {

/// A constant may have other readers, so the operator gets one of its own.
void set_constant(Op op, int index, const Array& value) {
  const Tensor old = op.input(index);
  op.set_input(index, op.graph().add_constant(value, old ? old.quantization() : Quantization{}));
}

Mend with_sizes(Op old, int index, const Sizes& sizes) {
  if (constant_ints(old.input(index)) == sizes) return {};
  const Array value = Array::from_ints(old.input(index).dtype(), {std::ssize(sizes)}, sizes);
  return {[index, value](Op op) { set_constant(op, index, value); }};
}

void require_closed(const Resizing& resizing) {
  if (resizing.is_open) throw ModelError("it holds sizes as constants, which cannot follow a dynamic dimension");
}

Mend mend_reshape(Op old, Op op, const Resizing& resizing) {
  const bool has_operand = old.input(1) && old.input(1).dtype() == DType::Int32 && old.input(1).shape().rank() == 1;
  const Shape& input = op.input(0).shape();
  if ((has_operand && !old.input(1).is_constant()) || !input.is_static() ||
      input.sizes() == old.input(0).shape().sizes())
    return {};
  const Sizes written = has_operand ? *constant_ints(old.input(1)) : old.get(attr::new_shape);
  const bool has_open_size = std::ranges::count(written, -1) == 1;
  // A model that was made to be resized says what it means.
  if (has_open_size && !old.input(0).shape().is_static() && !resizing.batch) return {};

  const Sizes before = old.output().shape().sizes();
  std::optional<Sizes> target = resized_target(old.input(0).shape().sizes(), before, input.sizes(), resizing.batch);
  if (!target && has_open_size) return {};
  if (!target) {
    throw ModelError(fmt::format("it made {} of {}, which does not tell what to make of {}",
                                 to_string(old.output().shape()), to_string(old.input(0).shape()), to_string(input)));
  }
  const auto is_covered = [](std::int64_t given, std::int64_t needed) { return given == needed || given == -1; };
  if (std::ranges::equal(written, *target, is_covered)) return {};
  if (resizing.is_open) {
    for (std::size_t axis = 0; axis < before.size(); ++axis) {
      if ((*target)[axis] != before[axis]) (*target)[axis] = -1;
    }
    if (std::ranges::count(*target, -1) > 1) require_closed(resizing);
  }
  return {[sizes = *target](Op reshape) {
    reshape.set_input(1, Builder(reshape).ints(sizes));
    if (!reshape.get(attr::new_shape).empty()) reshape.set(attr::new_shape, sizes);
  }};
}

/// Pictures are mostly enlarged to meet an earlier one: this is the new size of the last that was `size` before.
std::optional<Sizes> size_of_earlier_picture(Op old, Op op, const Sizes& size) {
  std::optional<Sizes> found;
  for (const Op earlier : old.graph().ops()) {
    for (const Tensor tensor : earlier.inputs()) {
      if (!tensor || tensor.is_constant() || tensor.shape().rank() != 4 ||
          Sizes{tensor.shape()[1], tensor.shape()[2]} != size)
        continue;
      const Shape& shape = op.graph().tensor(tensor.id()).shape();
      if (shape.rank() == 4) found = {shape[1], shape[2]};
    }
    if (earlier == old) break;
  }
  return found;
}

Mend mend_resize(Op old, Op op, const Resizing& resizing) {
  const std::optional<Sizes> written = constant_ints(old.input(1));
  const Shape& before = old.input(0).shape();
  const Shape& after = op.input(0).shape();
  if (!written || written->size() != 2 || before.rank() != 4 || resizing.batch) return {};
  // A model that takes pictures of any size and makes them one size means that.
  if (before.dim(1).dynamic || before.dim(2).dynamic) return {};

  std::optional<Sizes> size = size_of_earlier_picture(old, op, *written);
  if (!size) {
    size = *written;
    for (const int axis : {1, 2}) {
      // With corners aligned, it is the gaps between pixels that multiply.
      const std::int64_t gap =
          old.get(attr::align_corners) && (*written)[axis - 1] % std::max<std::int64_t>(before[axis], 1) != 0 ? 1 : 0;
      const std::int64_t product = ((*written)[axis - 1] - gap) * (after[axis] - gap);
      if (after[axis] == before[axis]) continue;
      if (before[axis] <= gap || product % (before[axis] - gap) != 0) {
        throw ModelError(fmt::format("it resized {} to {}, and that ratio gives no whole size for {}", before[axis],
                                     (*written)[axis - 1], after[axis]));
      }
      (*size)[axis - 1] = (product / (before[axis] - gap)) + gap;
    }
  }
  if (size != written) require_closed(resizing);
  return with_sizes(old, 1, *size);
}

Mend mend_transposed_convolution(Op old, Op op, const Resizing& resizing) {
  std::optional<Sizes> sizes = constant_ints(old.input(0));
  const std::optional<Window2D> window = window_of(old);
  const Shape& before = old.input(2).shape();
  const Shape& after = op.input(2).shape();
  if (!sizes || sizes->size() != 4 || !window || before.sizes() == after.sizes()) return {};
  require_closed(resizing);

  const Sizes earlier = size_of_earlier_picture(old, op, {(*sizes)[1], (*sizes)[2]}).value_or(Sizes{});
  (*sizes)[0] = after[0];
  for (const int axis : {1, 2}) {
    const Window& along = axis == 1 ? window->height : window->width;
    const bool meets_earlier = !earlier.empty() && along.output_size(earlier[axis - 1]).size == after[axis];
    (*sizes)[axis] = meets_earlier ? earlier[axis - 1] : (*sizes)[axis] + ((after[axis] - before[axis]) * along.stride);
  }
  return with_sizes(old, 0, *sizes);
}

/// A pool over the whole picture stays one.
Mend mend_pool(Op old, Op op, const Resizing& resizing) {
  const Shape& before = old.input(0).shape();
  const Shape& after = op.input(0).shape();
  const bool was_global = before.rank() == 4 && !before.dim(1).dynamic && !before.dim(2).dynamic &&
                          old.get(attr::filter_height) == before[1] && old.get(attr::filter_width) == before[2] &&
                          old.output().shape()[1] == 1 && old.output().shape()[2] == 1;
  if (!was_global || (before[1] == after[1] && before[2] == after[2])) return {};
  require_closed(resizing);
  return {[height = static_cast<int>(after[1]), width = static_cast<int>(after[2])](Op pool) {
            pool.set_attributes(Attributes(pool.attributes())
                                    .set(attr::filter_height, height)
                                    .set(attr::filter_width, width)
                                    .set(attr::padding, Padding::Valid));
          },
          fmt::format("it pooled all of {}x{}, and now pools all of {}x{}", before[1], before[2], after[1], after[2])};
}

/// A slice that ran through a whole axis still does, and one that trimmed its ends trims as much.
Mend mend_slice(Op old, Op op, const std::vector<SliceRange>& ranges, const Resizing& resizing) {
  const Shape& before = old.input(0).shape();
  const Shape& after = op.input(0).shape();
  if (before.rank() != after.rank()) return {};
  const bool is_strided = old.is(OpCode::StridedSlice);
  const bool entries_are_axes =
      old.get(attr::ellipsis_mask) == 0 && old.get(attr::new_axis_mask) == 0 && !old.get(attr::offset);
  Sizes ends = *constant_ints(old.input(2));
  std::string warning;
  for (int axis = 0; axis < before.rank(); ++axis) {
    if (before[axis] == after[axis] || before.dim(axis).dynamic) continue;
    const auto is_set = [&](Attr<int> mask) { return ((old.get(mask) >> axis) & 1) != 0; };
    const SliceRange range = ranges[axis];
    if (entries_are_axes && (axis >= std::ssize(ends) || ends[axis] < 0 || is_set(attr::end_mask))) continue;
    const bool ran_through =
        range.stride > 0 && range.begin < range.stride && range.begin + (range.count * range.stride) >= before[axis];
    if (entries_are_axes && ran_through && !is_set(attr::shrink_axis_mask)) {
      const std::int64_t open_end = is_strided ? std::numeric_limits<std::int32_t>::max() : -1;
      ends[axis] = resizing.is_open ? open_end : after[axis] - (is_strided ? 0 : range.begin);
    } else if (entries_are_axes && range.stride == 1 && 2 * range.count > before[axis] && !resizing.is_open) {
      ends[axis] = std::max<std::int64_t>(range.count + after[axis] - before[axis], 0) + (is_strided ? range.begin : 0);
      warning = fmt::format("it took {} of {} along axis {}, and now leaves out as many of {}", range.count,
                            before[axis], axis, after[axis]);
    } else if (entries_are_axes || !ran_through) {
      warning = fmt::format("its bounds along axis {} are kept, though that went from {} to {}", axis, before[axis],
                            after[axis]);
    }
  }
  return {with_sizes(old, 2, ends).apply, warning};
}

Mend mend_broadcast(Op old, Op op, const Resizing& resizing) {
  std::optional<Sizes> sizes = constant_ints(old.input(1));
  const Shape& before = old.input(0).shape();
  if (!sizes || before.rank() > std::ssize(*sizes)) return {};
  for (int axis = -before.rank(); axis < 0; ++axis) {
    if (sizes->end()[axis] == before[axis]) sizes->end()[axis] = op.input(0).shape()[axis];
  }
  if (sizes != constant_ints(old.input(1))) require_closed(resizing);
  return with_sizes(old, 1, *sizes);
}

/// A constant part, such as a class token, is repeated for each sample of a batch.
Mend mend_concatenation(Op old, Op op, const Resizing& resizing) {
  if (resizing.batch != 1 || old.output().shape().normalize(old.get(attr::axis)) == 0) return {};
  std::int64_t rows = 1;
  for (const Tensor part : op.inputs()) rows = std::max(rows, part.shape()[0]);
  const auto is_short = [rows](Tensor part) { return part.is_constant() && part.shape()[0] == 1 && rows > 1; };
  if (std::ranges::none_of(old.inputs(), is_short)) return {};
  require_closed(resizing);
  return {[=](Op concatenation) {
    for (int index = 0; index < concatenation.input_count(); ++index) {
      const Tensor part = concatenation.input(index);
      if (is_short(part)) set_constant(concatenation, index, part.value().gathered(0, Sizes(rows, 0)));
    }
  }};
}

/// Converters leave out the RESHAPE that gives an operand its batch axis back where broadcasting does the same.
Mend mend_operands(Op old, Op op, const Resizing& resizing) {
  const Shape& result = old.output().shape();
  if (resizing.batch != 1 || result.rank() == 0 || result[0] != 1 || result.element_count() == 0) return {};
  std::vector<std::pair<int, Shape>> targets;
  for (int index = 0; index < old.input_count(); ++index) {
    const Shape& before = old.input(index).shape();
    const std::int64_t rows = op.input(index).shape().element_count() / result.element_count();
    if (before.rank() < result.rank() && before.element_count() == result.element_count() && rows > 1)
      targets.emplace_back(index, result.fixed().with(0, rows));
  }
  if (targets.empty()) return {};
  require_closed(resizing);
  return {[targets](Op reader) {
    for (const auto& [index, shape] : targets)
      reader.set_input(index, Builder(reader).reshape(reader.input(index), shape));
  }};
}

/// The runtime would take more features for more rows.
void check_features(Op old, Op op, const Resizing& resizing) {
  const Shape& before = old.input(0).shape();
  const Shape& after = op.input(0).shape();
  if (before.rank() == 0 || !before.is_static() || !after.is_static() || before == after) return;
  const std::int64_t features = old.input(1).shape()[-1];
  const bool only_rows_change = before[-1] == features ? after[-1] == features : before.without(0) == after.without(0);
  if (!only_rows_change && !(resizing.batch && before.rank() == 1)) {
    throw ModelError(fmt::format("its weights are for {} features, but its input went from {} to {}", features,
                                 to_string(before), to_string(after)));
  }
}

}  // namespace

Mend mend_for(Op old, Op op, const Resizing& resizing) {
  if (op.is(OpCode::Reshape)) return mend_reshape(old, op, resizing);
  if (op.is(OpCode::Concatenation)) return mend_concatenation(old, op, resizing);
  if (targets::is_transposed(op)) return mend_transposed_convolution(old, op, resizing);
  if (has_property(op, Property::Resizes))
    return (has_property(op, Property::TakesPictures) ? mend_resize : mend_broadcast)(old, op, resizing);
  if (window_of(op) && !weight_layout(op.code())) return mend_pool(old, op, resizing);
  if (has_trait(old, Trait::Broadcasts)) return mend_operands(old, op, resizing);
  if (const auto ranges = slice_ranges(old)) return mend_slice(old, op, *ranges, resizing);
  if (op.is(OpCode::FullyConnected)) check_features(old, op, resizing);
  if (op.is(OpCode::AssignVariable) && old.input(1).shape().sizes() != op.input(1).shape().sizes())
    throw ModelError("the variable that it writes has a fixed shape");
  return {};
}

}  // namespace tflpipe::edit
