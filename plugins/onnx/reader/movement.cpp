// Operators that pick, repeat or rearrange elements.

#include <algorithm>
#include <numeric>

#include "reader/kernel.h"

namespace tflpipe::onnx::reader {
namespace {

Array flattened(const Array& x) { return x.reshaped({static_cast<std::int64_t>(x.size())}); }
Array vector_of(const Integers& values) { return packed(DType::Int64, {std::ssize(values)}, values); }

/// A negative index counts from the end.
std::int64_t place_in(std::int64_t size, std::int64_t index) {
  require(index >= -size && index < size, "an index is out of range");
  return index < 0 ? index + size : index;
}

/// The sizes of `outer` before `first`, those of `inner`, and those of `outer` from `end` on.
Shape spliced(const Shape& outer, int first, int end, const Shape& inner) {
  std::vector<Dim> dims = outer.dims();
  dims.insert(dims.erase(dims.begin() + first, dims.begin() + end), inner.dims().begin(), inner.dims().end());
  return Shape(std::move(dims));
}

Results reshape(const Operands& in) {
  Integers sizes = in.sizes(1);
  std::int64_t known = 1;
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    if (sizes[axis] == 0 && in.integer("allowzero", 0) == 0) sizes[axis] = in[0].shape()[axis];
    if (sizes[axis] != -1) known *= sizes[axis];
  }
  if (known > 0) std::ranges::replace(sizes, -1, in[0].shape().element_count() / known);
  return in[0].reshaped(Shape::of(sizes));
}

Results squeeze(const Operands& in) {
  const Shape& from = in[0].shape();
  Integers axes = in.has(1) ? in.sizes(1) : Integers();
  for (std::int64_t& axis : axes) axis = from.normalize(axis);
  Shape shape = from;
  for (int axis = from.rank() - 1; axis >= 0; --axis) {
    if (in.has(1) ? std::ranges::count(axes, axis) > 0 : from[axis] == 1) shape = shape.without(axis);
  }
  return in[0].reshaped(shape);
}

Results unsqueeze(const Operands& in) {
  Integers axes = in.sizes(1);
  for (std::int64_t& axis : axes) axis = place_in(in[0].shape().rank() + std::ssize(axes), axis);
  std::ranges::sort(axes);
  Shape shape = in[0].shape();
  for (const std::int64_t axis : axes) shape = shape.inserted(static_cast<int>(axis), 1);
  return in[0].reshaped(shape);
}

Results transpose(const Operands& in) {
  const int rank = in[0].shape().rank();
  const auto order = Permutation::of(in.integers("perm", sequence(rank, rank - 1, -1)));
  require(order && order->rank() == rank, "perm must name each axis once");
  return in[0].transposed(*order);
}

Results slice(const Operands& in) {
  const Integers starts = in.sizes(1);
  const Integers ends = in.sizes(2);
  const Integers axes = in.has(3) ? in.sizes(3) : sequence(std::ssize(starts));
  const Integers steps = in.has(4) ? in.sizes(4) : Integers(starts.size(), 1);
  Array x = in[0];
  for (std::size_t index = 0; index < starts.size(); ++index) {
    const int axis = x.shape().normalize(axes.at(index));
    const std::int64_t size = x.shape()[axis];
    const std::int64_t step = steps.at(index);
    require(step != 0, "a step is 0");
    const auto bounded = [&](std::int64_t bound, std::int64_t least) {
      return std::min(std::max(bound < 0 ? bound + size : bound, least), step > 0 ? size : size - 1);
    };
    const std::int64_t first = bounded(starts[index], 0);
    const std::int64_t span = (bounded(ends.at(index), step > 0 ? 0 : -1) - first) * (step > 0 ? 1 : -1);
    const std::int64_t count = span > 0 ? 1 + ((span - 1) / std::abs(step)) : 0;
    if (count != size || step != 1) x = x.gathered(axis, sequence(count, first, step));
  }
  return x;
}

Results split(const Operands& in) {
  const int axis = in.axis(0);
  const std::int64_t size = in[0].shape()[axis];
  const Integers lengths = in.has(1) ? in.sizes(1) : Integers(in.result_count, size / std::int64_t(in.result_count));
  require(std::reduce(lengths.begin(), lengths.end()) == size, "its parts must add up to the whole");
  std::vector<Array> parts;
  for (std::int64_t first = 0; const std::int64_t length : lengths)
    parts.push_back(in[0].gathered(axis, sequence(length, std::exchange(first, first + length))));
  return parts;
}

Results pad(const Operands& in) {
  const Integers pads = in.sizes(1);
  const std::string mode = in.text("mode", "constant");
  Array x = in[0];
  const int rank = x.shape().rank();
  require(std::ssize(pads) == 2 * rank && (mode == "constant" || mode == "reflect"), "its pads or mode do not fit");
  for (int axis = 0; axis < rank; ++axis) {
    const std::int64_t last = x.shape()[axis] - 1;
    const std::int64_t count = pads[axis] + last + 1 + pads[axis + rank];
    if (mode == "constant") {
      x = cropped(x, axis, -pads[axis], count, in.has(2) ? in[2] : Array::zeros(x.dtype(), {}));
      continue;
    }
    Integers indices = sequence(count, -pads[axis]);
    for (std::int64_t& index : indices) index = last - std::abs(last - std::abs(index));
    x = x.gathered(axis, indices);
  }
  return x;
}

Results tile(const Operands& in) {
  Array x = in[0];
  require(in[1].shape() == Shape{x.shape().rank()}, "it takes a count for each axis");
  for (int axis = 0; const std::int64_t times : in.sizes(1)) {
    Integers indices = sequence(times * x.shape()[axis]);
    for (std::int64_t& index : indices) index %= x.shape()[axis];
    x = x.gathered(axis++, indices);
  }
  return x;
}

Results expand(const Operands& in) {
  const Shape wanted = Shape::of(in.sizes(1));
  return expanded(in[0], broadcast(in[0].shape(), wanted).value_or(wanted));
}

Results gather(const Operands& in) {
  const int axis = in.axis(0);
  Integers indices = in[1].to_ints();
  for (std::int64_t& index : indices) index = place_in(in[0].shape()[axis], index);
  return in[0].gathered(axis, indices).reshaped(spliced(in[0].shape(), axis, axis + 1, in[1].shape()));
}

Array places_of(const Shape& shape) { return packed(DType::Int64, shape, sequence(shape.element_count())); }

/// The elements of the data that GatherElements and ScatterElements mean.
Integers places_by_element(const Operands& in) {
  const Shape& shape = in[0].shape();
  const int axis = in.axis(0);
  require(shape.without(axis) == in[1].shape().without(axis), "its indices must have the data's other sizes");
  const std::int64_t stride = spliced(shape, 0, axis + 1, {}).element_count();
  Integers places = in[1].to_ints();
  for (std::int64_t index = 0; index < std::ssize(places); ++index) {
    const std::int64_t outer = index / stride / in[1].shape()[axis];
    places[index] = (((outer * shape[axis]) + place_in(shape[axis], places[index])) * stride) + (index % stride);
  }
  return places;
}

Results scatter_elements(const Operands& in) {
  Integers sources = sequence(in[0].shape().element_count());
  for (std::int64_t update = std::ssize(sources); const std::int64_t place : places_by_element(in))
    sources[place] = update++;
  return Array::concatenated(std::vector{flattened(in[0]), flattened(in[2])}, 0)
      .gathered(0, sources)
      .reshaped(in[0].shape());
}

/// What GatherND takes of `data` for the indices in input 1.
Array by_tuples(const Array& data, const Operands& in) {
  const Shape& shape = data.shape();
  const Shape tuples = in[1].shape().without(-1);
  const int batch_axes = static_cast<int>(in.integer("batch_dims", 0));
  const int end = batch_axes + static_cast<int>(in[1].shape()[-1]);
  require(end <= shape.rank() && batch_axes <= tuples.rank(), "its indices name too many axes");
  const Integers indices = in.sizes(1);
  Integers rows(tuples.element_count());
  for (std::size_t row = 0, next = 0; row < rows.size(); ++row) {
    rows[row] = static_cast<std::int64_t>(row) / spliced(tuples, 0, batch_axes, {}).element_count();
    for (int axis = batch_axes; axis < end; ++axis)
      rows[row] = (rows[row] * shape[axis]) + place_in(shape[axis], indices[next++]);
  }
  const Shape table = spliced(shape, 0, end, {spliced(shape, end, shape.rank(), {}).element_count()});
  return data.reshaped(table).gathered(0, rows).reshaped(spliced(shape, 0, end, tuples));
}

Results scatter_by_tuples(const Operands& in) {
  const Array places = by_tuples(places_of(in[0].shape()), in);
  require(places.shape() == in[2].shape(), "its updates do not fit its indices");
  const bool adds = in.text("reduction", "none") == "add";
  const auto updated = [&](auto values, const auto& updates) {
    for (std::size_t index = 0; const std::int64_t place : places.view<std::int64_t>())
      values[place] = (adds ? values[place] : 0) + updates[index++];
    return packed(in[0].dtype(), in[0].shape(), values);
  };
  return is_float(in[0].dtype()) ? updated(reals_of(in[0]), reals_of(in[2]))
                                 : updated(in[0].to_ints(), in[2].to_ints());
}

Results non_zero(const Operands& in) {
  const Shape& shape = in[0].shape();
  const Reals values = reals_of(in[0]);
  Integers places = sequence(std::ssize(values));
  std::erase_if(places, [&](std::int64_t place) { return values[place] == 0; });
  Integers indices;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const std::int64_t stride = spliced(shape, 0, axis + 1, {}).element_count();
    for (const std::int64_t place : places) indices.push_back(place / stride % shape[axis]);
  }
  return packed(DType::Int64, {shape.rank(), std::ssize(places)}, indices);
}

Results range(const Operands& in) {
  const auto scalar = [&](int index) {
    require(in[index].shape().rank() == 0 && is_integer(in[index].dtype()), "it takes three whole scalars");
    return in[index].to_ints()[0];
  };
  const std::int64_t step = scalar(2);
  require(step != 0, "its step is 0");
  const Shape shape{std::max<std::int64_t>((scalar(1) - scalar(0) + step - (step > 0 ? 1 : -1)) / step, 0)};
  return packed(in[0].dtype(), shape, sequence(shape[0], scalar(0), step));
}

Results depth_to_space(const Operands& in) {
  const Shape& s = in[0].shape();
  const std::int64_t b = in.integer("blocksize", 0);
  require(b > 0 && in.text("mode", "DCR") == "DCR", "its block size or mode does not fit");
  const Array blocks = in[0].reshaped({s[0], b, b, s[1] / b / b, s[2], s[3]}).transposed({0, 3, 4, 1, 5, 2});
  return blocks.reshaped({s[0], s[1] / b / b, s[2] * b, s[3] * b});
}

Results space_to_depth(const Operands& in) {
  const Shape& s = in[0].shape();
  const std::int64_t b = in.integer("blocksize", 0);
  require(b > 0, "it has no block size");
  const Array blocks = in[0].reshaped({s[0], s[1], s[2] / b, b, s[3] / b, b}).transposed({0, 3, 5, 1, 2, 4});
  return blocks.reshaped({s[0], s[1] * b * b, s[2] / b, s[3] / b});
}

}  // namespace

Kernels movement_kernels() {
  return {
      {"Concat", [](const Operands& in) { return Array::concatenated(in.inputs, in.axis(INT32_MAX)); }},
      {"DepthToSpace", depth_to_space},
      {"Expand", expand},
      {"Gather", gather},
      {"GatherElements",
       [](const Operands& in) { return flattened(in[0]).gathered(0, places_by_element(in)).reshaped(in[1].shape()); }},
      {"GatherND", [](const Operands& in) { return by_tuples(in[0], in); }},
      {"Identity", [](const Operands& in) { return in[0]; }},
      {"NonZero", non_zero},
      {"Pad", pad},
      {"Range", range},
      {"Reshape", reshape},
      {"ScatterElements", scatter_elements},
      {"ScatterND", scatter_by_tuples},
      {"Shape", [](const Operands& in) { return vector_of(in[0].shape().sizes()); }},
      {"Size", [](const Operands& in) { return vector_of({in[0].shape().element_count()}).reshaped({}); }},
      {"Slice", slice},
      {"SpaceToDepth", space_to_depth},
      {"Split", split},
      {"Squeeze", squeeze},
      {"Tile", tile},
      {"Transpose", transpose},
      {"Unsqueeze", unsqueeze},
  };
}

}  // namespace tflpipe::onnx::reader
