// Operators that write or add up elements by index.

#include <algorithm>

#include "ops/conditions.h"
#include "ops/tensor/folds.h"
#include "ops/tensor/indices.h"
#include "ops/tensor/view.h"

namespace tflpipe::tensor_ops {
namespace {

/// Folds row `i` of `updates` into row `rows[i]` of the result. A negative row is skipped; the others are in range.
void fold_rows(Op op, Fold fold, const Array& updates, const Ints& rows, Array& result) {
  const std::size_t length = rows.empty() ? 0 : updates.size() / rows.size();
  compute_widened(op, updates, result, [&]<class T>(std::span<const T> values) {
    std::vector<T> totals;
    with_fold<T>(fold, updates.dtype(), [&](T start, auto combine) {
      totals.assign(result.size(), start);
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (rows[i / length] < 0) continue;
        T& total = totals[(rows[i / length] * length) + (i % length)];
        total = combine(total, values[i]);
      }
    });
    return totals;
  });
}

Shape scatter_nd_shape(const ShapeQuery& query) {
  Shape shape = listed_shape<2>(query);
  unified(addressed_shape(shape, query.shapes[0]), query.shapes[1]);
  return shape;
}

void scatter_nd(Op op, Inputs in, Outputs out) {
  const Fold fold = in[1].dtype() == DType::Bool ? Fold::Max : Fold::Sum;
  fold_rows(op, fold, in[1], addressed_rows(out[0].shape(), in[0]), out[0]);
}

void sparse_to_dense(Op /*op*/, Inputs in, Outputs out) {
  const Array tuples = in[0].shape().rank() == 2 ? in[0] : in[0].reshaped({std::ssize(in[0]), 1});
  const Ints places = addressed_rows(out[0].shape(), tuples);
  const bool is_uniform = in[2].shape().rank() == 0;
  if (tuples.shape()[1] != out[0].shape().rank() || (!is_uniform && in[2].size() != places.size())) {
    reject("its indices, shape and values do not match");
  }
  fill(out[0], in[3]);
  for (std::int64_t i = 0; i < std::ssize(places); ++i)
    copy(in[2], {{}, {}, is_uniform ? 0 : i}, out[0], {{}, {}, places[i]});
}

/// The segment ids cover the leading axes of the data.
Shape segments_shape(const ShapeQuery& query, std::int64_t segments) {
  const Shape& data = query.shapes[0];
  const int id_axes = query.shapes[1].rank();
  unified(axes_between(data, 0, id_axes), query.shapes[1]);
  return Shape{segments} + axes_between(data, id_axes, data.rank());
}

Shape sorted_segments_shape(const ShapeQuery& query) {
  const Ints ids = integers(query.values[1]);
  if (!std::ranges::is_sorted(ids) || (!ids.empty() && ids.front() < 0)) reject("its segment ids are not in order");
  return segments_shape(query, ids.empty() ? 0 : ids.back() + 1);
}

Shape unsorted_segments_shape(const ShapeQuery& query) {
  return segments_shape(query, integer(query.values[2], "the number of segments"));
}

template <Fold Kind>
void fold_segments(Op op, Inputs in, Outputs out) {
  const Ints ids = integers(in[1]);
  for (const std::int64_t id : ids) {
    if (id >= 0) checked_index(id, out[0].shape()[0]);
  }
  fold_rows(op, Kind, in[0], ids, out[0]);
}

Shape one_hot_shape(const ShapeQuery& query) {
  const Shape& indices = query.shapes[0];
  return indices.inserted(indices.inserted(0, 1).normalize(query.op.get(attr::axis)),
                          integer(query.values[1], "the depth"));
}

/// An index out of range leaves its whole line off.
void one_hot(Op op, Inputs in, Outputs out) {
  const Shape shape = out[0].shape();
  const int axis = shape.normalize(op.get(attr::axis));
  const std::int64_t inner = volume(shape, axis + 1, shape.rank());
  const Ints indices = integers(in[0]);
  fill(out[0], in[3]);
  for (std::int64_t i = 0; i < std::ssize(indices); ++i) {
    if (indices[i] < 0 || indices[i] >= shape[axis]) continue;
    copy(in[2], {}, out[0], {{}, {}, (((i / inner * shape[axis]) + indices[i]) * inner) + (i % inner)});
  }
}

}  // namespace

void define_scatters(const DefineOp& define) {
  define(OpCode::ScatterNd, computed({3, {2}}, scatter_nd_shape, scatter_nd), LayoutSensitive, Data{{1}},
         Version{1, "2.1.0"});
  define(OpCode::SparseToDense, moving({4, {1}}, listed_shape<1>, sparse_to_dense), LayoutSensitive, Data{{2, 3}},
         Version{1, "1.9.0"}, Version{2, "1.14.0", takes(i64, 2)}, Version{3, "1.15.0", takes(i8 | u8, 2)});
  define(OpCode::OneHot, moving({4, {1}}, one_hot_shape, one_hot), Data{{2, 3}}, IndexInput{0}, Version{1, "1.11.0"});
  define(OpCode::SegmentSum, computed({2, {1}}, sorted_segments_shape, fold_segments<Fold::Sum>), LayoutSensitive,
         Data{{0}}, Version{1, "2.2.0"});
  define(OpCode::UnsortedSegmentSum, computed({3, {2}}, unsorted_segments_shape, fold_segments<Fold::Sum>),
         LayoutSensitive, Data{{0}}, Version{1, "2.10.0"});
  define(OpCode::UnsortedSegmentProd, computed({3, {2}}, unsorted_segments_shape, fold_segments<Fold::Product>),
         LayoutSensitive, Data{{0}}, Version{1, "2.10.0"});
  define(OpCode::UnsortedSegmentMax, computed({3, {2}}, unsorted_segments_shape, fold_segments<Fold::Max>),
         LayoutSensitive, Data{{0}}, Version{1, "2.10.0"});
  define(OpCode::UnsortedSegmentMin, computed({3, {2}}, unsorted_segments_shape, fold_segments<Fold::Min>),
         LayoutSensitive, Data{{0}}, Version{1, "2.11.0"});
}

}  // namespace tflpipe::tensor_ops
