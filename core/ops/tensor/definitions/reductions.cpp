// Operators that combine the elements along axes. Floats are combined in the order of the reference kernels.

#include <algorithm>
#include <bit>
#include <cmath>

#include "ops/conditions.h"
#include "ops/resolved/elementwise.h"
#include "ops/tensor/folds.h"
#include "ops/tensor/view.h"

namespace tflpipe {
namespace tensor_ops {
namespace {

std::vector<bool> reduced_axes(const Shape& input, const Array& axes) {
  std::vector<bool> reduced(input.rank());
  if (input.rank() == 0) return reduced;
  for (const std::int64_t axis : integers(axes)) reduced[input.normalize(axis)] = true;
  return reduced;
}

Shape reduced_shape(const Shape& input, const Array& axes, bool keep_dims) {
  const std::vector<bool> reduced = reduced_axes(input, axes);
  std::vector<Dim> dims;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!reduced[axis]) dims.push_back(input.dim(axis));
    else if (keep_dims) dims.emplace_back(1);
  }
  return Shape(std::move(dims));
}

Shape reduction_shape(const ShapeQuery& query) {
  return reduced_shape(query.shapes[0], query.values[1], query.op.get(attr::keep_dims));
}

/// `values` are the elements of input 0, in any type.
template <class Total, class T, class Combine>
std::vector<Total> fold_axes(Inputs in, std::span<const T> values, Total start, Combine combine) {
  const StridedView source = view_of(in[0]);
  const StridedView target = reduction_targets(in[0].shape(), in[1]);
  std::vector<Total> totals(reduced_shape(in[0].shape(), in[1], true).element_count(), start);
  for (Runs run{&source, &target}; run; ++run) {
    const T* __restrict x = &values[run.offset(0)];
    Total* __restrict total = &totals[run.offset(1)];
    const std::int64_t length = run.length();
    if (run.step(1) == 0) {
      for (std::int64_t i = 0; i < length; ++i) *total = combine(*total, x[i]);
    } else {
      for (std::int64_t i = 0; i < length; ++i) total[i] = combine(total[i], x[i]);
    }
  }
  return totals;
}

/// How many elements go into each of the result's.
std::int64_t terms(Inputs in, Outputs out) { return out[0].size() == 0 ? 0 : std::ssize(in[0]) / std::ssize(out[0]); }

void reduce_plain(Fold fold, Op op, Inputs in, Outputs out) {
  const std::int64_t divisor = op.is(OpCode::Mean) ? terms(in, out) : 1;
  compute_widened(op, in[0], out[0], [&]<class T>(std::span<const T> values) {
    std::vector<T> totals;
    with_fold<T>(fold, in[0].dtype(), [&](T start, auto combine) { totals = fold_axes(in, values, start, combine); });
    if (divisor > 1) std::ranges::for_each(totals, [divisor](T& total) { total /= static_cast<T>(divisor); });
    return totals;
  });
}

/// The scales of an operator from one quantised activation to another.
struct Rescaling {
  std::int32_t zero_point;
  double ratio;
  DType dtype;
  ResolvedOutput output;

  explicit Rescaling(Op op)
      : zero_point(static_cast<std::int32_t>(op.input(0).quantization().zero_point())),
        ratio(static_cast<double>(op.input(0).quantization().scale()) / op.output().quantization().scale()),
        dtype(common_dtype(op)) {
    if (!is_quantized_activation(op.input(0).type()) || !is_quantized_activation(op.output().type())) {
      no_kernel_for_types(op);
    }
    output = resolve_output(op);
  }

  /// Adds the result's zero point, and saturates.
  Array store(const Shape& shape, Ints steps) const {
    for (std::int64_t& step : steps)
      step = std::clamp<std::int64_t>(step + output.zero_point, output.clamp.min, output.clamp.max);
    return Array::from_ints(dtype, shape, steps);
  }
};

std::vector<std::uint32_t> raw_sums(Inputs in) {
  const auto sum = [&](auto values) { return fold_axes(in, values, std::uint32_t{0}, std::plus<std::uint32_t>()); };
  switch (in[0].dtype()) {
    case DType::Int8: return sum(in[0].view<std::int8_t>());
    case DType::UInt8: return sum(in[0].view<std::uint8_t>());
    default: return sum(in[0].view<std::int16_t>());
  }
}

void sum_quantized(Op op, Inputs in, Outputs out) {
  const Rescaling rescaling(op);
  const std::int64_t count = terms(in, out);
  if (count == 0) {
    out[0] = Array::zeros(out[0].dtype(), out[0].shape());
    return;
  }
  const ResolvedSum resolved = resolve_sum(op, count);
  Ints steps;
  steps.reserve(out[0].size());
  for (const std::uint32_t sum : raw_sums(in))
    steps.push_back(resolved.multiplier.apply(static_cast<std::int32_t>(sum - (resolved.input_zero_point * count))));
  out[0] = rescaling.store(out[0].shape(), std::move(steps));
}

/// The output's scale is spread evenly over the factors, so that no partial product overflows.
void product_quantized(Op op, Inputs in, Outputs out) {
  const Rescaling rescaling(op);
  if (terms(in, out) == 0) no_kernel_for_types(op);
  const double share =
      std::pow(static_cast<double>(op.output().quantization().scale()), 1.0 / static_cast<double>(terms(in, out)));
  const Multiplier multiplier = Multiplier::of(op.input(0).quantization().scale() / share);
  const Ints values = in[0].to_ints();
  constexpr std::int64_t no_factor = std::numeric_limits<std::int64_t>::min();
  Ints steps =
      fold_axes(in, std::span(values), no_factor, [&](std::int64_t product, std::int64_t value) -> std::int64_t {
        const std::int64_t factor = value - rescaling.zero_point;
        return product == no_factor ? factor : multiplier.apply_wide(product * factor);
      });
  for (std::int64_t& step : steps) step = multiplier.apply_wide(step);
  out[0] = rescaling.store(out[0].shape(), std::move(steps));
}

bool has_scale(Op op) { return op.input(0).type().is_quantized() && !is_plain_integer(op.input(0).type()); }

template <Fold Kind>
void reduce(Op op, Inputs in, Outputs out) {
  if (!has_scale(op) || Kind == Fold::Max || Kind == Fold::Min) return reduce_plain(Kind, op, in, out);
  return Kind == Fold::Sum ? sum_quantized(op, in, out) : product_quantized(op, in, out);
}

template <class T>
std::vector<T> running_sums(Op op, Inputs in, std::span<const T> values) {
  const Shape& shape = in[0].shape();
  const int axis = shape.normalize(integer(in[1], "the axis"));
  const std::int64_t size = shape[axis];
  const std::int64_t inner = volume(shape, axis + 1, shape.rank());
  const bool reverse = op.get(attr::reverse);
  const bool exclusive = op.get(attr::exclusive);
  std::vector<T> sums(values.size());
  for (std::int64_t line = 0; !values.empty() && line < std::ssize(values) / size; ++line) {
    T total = 0;
    for (std::int64_t step = 0; step < size; ++step) {
      const std::int64_t i = (((line / inner * size) + (reverse ? size - 1 - step : step)) * inner) + (line % inner);
      const T next = wrapping(total, values[i], std::plus());
      sums[i] = exclusive ? total : next;
      total = next;
    }
  }
  return sums;
}

void cumsum(Op op, Inputs in, Outputs out) {
  // Only TFLite Micro has a quantised form, and it is right only for a zero point of 0.
  if (has_scale(op)) {
    const Rescaling rescaling(op);
    if (in[0].dtype() != DType::Int8 || rescaling.zero_point != 0) no_kernel_for_types(op);
    // TFLite Micro shifts by 20 bits, and then halves.
    constexpr int headroom = 19;
    const Multiplier multiplier = Multiplier::of(std::ldexp(rescaling.ratio, -headroom));
    const Ints values = in[0].to_ints();
    Ints steps = running_sums<std::int64_t>(op, in, values);
    for (std::int64_t& step : steps) step = multiplier.apply(static_cast<std::int32_t>(step << headroom));
    out[0] = rescaling.store(out[0].shape(), std::move(steps));
    return;
  }
  compute_widened(op, in[0], out[0], [&]<class T>(std::span<const T> values) { return running_sums(op, in, values); });
}

}  // namespace

void define_reductions(const DefineOp& define) {
  const auto reduction = [](Compute compute) { return computed({2, {1}}, reduction_shape, compute); };
  define(OpCode::Sum, reduction(reduce<Fold::Sum>), Reduces, Homogeneous, Quantized{Free, i8 | u8}, sum_of_values,
         Accumulates, Version{1, "1.10.0"}, Version{2, "1.15.0", takes(i8)});
  define(OpCode::Mean, reduction(reduce<Fold::Sum>), Reduces, Homogeneous, Quantized{Free, i8 | u8 | i16},
         sum_of_values, Averages, Accumulates, Version{1, "1.6.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "2.4.0", takes(i16)});
  define(OpCode::ReduceProd, reduction(reduce<Fold::Product>), Reduces, Quantized{Free, i8 | i16}, Version{1, "1.11.0"},
         Version{2, "2.6.0", takes(i8 | i16)});
  define(OpCode::ReduceMax, reduction(reduce<Fold::Max>), Reduces, Homogeneous, CommutesWithClamping,
         Quantized{Shared, i8 | u8 | i16}, IgnoresLowValues, Version{1, "1.11.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "2.5.0", takes(i16)});
  define(OpCode::ReduceMin, reduction(reduce<Fold::Min>), Reduces, CommutesWithClamping,
         Quantized{Shared, i8 | u8 | i16}, Version{1, "1.11.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "2.5.0", takes(i16)});
  define(OpCode::ReduceAny, reduction(reduce<Fold::Max>), Reduces, Version{1, "1.11.0"});
  define(OpCode::ReduceAll, reduction(reduce<Fold::Min>), Reduces, Version{1, "2.6.0"});
  define(OpCode::Cumsum, computed({2}, same_shape, cumsum), Data{{0}}, Axes{Axes::InInput}, Accumulates,
         Version{1, "2.4.0"});
}

}  // namespace tensor_ops

StridedView reduction_targets(const Shape& input, const Array& axes) {
  return StridedView::of(tensor_ops::reduced_shape(input, axes, true).sizes()).broadcast_to(input.sizes());
}

ResolvedSum resolve_sum(Op op, std::int64_t terms) {
  const tensor_ops::Rescaling rescaling(op);
  Multiplier multiplier = Multiplier::of(rescaling.ratio);
  if (op.is(OpCode::Mean) && terms > 0) {
    // The division goes into the multiplier, which is first shifted up so that it keeps its bits.
    const int shift =
        std::min({static_cast<int>(std::bit_width<std::uint64_t>(terms)) - 1, 32, 31 + multiplier.exponent});
    multiplier = {static_cast<std::int32_t>((std::int64_t{multiplier.fraction} << shift) / terms),
                  multiplier.exponent - shift};
  }
  return {rescaling.zero_point, multiplier, rescaling.output};
}

}  // namespace tflpipe
