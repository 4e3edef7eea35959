// Operators that find elements: the largest, the true, the distinct, and the boxes that no better one overlaps.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <queue>
#include <unordered_map>

#include "ops/conditions.h"
#include "ops/tensor/view.h"

namespace tflpipe::tensor_ops {
namespace {

/// Integers in the order of input 0's elements, or in the reverse. NaN is the least in both.
Ints sort_keys(Op op, const Array& input, bool reversed = false) {
  const DType dtype = input.dtype();
  if (dtype != DType::Float32) {
    if ((!is_integer(dtype) && dtype != DType::Bool) || dtype == DType::UInt64) no_kernel_for_types(op);
    Ints keys = input.to_ints();
    if (reversed) std::ranges::transform(keys, keys.begin(), std::bit_not());
    return keys;
  }
  Ints keys(input.size());
  std::ranges::transform(input.view<float>(), keys.begin(), [reversed](float value) -> std::int64_t {
    if (std::isnan(value)) return std::numeric_limits<std::int64_t>::min();
    const auto magnitude = std::bit_cast<std::int32_t>(std::abs(value));
    return (value < 0) != reversed ? -magnitude : magnitude;
  });
  return keys;
}

Shape arg_extreme_shape(const ShapeQuery& query) {
  return query.shapes[0].without(query.shapes[0].normalize(integer(query.values[1], "the axis")));
}

/// The first of equal extremes wins.
void arg_extreme(Op op, Inputs in, Outputs out) {
  const DType wanted = op.get(attr::output_type);
  if ((wanted != DType::Int32 && wanted != DType::Int64) || out[0].dtype() != wanted) {
    throw ModelError("its option output_type and its result must both be int32, or both int64");
  }
  const Shape& shape = in[0].shape();
  const int axis = shape.normalize(integer(in[1], "the axis"));
  const std::int64_t size = shape[axis];
  const std::int64_t inner = volume(shape, axis + 1, shape.rank());
  const Ints keys = sort_keys(op, in[0], op.is(OpCode::ArgMin));
  Ints best(out[0].size());
  for (std::int64_t line = 0; line < std::ssize(best); ++line) {
    const std::int64_t first = (line / inner * size * inner) + (line % inner);
    for (std::int64_t i = 1; i < size; ++i) {
      if (keys[first + (i * inner)] > keys[first + (best[line] * inner)]) best[line] = i;
    }
  }
  out[0] = Array::from_ints(out[0].dtype(), out[0].shape(), best);
}

Shapes top_k_shapes(const ShapeQuery& query) {
  const Shape& input = query.shapes[0];
  const std::int64_t k = integer(query.values[1], "k");
  if (k > input[-1]) reject("it takes {} entries from the last axis of {}", k, to_string(input));
  return std::vector(2, input.with(-1, k));
}

Array elements_at(const Array& array, const Ints& places) {
  return array.reshaped({std::ssize(array)}).gathered(0, places);
}

void top_k(Op op, Inputs in, Outputs out) {
  common_dtype(op);
  const Shape shape = out[0].shape();
  const std::int64_t size = in[0].shape()[-1];
  const Ints keys = sort_keys(op, in[0]);
  Ints places;
  Ints order(size);
  for (std::int64_t first = 0; first < std::ssize(keys); first += size) {
    std::iota(order.begin(), order.end(), first);
    std::ranges::partial_sort(order, order.begin() + shape[-1],
                              [&](auto a, auto b) { return keys[a] != keys[b] ? keys[a] > keys[b] : a < b; });
    places.insert(places.end(), order.begin(), order.begin() + shape[-1]);
  }
  out[0] = elements_at(in[0], places).reshaped(shape);
  for (std::int64_t& place : places) place %= size;
  out[1] = Array::from_ints(out[1].dtype(), shape, places);
}

Ints nonzero_places(Op op, const Array& input) {
  const Ints keys = sort_keys(op, input);
  Ints places;
  for (std::int64_t i = 0; i < std::ssize(keys); ++i) {
    if (keys[i] != 0) places.push_back(i);
  }
  return places;
}

Shape where_shape(const ShapeQuery& query) {
  return {std::ssize(nonzero_places(query.op, query.values[0])), query.shapes[0].rank()};
}

void where(Op op, Inputs in, Outputs out) {
  const StridedView view = view_of(in[0]);
  Ints coordinates;
  for (const std::int64_t place : nonzero_places(op, in[0])) {
    for (std::size_t axis = 0; axis < view.sizes.size(); ++axis)
      coordinates.push_back(place / view.strides[axis] % view.sizes[axis]);
  }
  out[0] = Array::from_ints(out[0].dtype(), out[0].shape(), coordinates);
}

struct Distinct {
  /// Where each distinct value comes first, and which of those each element is.
  Ints first_places;
  Ints numbers;

  Distinct(Op op, const Array& input) {
    std::unordered_map<std::int64_t, std::int64_t> seen;
    for (const std::int64_t key : sort_keys(op, input)) {
      const auto [entry, is_new] = seen.emplace(key, std::ssize(first_places));
      if (is_new) first_places.push_back(std::ssize(numbers));
      numbers.push_back(entry->second);
    }
  }
};

Shapes unique_shapes(const ShapeQuery& query) {
  return std::vector{Shape{std::ssize(Distinct(query.op, query.values[0]).first_places)}, query.shapes[0]};
}

void unique(Op op, Inputs in, Outputs out) {
  common_dtype(op);
  const Distinct distinct(op, in[0]);
  out[0] = elements_at(in[0], distinct.first_places);
  out[1] = Array::from_ints(out[1].dtype(), out[1].shape(), distinct.numbers);
}

Shapes suppression_shapes(const ShapeQuery& query) {
  if (query.shapes[1].rank() != 1) reject("its scores are not a vector");
  unified(query.shapes[0], {query.shapes[1].dim(0), 4});
  std::vector shapes(query.op.is(OpCode::NonMaxSuppressionV5) ? 2 : 1,
                     Shape{integer(query.values[2], "the most boxes")});
  shapes.emplace_back();
  return shapes;
}

/// Each box is two opposite corners.
float intersection_over_union(const float* a, const float* b) {
  const auto area = [](const float* box) { return std::abs(box[2] - box[0]) * std::abs(box[3] - box[1]); };
  const auto overlap = [&](int axis) {
    const float low = std::max(std::min(a[axis], a[axis + 2]), std::min(b[axis], b[axis + 2]));
    const float high = std::min(std::max(a[axis], a[axis + 2]), std::max(b[axis], b[axis + 2]));
    return std::max(high - low, 0.0F);
  };
  const float intersection = overlap(0) * overlap(1);
  return area(a) <= 0 || area(b) <= 0 ? 0 : intersection / (area(a) + area(b) - intersection);
}

float real_scalar(const Array& operand) {
  if (operand.size() != 1) reject("a threshold has {} elements", operand.size());
  return operand.view<float>()[0];
}

/// Takes the best box that is left, until enough are taken. With a sigma, an overlap under the limit lowers a box's
/// score, and the box goes back in the queue.
void suppress(Op op, Inputs in, Outputs out) {
  const float* boxes = in[0].view<float>().data();
  const std::span<const float> scores = in[1].view<float>();
  const float max_overlap = real_scalar(in[3]);
  const float min_score = real_scalar(in[4]);
  const bool is_soft = op.is(OpCode::NonMaxSuppressionV5);
  const float sigma = is_soft ? real_scalar(in[5]) : 0;

  struct Candidate {
    float score;
    std::int64_t box;
    /// It has met so many of the taken boxes.
    std::size_t compared = 0;
    bool operator<(const Candidate& other) const { return score < other.score; }
  };
  std::priority_queue<Candidate> queue;
  for (std::int64_t box = 0; box < std::ssize(scores); ++box) {
    if (scores[box] > min_score) queue.push({scores[box], box});
  }

  const std::size_t limit = std::min(out[0].size(), queue.size());
  Ints taken;
  std::vector<float> taken_scores;
  while (taken.size() < limit && !queue.empty()) {
    Candidate candidate = queue.top();
    queue.pop();
    const float score = candidate.score;
    bool survives = true;
    for (std::size_t i = taken.size(); survives && i-- > candidate.compared;) {
      const float overlap = intersection_over_union(&boxes[4 * candidate.box], &boxes[4 * taken[i]]);
      if (sigma > 0) candidate.score *= std::exp(-0.5F / sigma * overlap * overlap);
      survives = !(overlap >= max_overlap) && candidate.score > min_score;
    }
    if (!survives) continue;
    candidate.compared = taken.size();
    if (candidate.score == score) {
      taken.push_back(candidate.box);
      taken_scores.push_back(score);
    }
    // As in LiteRT, a taken box goes back too, to be suppressed by itself.
    queue.push(candidate);
  }

  out.back() = Array::from_ints(out.back().dtype(), {}, Ints{std::ssize(taken)});
  taken.resize(out[0].size());
  taken_scores.resize(out[0].size());
  out[0] = Array::from_ints(out[0].dtype(), out[0].shape(), taken);
  if (is_soft) out[1] = Array::from_floats(out[1].dtype(), out[1].shape(), taken_scores);
}

}  // namespace

void define_searches(const DefineOp& define) {
  for (const OpCode code : {OpCode::ArgMax, OpCode::ArgMin}) {
    define(code, computed({2, {1}}, arg_extreme_shape, arg_extreme), Data{{0}}, Axes{Axes::InInput},
           Quantized{Free, i8 | u8}, Chooses, Version{1, "1.9.0"}, Version{2, "1.14.0", takes(i8)},
           Version{3, "2.9.0", takes(booleans)});
  }
  define(OpCode::TopKV2, computed({2, {1}}, top_k_shapes, top_k), LayoutSensitive, Data{{0}},
         Quantized{Shared, i8 | u8 | i16}, Chooses, Version{1, "1.7.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "2.13.0", takes(i16) || takes(i16, 1) || gives(i16, 1)});
  define(OpCode::Where, computed({1, {0}}, where_shape, where), Chooses, Version{1, "1.14.0"},
         Version{2, "2.8.0", !takes(booleans)});
  define(OpCode::Unique, computed({1, {0}}, unique_shapes, unique), Version{1, "1.14.0"});
  define(OpCode::NonMaxSuppressionV4, computed({5, {2}}, suppression_shapes, suppress), LayoutSensitive, Data{{0, 1}},
         Chooses, Version{1, "2.1.0"});
  define(OpCode::NonMaxSuppressionV5, computed({6, {2}}, suppression_shapes, suppress), LayoutSensitive, Data{{0, 1}},
         Chooses, Version{1, "2.1.0"});
}

}  // namespace tflpipe::tensor_ops
