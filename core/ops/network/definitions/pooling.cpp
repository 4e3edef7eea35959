// AVERAGE_POOL_2D, MAX_POOL_2D and L2_POOL_2D.

#include "kernels/pooling.h"
#include "ops/conditions.h"
#include "ops/network/operands.h"
#include "ops/network/windows.h"

namespace tflpipe::network {
namespace {

Shapes pool_shapes(const ShapeQuery& query) {
  const Shape& image = input_shape(query, 0, 4);
  return {{shape_of_places(windows_of(query.op), image, image.dim(3))}};
}

template <class T>
Kernel pool_kernel(Op op, Pooling kind) {
  Clamp<PoolTotal<T>> clamp{};
  if constexpr (std::is_same_v<T, float>) clamp = float_clamp(op.get(attr::activation));
  else clamp = quantized_clamp(op.get(attr::activation), op.output().type());
  return [kind, windows = windows_of(op), clamp](Inputs inputs, Outputs outputs) {
    const Sliding sliding = sliding_over(windows, inputs[0].shape(), outputs[0].shape());
    pool(kind, sliding, inputs[0].view<T>().data(), inputs[0].shape()[3], clamp, outputs[0].mutable_view<T>());
  };
}

template <Pooling kind>
Kernel prepare_pool(Op op) {
  const DType dtype = common_type(op, {DType::Float32, DType::Int8, DType::UInt8, DType::Int16});
  if (dtype == DType::Float32) return pool_kernel<float>(op, kind);
  return visit_quantized(dtype, [&]<class T>(T) { return pool_kernel<T>(op, kind); });
}

Kernel prepare_l2_pool(Op op) {
  common_type(op, {DType::Float32});
  return pool_kernel<float>(op, Pooling::RootMeanSquare);
}

}  // namespace

void define_pooling(const DefineOp& define) {
  define(OpCode::AveragePool2D, layer(pool_shapes, prepare_pool<Pooling::Average>), LayoutSensitive, FusesActivation,
         Homogeneous, TakesPictures, Quantized{Shared, i8 | u8 | i16}, sum_of_values, Averages, Accumulates,
         NoOp::WithUnitWindow, Version{1, "1.5.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "2.3.0", int16_layer()});
  define(OpCode::MaxPool2D, layer(pool_shapes, prepare_pool<Pooling::Maximum>), LayoutSensitive, FusesActivation,
         Homogeneous, CommutesWithClamping, TakesPictures, Quantized{Shared, i8 | u8 | i16}, IgnoresLowValues,
         NoOp::WithUnitWindow, Version{1, "1.5.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "2.3.0", int16_layer()});
  define(OpCode::L2Pool2D, layer(pool_shapes, prepare_l2_pool), LayoutSensitive, FusesActivation, TakesPictures,
         Version{1, "1.5.0"});
}

}  // namespace tflpipe::network
