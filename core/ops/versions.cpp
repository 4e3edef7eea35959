// LiteRT's rules for the version that an operator needs. An operator's rules are tried in order; if none holds, it
// is 1.

#include <algorithm>
#include <initializer_list>

#include "ir/op_version.h"
#include "tflpipe/facts.h"

namespace tflpipe {
namespace {

struct Rule {
  int version;
  bool holds;
};

int first_of(std::initializer_list<Rule> rules) {
  const auto* found = std::ranges::find(rules, true, &Rule::holds);
  return found == rules.end() ? 1 : found->version;
}

/// What the rules ask of a tensor. An absent one has no type.
class Operand {
 public:
  explicit Operand(Tensor tensor) : tensor_(tensor) {}

  explicit operator bool() const { return static_cast<bool>(tensor_); }
  template <class... Types>
  bool is(Types... dtypes) const {
    return tensor_ && ((tensor_.dtype() == dtypes) || ...);
  }
  bool is_float8() const { return is(DType::Float8E4M3, DType::Float8E5M2); }
  int rank() const { return tensor_ ? tensor_.shape().rank() : 0; }
  std::int64_t size(int axis) const { return axis < rank() ? tensor_.shape()[axis] : 0; }
  bool has_scale() const { return tensor_ && !tensor_.quantization().empty(); }
  float scale() const { return tensor_.quantization().scale(); }
  bool is_per_axis() const { return tensor_ && tensor_.quantization().is_per_axis(); }
  /// Also true for one scale on an axis of size 1.
  bool has_scale_for_each(int axis) const {
    return has_scale() && std::ssize(tensor_.quantization().scales) == size(axis);
  }
  bool is_sparse() const { return tensor_ && tensor_.is_sparse(); }

 private:
  Tensor tensor_;
};

using enum DType;

std::optional<int> layer_version(Op op) {
  const Operand x(op.input(op.is(OpCode::TransposeConv) ? 2 : 0));
  const Operand weights(op.input(op.is_any({OpCode::Lstm, OpCode::UnidirectionalSequenceLstm}) ? 2 : 1));
  const Operand y(op.output());
  const bool int8 = x.is(Int8) && weights.is(Int8) && y.is(Int8);
  const bool int4 = x.is(Int8) && weights.is(Int4) && y.is(Int8);
  const bool int16 = x.is(Int16) && y.is(Int16);
  const bool bias_typed = int16 && weights.is(Int8) && op.get(attr::quantized_bias_type) != Float32;
  const bool hybrid = x.is(Float32) && weights.is(Int8) && y.is(Float32);
  const bool asymmetric = hybrid && op.get(attr::asymmetric_quantize_inputs);

  switch (op.code()) {
    case OpCode::Conv2D:
      return first_of({{8, bias_typed},
                       {7, int4},
                       {6, x.rank() == 4 && x.size(3) != weights.size(3)},
                       {4, int16},
                       {3, int8},
                       {5, hybrid && weights.has_scale_for_each(0)},
                       {2, hybrid}});
    case OpCode::DepthwiseConv2D:
      return first_of({{5, int16},
                       {6, hybrid && weights.has_scale_for_each(3)},
                       {4, hybrid},
                       {3, int8},
                       {7, int4},
                       {2, op.get(attr::dilation_h) != 1 || op.get(attr::dilation_w) != 1}});
    case OpCode::FullyConnected:
      return first_of({{14, weights.is(Int2)},
                       {13, int16 && weights.is(Int4)},
                       {12, hybrid && weights.has_scale_for_each(0)},
                       {11, bias_typed},
                       {10, int4},
                       {8, weights.is_sparse()},
                       {7, int16},
                       {6, op.input_count() == 2},
                       {5, op.get(attr::keep_num_dims)},
                       {4, int8},
                       {9, asymmetric},
                       {3, hybrid},
                       {2, op.get(attr::weights_format) == "SHUFFLED4x16INT8"}});
    case OpCode::TransposeConv:
      return first_of({{5, bias_typed},
                       {4, op.get(attr::activation) != Activation::None},
                       {3, static_cast<bool>(op.input(3))},
                       {2, weights.is(Int8)}});
    case OpCode::BatchMatMul: return first_of({{3, x.is(Int16)}, {2, x.is(Int8)}, {4, asymmetric}});
    case OpCode::Svdf: return first_of({{3, x.is(Int8)}, {4, asymmetric}, {2, hybrid}});
    case OpCode::Lstm:
      return first_of(
          {{2, op.get(Attr<std::string>{"kernel_type"}) == "BASIC"}, {5, int16}, {4, asymmetric}, {3, hybrid}});
    case OpCode::UnidirectionalSequenceLstm:
      return first_of(
          {{5, int16}, {4, op.get(Attr<bool>{"diagonal_recurrent_tensors"})}, {3, asymmetric}, {2, hybrid}});
    case OpCode::BidirectionalSequenceLstm:
    case OpCode::BidirectionalSequenceRnn:
    case OpCode::Rnn:
    case OpCode::UnidirectionalSequenceRnn: return first_of({{3, asymmetric}, {2, hybrid}});
    case OpCode::AveragePool2D:
    case OpCode::MaxPool2D: return first_of({{3, int16}, {2, x.is(Int8)}});
    case OpCode::Softmax: return first_of({{4, x.is(Float16)}, {3, x.is(Int16)}, {2, x.is(Int8)}});
    case OpCode::L2Normalization:
    case OpCode::LogSoftmax: return first_of({{2, x.is(Int8)}});
    case OpCode::ResizeBilinear:
      return first_of({{4, x.is(Int16)}, {3, op.get(attr::half_pixel_centers)}, {2, x.is(Int8)}});
    case OpCode::ResizeNearestNeighbor:
      return first_of(
          {{4, x.is(Int16)}, {3, op.get(attr::half_pixel_centers) || op.get(attr::align_corners)}, {2, x.is(Int8)}});
    default: return std::nullopt;
  }
}

std::optional<int> arithmetic_version(Op op) {
  const Operand x(op.input(0));
  const Operand other(op.input(1));
  const Operand y(op.output());
  const Rule int8{2, x.is(Int8)};
  const bool broadcasts_past_4d =
      x && other && std::max(x.rank(), other.rank()) > 4 && op.input(0).shape().sizes() != op.input(1).shape().sizes();
  const bool plain_int16 = x.is(Int16) && !x.has_scale();
  const bool free_int16 = x.is(Int16) && y.is(Int16) && !op.get(attr::pot_scale_int16);

  switch (op.code()) {
    case OpCode::Add: return first_of({{6, x.is(Float16)}, {5, plain_int16}, {4, x.is(Int64)}, {3, free_int16}, int8});
    case OpCode::Sub: return first_of({{5, free_int16}, {4, x.is(Int64)}, {3, broadcasts_past_4d}, int8});
    case OpCode::Mul: {
      const bool enlarges =
          x.has_scale() && other.has_scale() && y.has_scale() && x.scale() * other.scale() / y.scale() >= 1;
      return first_of({{8, x.is(Float16)},
                       {7, plain_int16 || x.is(UInt32)},
                       {6, x.is(Complex64)},
                       {5, x.is(Int64)},
                       {4, x.is(Int16)},
                       {3, enlarges},
                       int8});
    }
    case OpCode::Div: return first_of({{2, broadcasts_past_4d}});
    case OpCode::FloorDiv: return first_of({{3, x.is(Int8, Int16)}, {2, x.is(Float32)}});
    case OpCode::Maximum:
    case OpCode::Minimum: return first_of({{4, x.is(Int16)}, {3, broadcasts_past_4d}, int8});
    case OpCode::Equal: return first_of({{4, plain_int16}, {5, x.is(Int16)}, {3, x.is(String)}, int8});
    case OpCode::NotEqual: return first_of({{4, x.is(Int16)}, {3, x.is(String)}, int8});
    case OpCode::Abs: return first_of({{5, x.is(Int32)}, {4, plain_int16}, {3, x.is(Int16)}, {2, x.is(Int8, UInt8)}});
    case OpCode::Relu: return first_of({{3, x.is(Int16)}, {2, x.is(Int8, UInt8)}});
    case OpCode::Gelu: return first_of({{3, x.is(Float16)}, {2, x.is(Int8, UInt8)}});
    case OpCode::LeakyRelu: return first_of({{2, x.is(Int16)}});
    case OpCode::Sign: return first_of({{2, x.is(Int32)}});
    case OpCode::Cos:
    case OpCode::Sin: return first_of({{2, x.is(Float16)}});
    case OpCode::Exp:
    case OpCode::FloorMod:
    case OpCode::Log:
    case OpCode::ReduceProd:
    case OpCode::Sqrt: return first_of({{2, x.is(Int8, Int16)}});
    case OpCode::GreaterEqual:
    case OpCode::Less:
    case OpCode::Logistic:
    case OpCode::Mean:
    case OpCode::ReduceMax:
    case OpCode::ReduceMin:
    case OpCode::Relu6:
    case OpCode::Rsqrt:
    case OpCode::Tanh: return first_of({{3, x.is(Int16)}, int8});
    case OpCode::Greater:
    case OpCode::LessEqual:
    case OpCode::SquaredDifference:
    case OpCode::Sum: return first_of({int8});
    case OpCode::ArgMax:
    case OpCode::ArgMin: return first_of({{3, x.is(Bool)}, int8});
    case OpCode::TopKV2:
      return first_of({{3, x.is(Int16) || other.is(Int16) || Operand(op.output(1)).is(Int16)}, int8});
    case OpCode::Range: return first_of({{2, x.is(Int64)}});
    case OpCode::Where: return first_of({{2, !x.is(Bool)}});
    default: return std::nullopt;
  }
}

std::optional<int> conversion_version(Op op) {
  const Operand x(op.input(0));
  const Operand y(op.output());
  const auto either = [&](auto... dtypes) { return x.is(dtypes...) || y.is(dtypes...); };

  switch (op.code()) {
    case OpCode::Cast:
      return first_of({{9, x.is_float8() || y.is_float8()},
                       {8, either(Int2, UInt4)},
                       {7, either(BFloat16)},
                       {6, x.is(Int4) && y.is(Float32)},
                       {5, either(Float64, Float16)},
                       {4, either(UInt16)},
                       {3, either(Int8)},
                       {2, either(UInt32)}});
    case OpCode::Dequantize:
      return first_of({{9, x.is_float8()},
                       {8, x.is(UInt4)},
                       {7, x.is(Int2)},
                       {6, x.is(Int4)},
                       {3, x.is(Int16, Float16)},
                       {5, x.is(Int8) && x.is_per_axis()},
                       {2, x.is(Int8)}});
    case OpCode::Quantize:
      return first_of({{5, either(UInt4)}, {4, either(Int4)}, {3, y.is_per_axis()}, {2, y.is(Int16)}});
    case OpCode::FakeQuant: return first_of({{2, op.get(Attr<bool>{"narrow_range"})}});
    default: return std::nullopt;
  }
}

std::optional<int> movement_version(Op op) {
  const Operand x(op.input(0));
  const Operand second(op.input(1));
  const Operand third(op.input(2));
  const Rule int8{2, x.is(Int8)};

  switch (op.code()) {
    case OpCode::BatchToSpaceNd:
    case OpCode::SpaceToBatchNd: return first_of({{4, x.is(Int16)}, {3, x.rank() != 4}, int8});
    case OpCode::BroadcastTo: return first_of({{4, x.is_float8()}, {3, x.is(Int8, Int16)}, {2, true}});
    case OpCode::Concatenation:
      return first_of(
          {{7, x.is_float8()}, {6, x.is(Float16)}, {5, x.is(Int4)}, {4, x.is(UInt32)}, {3, x.is(Int16)}, int8});
    case OpCode::DepthToSpace:
    case OpCode::SpaceToDepth: return first_of({int8});
    case OpCode::DynamicUpdateSlice:
      return first_of(
          {{6, x.is(BFloat16)}, {5, x.is(Int4)}, {4, x.is(Int16)}, {3, x.is(Float16)}, {2, third.is(Int64)}});
    case OpCode::EmbeddingLookup: return first_of({{5, second.is(Int2)}, {4, second.is(Int4) || second.is_per_axis()}});
    case OpCode::Fill:
      return first_of({{5, second.is_float8()},
                       {4, second.is(Float16)},
                       {3, second.is(Int8, Int16)},
                       {2, second.is(Bool, String)}});
    case OpCode::Gather:
      return first_of({{8, x.is_float8()},
                       {7, x.is(Int4)},
                       {6, second.is(Int16)},
                       {5, op.get(attr::batch_dims) != 0},
                       {4, x.is(Int16)},
                       {3, x.is(Bool)},
                       int8});
    case OpCode::GatherNd:
      return first_of(
          {{6, x.is_float8()}, {5, x.is(Bool)}, {4, second.is(Int16)}, {3, x.is(Int16)}, {2, x.is(String)}});
    case OpCode::MirrorPad: return first_of({{3, x.is(Int16)}, int8});
    case OpCode::Pack: return first_of({{5, x.is_float8()}, {4, x.is(UInt32)}, {3, x.is(Int16)}, int8});
    case OpCode::Pad:
    case OpCode::PadV2:
      return first_of({{6, x.is_float8()}, {5, x.is(Bool)}, {4, x.rank() > 4}, {3, x.is(Int16)}, int8});
    case OpCode::ReverseV2: return first_of({{4, x.is_float8()}, {3, x.is(Int8)}, {2, x.is(Bool)}});
    case OpCode::Select:
      return first_of({{4, x.is(UInt32)}, {3, x.rank() == 5 || second.rank() == 5 || third.rank() == 5}, int8});
    case OpCode::SelectV2: return first_of({{2, x.is(UInt32)}});
    case OpCode::Slice:
      return first_of({{8, x.is(Float16)},
                       {7, x.is(Int4)},
                       {6, x.is(UInt32)},
                       {5, x.rank() > 4},
                       {4, x.is(Int16)},
                       {3, x.is(String)},
                       int8});
    case OpCode::SparseToDense: return first_of({{3, third.is(Int8, UInt8)}, {2, third.is(Int64)}});
    case OpCode::Split:
      return first_of({{5, second.is_float8()}, {4, second.is(Int16)}, {3, second.is(Int32)}, {2, second.is(Int8)}});
    case OpCode::SplitV: return first_of({{3, x.is_float8()}, int8});
    case OpCode::Squeeze: return first_of({{2, x.is(String)}});
    case OpCode::StridedSlice:
      return first_of({{8, op.get(attr::offset)},
                       {7, x.is(UInt32)},
                       {6, op.get(attr::ellipsis_mask) != 0 || op.get(attr::new_axis_mask) != 0},
                       {5, x.is(String)},
                       {4, x.rank() > 4},
                       {3, x.is(Bool)},
                       int8});
    case OpCode::Tile: return first_of({{3, x.is(Int8)}, {2, x.is(String)}});
    case OpCode::Transpose:
      return first_of({{9, x.is(Float16)},
                       {8, x.rank() > 6 || x.is(BFloat16)},
                       {7, x.is(Int4)},
                       {6, x.rank() > 5},
                       {5, x.is(Int16)},
                       {4, x.rank() > 4},
                       {3, x.is(Bool)},
                       int8});
    case OpCode::Unpack:
      return first_of({{6, x.is_float8()},
                       {5, x.is(Float16, BFloat16)},
                       {4, x.is(Int16)},
                       {3, x.is(Bool)},
                       {2, x.is(Int8, UInt8)}});
    default: return std::nullopt;
  }
}

}  // namespace

int required_version(Op op) {
  for (const auto rules : {layer_version, arithmetic_version, conversion_version, movement_version}) {
    if (const auto version = rules(op)) return *version;
  }
  return stored_version(op).version;
}

int operator_version(Op op) {
  const StoredVersion stored = stored_version(op);
  return stored.outdated ? required_version(op) : stored.version;
}

}  // namespace tflpipe
