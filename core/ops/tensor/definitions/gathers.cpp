// Operators that read elements by index.

#include <cstring>

#include "ops/conditions.h"
#include "ops/tensor/indices.h"

namespace tflpipe::tensor_ops {
namespace {

/// Sees both arrays as rows of one length, as many in `result` as there are in `rows`. These must be in range.
void copy_rows(const Array& source, const Ints& rows, Array& result) {
  if (result.size() == 0) return;
  const std::span<std::byte> target = result.mutable_bytes();
  const std::size_t length = result.size() / rows.size() * (bit_width(result.dtype()) / 8);
  for (std::size_t i = 0; i < rows.size(); ++i)
    std::memcpy(&target[i * length], source.bytes().data() + (rows[i] * length), length);
}

struct GatherAxes {
  int axis;
  /// The leading axes that the data and the indices share.
  int batch_axes;

  GatherAxes(Op op, const Shape& data, const Shape& indices)
      : axis(data.normalize(op.get(attr::axis))), batch_axes(op.get(attr::batch_dims)) {
    if (batch_axes < 0) batch_axes += indices.rank();
    if (batch_axes > axis) reject("it gathers along a batch axis");
    unified(axes_between(data, 0, batch_axes), axes_between(indices, 0, batch_axes));
  }
};

Shape gather_shape(const ShapeQuery& query) {
  const Shape& data = query.shapes[0];
  const Shape& indices = query.shapes[1];
  const auto [axis, batch_axes] = GatherAxes(query.op, data, indices);
  return axes_between(data, 0, axis) + axes_between(indices, batch_axes, indices.rank()) +
         axes_between(data, axis + 1, data.rank());
}

void gather(Op op, Inputs in, Outputs out) {
  const Shape& data = in[0].shape();
  const auto [axis, batch_axes] = GatherAxes(op, data, in[1].shape());
  if (out[0].size() == 0) return;
  const Ints indices = integers(in[1]);
  const std::int64_t size = data[axis];
  const std::int64_t outer = volume(data, 0, axis);
  const std::int64_t outer_per_batch = volume(data, batch_axes, axis);
  const std::int64_t indices_per_batch = std::ssize(indices) / volume(data, 0, batch_axes);
  Ints rows;
  rows.reserve(outer * indices_per_batch);
  for (std::int64_t position = 0; position < outer; ++position) {
    for (const std::int64_t index :
         std::span(indices).subspan(position / outer_per_batch * indices_per_batch, indices_per_batch)) {
      rows.push_back((position * size) + checked_index(index, size));
    }
  }
  copy_rows(in[0], rows, out[0]);
}

Shape gather_nd_shape(const ShapeQuery& query) { return addressed_shape(query.shapes[0], query.shapes[1]); }

void gather_nd(Op /*op*/, Inputs in, Outputs out) { copy_rows(in[0], addressed_rows(in[0].shape(), in[1]), out[0]); }

Shape embedding_shape(const ShapeQuery& query) {
  if (query.shapes[0].rank() != 1) reject("its indices are not a vector");
  return query.shapes[1].with(0, query.shapes[0].dim(0));
}

Ints table_rows(Inputs in) {
  Ints rows = integers(in[0]);
  for (const std::int64_t row : rows) checked_index(row, in[1].shape()[0]);
  return rows;
}

/// The runtimes take a table of bytes as signed and ignore its zero points.
void look_up_scaled(const Quantization& quantization, Inputs in, Outputs out) {
  const Ints rows = table_rows(in);
  Array steps = in[1].gathered(0, rows);
  if (steps.dtype() == DType::UInt8) steps = Array(DType::Int8, steps.shape(), steps.bytes());
  std::vector<float> values = steps.to_floats();
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] *= quantization.scale(rows[i / (values.size() / rows.size())]);
  out[0] = Array::from_floats(out[0].dtype(), out[0].shape(), values);
}

Kernel prepare_embedding(Op op) {
  const Tensor table = op.input(1);
  if (table.dtype() == op.output().dtype())
    return [](Inputs in, Outputs out) { out[0] = in[1].gathered(0, table_rows(in)); };
  if (!is_float(op.output().dtype()) || !is_integer(table.dtype())) no_kernel_for_types(op);
  if (table.block_quantization() && table.is_constant()) {
    return [real = table.real_value()](Inputs in, Outputs out) {
      out[0] = quantize(real.gathered(0, table_rows(in)), out[0].dtype(), {});
    };
  }
  if (table.block_quantization() || (table.quantization().is_per_axis() && table.quantization().axis != 0))
    no_kernel_for_types(op);
  return std::bind_front(look_up_scaled, table.quantization());
}

}  // namespace

void define_gathers(const DefineOp& define) {
  define(OpCode::Gather, moving({2}, gather_shape, gather), MovesData, Data{{0}}, Axes{Axes::InOption},
         Quantized{Shared, i8 | u8 | i16}, IndexInput{1}, Version{1, "1.6.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "1.15.0", takes(booleans)}, Version{4, "2.4.0", takes(i16)},
         Version{5, "2.5.0", !option(attr::batch_dims, 0)}, Version{6, "2.13.0", takes(i16, 1)},
         Version{7, "2.15.0", takes(i4)}, Version{8, "2.23.0", takes(f8)});
  define(OpCode::GatherNd, moving({2}, gather_nd_shape, gather_nd), MovesData, LayoutSensitive, Data{{0}},
         Quantized{Shared, i8 | u8 | i16}, IndexInput{1}, Version{1, "1.14.0"}, Version{2, "2.3.0", takes(strings)},
         Version{3, "2.5.0", takes(i16)}, Version{4, "2.13.0", takes(i16, 1)}, Version{5, "2.16.0", takes(booleans)},
         Version{6, "2.23.0", takes(f8)});
  define(OpCode::EmbeddingLookup, prepared({2}, embedding_shape, prepare_embedding), MovesData, LayoutSensitive,
         Data{{1}}, Quantized{Shared, i8 | u8}, HasHybridKernel, IndexInput{0}, Version{1, "1.13.0"},
         Version{2, "1.14.0"}, Version{3, "1.14.0"}, Version{4, "2.18.0", takes(i4, 1) || has_scales_per_axis(1)},
         Version{5, "2.21.0", takes(i2, 1)});
}

}  // namespace tflpipe::tensor_ops
