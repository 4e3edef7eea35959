// AVERAGE_POOL_2D, MAX_POOL_2D and L2_POOL_2D. Padding counts for nothing, not even in the divisor.

#include <cmath>
#include <limits>

#include "kernels/fixed_point.h"
#include "ops/conditions.h"
#include "ops/network/operands.h"
#include "ops/network/vectorized.h"
#include "ops/network/windows.h"

namespace tflpipe::network {
namespace {

template <class T>
using Wide = std::conditional_t<std::is_same_v<T, float>, float, std::int32_t>;

template <class T>
struct Maximum {
  using Total = T;
  static constexpr T start = std::numeric_limits<T>::lowest();
  static T add(T total, T x) { return std::max(total, x); }
  static T finish(T total, Wide<T> /*count*/) { return total; }
};

template <class T>
struct Average {
  using Total = Wide<T>;
  static constexpr Total start = 0;
  static Total add(Total total, T x) { return total + x; }
  static Total finish(Total total, Total count) {
    if constexpr (std::is_same_v<T, float>) return total / count;
    else return (total > 0 ? total + (count / 2) : total - (count / 2)) / count;
  }
};

struct RootMeanSquare {
  using Total = float;
  static constexpr float start = 0;
  static float add(float total, float x) { return total + (x * x); }
  static float finish(float total, float count) { return std::sqrt(total / count); }
};

Shapes pool_shapes(const ShapeQuery& query) {
  const Shape& image = input_shape(query, 0, 4);
  return {{shape_of_places(windows_of(query.op), image, image.dim(3))}};
}

template <class Pool, class T>
void pool(const Sliding& sliding, const T* image, std::int64_t channels, Clamp<Wide<T>> clamp, std::span<T> output) {
  std::vector<typename Pool::Total> memory(channels);
  auto* __restrict const totals = memory.data();
  WindowCursor cursor(sliding);
  for (T* target = output.data(); target != output.data() + output.size(); target += channels, cursor.advance()) {
    std::fill_n(totals, channels, Pool::start);
    std::int32_t count = 0;
    cursor.for_each_tap([&](std::int64_t /*tap*/, std::int64_t cell) {
      const T* const source = image + (cell * channels);
      for (std::int64_t c = 0; c < channels; ++c) totals[c] = Pool::add(totals[c], source[c]);
      ++count;
    });
    count = std::max(count, 1);
    for (std::int64_t c = 0; c < channels; ++c) target[c] = static_cast<T>(clamp(Pool::finish(totals[c], count)));
  }
}

template <class Pool, class T>
Kernel pool_kernel(Op op) {
  Clamp<Wide<T>> clamp{};
  if constexpr (std::is_same_v<T, float>) clamp = float_clamp(op.get(attr::activation));
  else clamp = quantized_clamp(op.get(attr::activation), op.output().type());
  return [windows = windows_of(op), clamp](Inputs inputs, Outputs outputs) {
    const Sliding sliding = sliding_over(windows, inputs[0].shape(), outputs[0].shape());
    const auto loop = [&] {
      pool<Pool>(sliding, inputs[0].view<T>().data(), inputs[0].shape()[3], clamp, outputs[0].mutable_view<T>());
    };
    if constexpr (std::is_same_v<T, float>) vectorized(loop);
    else loop();
  };
}

template <template <class> class Pool>
Kernel prepare_pool(Op op) {
  const DType dtype = common_type(op, {DType::Float32, DType::Int8, DType::UInt8, DType::Int16});
  if (dtype == DType::Float32) return pool_kernel<Pool<float>, float>(op);
  return visit_quantized(dtype, [&]<class T>(T) { return pool_kernel<Pool<T>, T>(op); });
}

Kernel prepare_l2_pool(Op op) {
  common_type(op, {DType::Float32});
  return pool_kernel<RootMeanSquare, float>(op);
}

}  // namespace

void define_pooling(const DefineOp& define) {
  define(OpCode::AveragePool2D, layer(pool_shapes, prepare_pool<Average>), LayoutSensitive, FusesActivation,
         Homogeneous, TakesPictures, Quantized{Shared, i8 | u8 | i16}, sum_of_values, Averages, Accumulates,
         NoOp::WithUnitWindow, Version{1, "1.5.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "2.3.0", int16_layer()});
  define(OpCode::MaxPool2D, layer(pool_shapes, prepare_pool<Maximum>), LayoutSensitive, FusesActivation, Homogeneous,
         CommutesWithClamping, TakesPictures, Quantized{Shared, i8 | u8 | i16}, IgnoresLowValues, NoOp::WithUnitWindow,
         Version{1, "1.5.0"}, Version{2, "1.14.0", takes(i8)}, Version{3, "2.3.0", int16_layer()});
  define(OpCode::L2Pool2D, layer(pool_shapes, prepare_l2_pool), LayoutSensitive, FusesActivation, TakesPictures,
         Version{1, "1.5.0"});
}

}  // namespace tflpipe::network
