// The table of what each operator is like.

#include "tflpipe/facts.h"

#include <algorithm>
#include <array>

namespace tflpipe {
namespace {

using Bits = std::uint32_t;

constexpr Bits bit(Trait trait) { return Bits{1} << static_cast<int>(trait); }

constexpr Bits elementwise = bit(Trait::Elementwise);
constexpr Bits broadcasts = elementwise | bit(Trait::Broadcasts);
constexpr Bits commutes = broadcasts | bit(Trait::Commutative);
constexpr Bits monotonic = elementwise | bit(Trait::Monotonic);
constexpr Bits idempotent = elementwise | bit(Trait::Idempotent);
constexpr Bits moves = bit(Trait::MovesData);
constexpr Bits in_place = bit(Trait::InPlace);
constexpr Bits reshapes = moves | in_place | bit(Trait::Reshapes);
constexpr Bits reduces = bit(Trait::Reduces);
constexpr Bits layout = bit(Trait::LayoutSensitive);
constexpr Bits fuses = bit(Trait::FusesActivation);

/// Sets of inputs.
constexpr Bits in0 = 1, in1 = 2, in2 = 4, in3 = 8, every = ~Bits{0};

/// Sets of activation types.
constexpr Bits i8 = 1, u8 = 2, i16 = 4, any = i8 | u8 | i16;

struct Facts {
  OpCode code = OpCode::Custom;
  Bits traits = 0;
  Bits data_inputs = every;
  QuantizationRule rule = QuantizationRule::None;
  /// The types that `rule` holds for; the others have no quantised kernel.
  Bits quantized_types = 0;
};

using enum OpCode;
using enum QuantizationRule;

constexpr Facts table[] = {
    // Arithmetic and logic.
    {Add, commutes | fuses | in_place, every, Free, any},
    {AddN, elementwise},
    {Atan2, elementwise},
    {BitwiseXor, commutes},
    {Div, broadcasts | fuses, every, Free, u8},
    {FloorDiv, broadcasts},
    {FloorMod, broadcasts},
    {Maximum, commutes | in_place, every, Shared, any},
    {Minimum, commutes | in_place, every, Shared, any},
    {Mul, commutes | fuses | in_place, every, Free, any},
    {Pow, broadcasts},
    {Prelu, broadcasts | in_place, every, Free, i8 | u8},
    {RightShift, broadcasts},
    {SquaredDifference, commutes | in_place, every, Free, i8},
    {Sub, broadcasts | fuses | in_place, every, Free, any},
    {Equal, commutes, every, Free, i8 | u8},
    {NotEqual, commutes, every, Free, i8 | u8},
    {Greater, broadcasts, every, Free, i8 | u8},
    {GreaterEqual, broadcasts, every, Free, i8 | u8},
    {Less, broadcasts, every, Free, i8 | u8},
    {LessEqual, broadcasts, every, Free, i8 | u8},
    {LogicalAnd, commutes},
    {LogicalOr, commutes},
    {LogicalNot, elementwise},
    {Select, elementwise | moves, in1 | in2, Shared, any},
    {SelectV2, broadcasts | moves, in1 | in2, Shared, any},

    // Functions of one value. LOG and SQRT are not monotonic, as they give NaN below zero.
    {Abs, idempotent | in_place, every, Free, i8 | i16},
    {Bucketize, monotonic},
    {Ceil, monotonic | idempotent},
    {Cos, elementwise},
    {Elu, monotonic, every, Free, i8},
    {Exp, monotonic, every, Free, i8 | i16},
    {Floor, monotonic | idempotent},
    {Gelu, elementwise, every, Free, i8 | u8},
    {HardSwish, elementwise | in_place, every, Free, i8 | u8},
    {LeakyRelu, elementwise | in_place, every, Free, any},
    {Log, elementwise, every, Free, i8 | i16},
    {Logistic, monotonic | in_place, every, FixedOutput, any},
    {Neg, elementwise},
    {Relu, monotonic | idempotent | in_place, every, Free, any},
    {Relu0To1, monotonic | idempotent, every, Free, i8 | u8},
    // LiteRT rescales a RELU6, but TFLite Micro only clamps it; they agree where the scale is shared.
    {Relu6, monotonic | idempotent | in_place, every, Shared, any},
    {ReluN1To1, monotonic | idempotent, every, Free, i8 | u8},
    {Round, monotonic | idempotent},
    {Rsqrt, elementwise, every, Free, i8 | i16},
    {Sign, monotonic | idempotent},
    {Sin, elementwise},
    {Sqrt, elementwise},
    {Square, elementwise},
    {Tanh, monotonic | in_place, every, FixedOutput, any},
    {ZerosLike, idempotent},

    // Conversions.
    {Cast, elementwise},
    {ComplexAbs, elementwise},
    {Dequantize, monotonic, every, Free, any},
    {FakeQuant, monotonic},
    {Imag, elementwise},
    {Quantize, monotonic | in_place, every, Free, any},
    {Real, elementwise},

    // Data movement.
    {BatchToSpaceNd, moves | layout, in0, Shared, any},
    {BroadcastTo, moves, in0, Shared, any},
    {Concatenation, moves, every, Shared, any},
    {DepthToSpace, moves | layout, in0, Shared, i8 | u8},
    {Dilate, 0, in0 | in2},
    {DynamicUpdateSlice, moves, in0 | in1, Shared, i8},
    {EmbeddingLookup, moves | layout, in1, Shared, i8 | u8},
    {EmbeddingLookupSparse, layout, in3 | (in3 << 1)},
    {ExpandDims, reshapes, in0, Shared, any},
    {Gather, moves, in0, Shared, any},
    {GatherNd, moves | layout, in0, Shared, any},
    {MatrixDiag, layout},
    {MatrixSetDiag, layout},
    {MirrorPad, moves, in0, Shared, any},
    {Pack, moves, every, Shared, any},
    {Pad, 0, in0 | in2, Shared, any},
    {PadV2, 0, in0 | in2, Shared, any},
    {Reshape, reshapes, in0, Shared, any},
    {ReverseSequence, moves, in0, Shared, u8 | i16},
    {ReverseV2, moves, in0, Shared, any},
    {ScatterNd, layout, in1},
    {Slice, moves, in0, Shared, any},
    {SpaceToBatchNd, layout, in0, Shared, any},
    {SpaceToDepth, moves | layout, in0, Shared, i8 | u8},
    {SparseToDense, layout, in2 | in3},
    {Split, moves, in1, Shared, any},
    {SplitV, moves, in0, Shared, any},
    {Squeeze, reshapes, in0, Shared, any},
    {StridedSlice, moves, in0, Shared, any},
    {Tile, moves, in0, Shared, i8 | u8},
    {Transpose, moves, in0, Shared, any},
    {Unpack, moves, in0, Shared, any},

    // Reductions and searches.
    {ArgMax, 0, in0, Free, i8 | u8},
    {ArgMin, 0, in0, Free, i8 | u8},
    {Cumsum, 0, in0},
    {Mean, reduces, in0, Free, any},
    {NonMaxSuppressionV4, layout, in0 | in1},
    {NonMaxSuppressionV5, layout, in0 | in1},
    {ReduceAll, reduces, in0},
    {ReduceAny, reduces, in0},
    {ReduceMax, reduces, in0, Shared, any},
    {ReduceMin, reduces, in0, Shared, any},
    {ReduceProd, reduces, in0, Free, i8 | i16},
    {SegmentSum, layout, in0},
    {Sum, reduces, in0, Free, i8 | u8},
    {TopKV2, layout, in0, Shared, any},
    {UnsortedSegmentMax, layout, in0},
    {UnsortedSegmentMin, layout, in0},
    {UnsortedSegmentProd, layout, in0},
    {UnsortedSegmentSum, layout, in0},

    // Values made from shapes.
    {BroadcastArgs, 0, 0},
    {Fill, 0, in1, Shared, i8 | i16},
    {Multinomial, layout, in0},
    {OneHot, 0, in2 | in3},
    {RandomStandardNormal, 0, 0},
    {RandomUniform, 0, 0},
    {Rank, 0, in0, Free, any},
    {OpCode::Shape, 0, in0, Free, any},

    // Layers. The integer forms of the recurrent ones need inner scales that no rule here describes.
    {AveragePool2D, layout | fuses, every, Shared, any},
    {BatchMatMul, layout, every, Free, i8 | i16},
    {BidirectionalSequenceLstm, layout},
    {BidirectionalSequenceRnn, layout},
    {Conv2D, layout | fuses, every, Weighted, any},
    {Conv3D, layout | fuses},
    {Conv3DTranspose, layout | fuses, in1 | in2 | in3},
    {DepthwiseConv2D, layout | fuses, every, Weighted, any},
    {FullyConnected, layout | fuses, every, Weighted, any},
    {L2Normalization, layout, every, FixedOutput, i8 | u8},
    {L2Pool2D, layout | fuses},
    {LocalResponseNormalization, layout},
    {LogSoftmax, layout, every, FixedOutput, i8 | u8},
    {Lstm, layout},
    {MaxPool2D, layout | fuses, every, Shared, any},
    {ResizeBilinear, layout, in0, Shared, any},
    {ResizeNearestNeighbor, moves | layout, in0, Shared, any},
    {Rfft2D, layout, in0},
    {Rnn, layout},
    {Softmax, layout | in_place, every, FixedOutput, any},
    {Svdf, layout},
    {TransposeConv, layout | fuses, in1 | in2 | in3, Weighted, any},
    {UnidirectionalSequenceLstm, layout},
    {UnidirectionalSequenceRnn, layout},

    // Control and state.
    {AssignVariable, 0, in1},
    {If, 0, every & ~in0},
    {ReadVariable, 0, 0},
};

constexpr auto facts_by_code = [] {
  std::array<Facts, static_cast<int>(StablehloCase) + 1> result{};
  for (const Facts& facts : table) result[static_cast<int>(facts.code)] = facts;
  return result;
}();

Facts facts_of(OpCode code) {
  const auto index = static_cast<std::size_t>(code);
  return index < facts_by_code.size() ? facts_by_code[index] : Facts{};
}

bool has_scales_along_an_axis(Tensor tensor) {
  return tensor && (tensor.quantization().is_per_axis() || tensor.block_quantization());
}

bool keeps_encoding(Op op) {
  return std::ranges::all_of(data_inputs(op),
                             [&](int index) { return op.input(index).type().same_encoding(op.output().type()); });
}

/// Some traits hold for an operator only with certain types or options.
bool operands_allow(Op op, Trait trait) {
  switch (trait) {
    case Trait::Elementwise:
    case Trait::Broadcasts:
      // SELECT may also choose whole rows by a vector.
      if (op.is(Select) && op.input(0).shape().rank() != op.output().shape().rank()) return false;
      return std::ranges::none_of(op.inputs(), has_scales_along_an_axis) && !has_scales_along_an_axis(op.output());
    case Trait::MovesData: return op.get(attr::activation) == Activation::None && keeps_encoding(op);
    // The kernels for plain integers differ in whether they clamp.
    case Trait::FusesActivation: return is_float(op.output().dtype()) || op.output().type().is_quantized();
    case Trait::InPlace: return bit_width(op.input(0).dtype()) == bit_width(op.output().dtype());
    default: return true;
  }
}

}  // namespace

bool has_trait(OpCode code, Trait trait) { return (facts_of(code).traits & bit(trait)) != 0; }

bool has_trait(Op op, Trait trait) {
  if (!op || !op.input(0) || !op.output()) return false;
  if (op.is(LeakyRelu) && trait == Trait::Monotonic) return op.get(attr::alpha) >= 0;
  return has_trait(op.code(), trait) && operands_allow(op, trait);
}

std::vector<int> data_inputs(Op op) {
  const Bits inputs = facts_of(op.code()).data_inputs;
  std::vector<int> indices;
  for (int index = 0; index < op.input_count(); ++index) {
    if (op.input(index) && ((inputs >> std::min(index, 31)) & 1) != 0) indices.push_back(index);
  }
  return indices;
}

std::optional<Activation> as_activation(OpCode code) {
  switch (code) {
    case Relu: return Activation::Relu;
    case Relu6: return Activation::Relu6;
    case ReluN1To1: return Activation::ReluN1To1;
    default: return std::nullopt;
  }
}

std::optional<OpCode> as_operator(Activation activation) {
  for (const OpCode code : {Relu, Relu6, ReluN1To1}) {
    if (as_activation(code) == activation) return code;
  }
  return std::nullopt;
}

std::optional<WeightLayout> weight_layout(OpCode code) {
  switch (code) {
    case Conv2D: return WeightLayout{.input_channel_axis = 3};
    case DepthwiseConv2D: return WeightLayout{.output_channel_axis = 3, .input_channel_axis = 3};
    case FullyConnected: return WeightLayout{.input_channel_axis = 1};
    case TransposeConv: return WeightLayout{.data = 2, .bias = 3, .input_channel_axis = 3};
    case Conv3D: return WeightLayout{.output_channel_axis = 4, .input_channel_axis = 3};
    case Conv3DTranspose: return WeightLayout{.data = 2, .bias = 3, .output_channel_axis = 3, .input_channel_axis = 4};
    default: return std::nullopt;
  }
}

QuantizationRule quantization_rule(OpCode code, DType dtype) {
  const Bits type = dtype == DType::Int8 ? i8 : dtype == DType::UInt8 ? u8 : dtype == DType::Int16 ? i16 : 0;
  const Facts facts = facts_of(code);
  return (facts.quantized_types & type) != 0 ? facts.rule : None;
}

std::optional<Quantization> fixed_output_quantization(OpCode code, DType dtype) {
  if (quantization_rule(code, dtype) != FixedOutput) return std::nullopt;
  if (dtype == DType::Int16) return Quantization::per_tensor(1.0F / 32768, 0);
  const IntegerRange range = range_of(dtype);
  if (code == LogSoftmax) return Quantization::per_tensor(1.0F / 16, range.max);
  if (code == Softmax || code == Logistic) return Quantization::per_tensor(1.0F / 256, range.min);
  return Quantization::per_tensor(1.0F / 128, range.min + 128);
}

}  // namespace tflpipe
