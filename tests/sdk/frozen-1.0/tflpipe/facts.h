#pragma once

// What each operator is like. One table answers for every pass, so that none keeps a list of operators.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tflpipe/model.h"

namespace tflpipe {

enum class Trait : std::uint8_t {  ///< What may be true of an operator.
  /// Each result element depends on the elements at its own index alone, after broadcasting. Any layout will do.
  Elementwise,
  /// Elementwise, and its inputs may differ in shape.
  Broadcasts,
  /// Its two inputs may be swapped.
  Commutative,
  /// A function of one input that never falls as that input rises.
  Monotonic,
  /// f(f(x)) = f(x).
  Idempotent,
  /// Each result element is a copy of an element of its data inputs. (Constant padding is not.)
  MovesData,
  /// The result holds the input's bytes in another shape.
  Reshapes,
  /// Reduces input 0 over the axes in input 1, with the option `keep_dims`.
  Reduces,
  /// Gives its axes fixed meanings, such as NHWC or "the last one".
  LayoutSensitive,
  /// Its kernels honour `attr::activation`.
  FusesActivation,
  /// TFLite Micro's kernels give the same result when the output lies on an input of its size.
  InPlace,
};

/// False for a null handle.
TFLPIPE_API bool has_trait(Op op, Trait trait);
TFLPIPE_API bool has_trait(OpCode code, Trait trait);

/// The indices of the present inputs that carry data, weights and biases included, rather than shapes, axes,
/// indices or conditions.
TFLPIPE_API std::vector<int> data_inputs(Op op);

/// The fused form of RELU, RELU6 or RELU_N1_TO_1, and the way back.
TFLPIPE_API std::optional<Activation> as_activation(OpCode code);
TFLPIPE_API std::optional<OpCode> as_operator(Activation activation);

/// Where a convolution or fully connected operator has its operands, and what its weights' axes mean.
struct WeightLayout {
  int data = 0;
  int weights = 1;
  int bias = 2;
  int output_channel_axis = 0;
  /// The same as `output_channel_axis` for a depthwise convolution.
  int input_channel_axis = 0;
};
TFLPIPE_API std::optional<WeightLayout> weight_layout(OpCode code);  ///< Nothing for any other operator.

/// How an operator's integer kernels tie the scales of its tensors.
enum class QuantizationRule : std::uint8_t {
  /// It has no quantised kernel.
  None,
  /// Each tensor has its own scale.
  Free,
  /// All data inputs and outputs share one scale and zero point.
  Shared,
  /// The output has the scale that `fixed_output_quantization` gives.
  FixedOutput,
  /// Symmetric weights, and a bias at the product of the input's and the weights' scales.
  Weighted,
};
/// For activations of type `dtype` (int8, uint8 or int16), in LiteRT 2.19.
TFLPIPE_API QuantizationRule quantization_rule(OpCode code, DType dtype);
TFLPIPE_API std::optional<Quantization> fixed_output_quantization(OpCode code, DType dtype);  ///< If any.

/// How a convolution or pool slides along one spatial axis.
struct TFLPIPE_API Window {
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  Padding padding = Padding::Valid;

  /// The input cells from its first tap to its last.
  std::int64_t extent() const { return ((size - 1) * dilation) + 1; }
  Dim output_size(Dim input) const;  ///< How many places the window takes.
  /// Cells of implicit padding. SAME puts the odd one last.
  std::int64_t pad_before(std::int64_t input) const;
  std::int64_t pad_after(std::int64_t input) const;
};
struct Window2D {  ///< A window for each spatial axis.
  Window height;
  Window width;
};
/// For 2-D convolutions (a transposed one slides over its output) and pools.
TFLPIPE_API std::optional<Window2D> window_of(Op op);

/// The indices `begin + i * stride`, for `i` below `count`, that a slice takes along one axis.
struct SliceRange {
  std::int64_t begin = 0;
  std::int64_t count = 0;
  std::int64_t stride = 1;
  bool operator==(const SliceRange&) const = default;
};
/// One range for each input axis of a SLICE or STRIDED_SLICE with constant bounds, at the input's present sizes, with
/// masks and negative indices resolved. The output's shape shows which axes are dropped or added.
TFLPIPE_API std::optional<std::vector<SliceRange>> slice_ranges(Op op);

/// Multiply-accumulates of a convolution, dense, matrix-product or recurrent operator; 0 for others.
TFLPIPE_API std::int64_t macs(Op op);
/// Over all graphs.
TFLPIPE_API std::int64_t macs(const Model& model);

/// The lowest version of the operator that LiteRT's rules allow for its types and options.
TFLPIPE_API int required_version(Op op);
/// The version that will be written: the file's for an untouched operator, else `required_version`.
TFLPIPE_API int operator_version(Op op);
/// The first LiteRT or TensorFlow Lite release that has this version of the operator, such as "2.3.0"; empty if
/// unknown.
TFLPIPE_API std::string runtime_version(OpCode code, int version);
/// The first release that has all of the model's operators.
TFLPIPE_API std::string runtime_version(const Model& model);

/// The shapes of an operator's outputs, from its inputs' shapes and constant values. Nothing if they depend on values
/// computed at run time, or the operator is unknown. Throws ModelError if the inputs do not fit the operator.
TFLPIPE_API std::optional<std::vector<Shape>> output_shapes(Op op);

/// What `infer_shapes` found for one tensor.
struct InferredTensor {
  /// Nothing if it cannot be known before the model runs.
  std::optional<Shape> shape;
  /// The elements of a small integer tensor that follow from shapes and constants, as in a SHAPE, STRIDED_SLICE, PACK
  /// chain. An element is dynamic if it follows from a dynamic dimension.
  std::optional<std::vector<Dim>> elements;
};
/// Infers every shape of a graph afresh from those of its inputs, and changes nothing. Indexed by tensor id.
/// Throws ModelError that names the first operator whose inputs do not fit it.
TFLPIPE_API std::vector<InferredTensor> infer_shapes(Graph graph);

}  // namespace tflpipe
