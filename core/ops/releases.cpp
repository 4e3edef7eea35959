// Which release of TensorFlow Lite or LiteRT brought each version of each operator.

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <string_view>

#include "ir/op_version.h"
#include "ops/releases.h"
#include "tflpipe/facts.h"

namespace tflpipe {
namespace {

struct History {
  OpCode code;
  /// The release of version 1, of version 2, and so on.
  std::string_view releases;
};

constexpr History histories[] = {
    {OpCode::Abs, "1.13.0 2.4.0 2.5.0 2.6.0 2.12.0"},
    {OpCode::Add, "1.5.0 1.14.0 2.4.0 2.6.0 2.13.0 2.23.0"},
    {OpCode::AddN, "1.14.0"},
    {OpCode::ArgMax, "1.9.0 1.14.0 2.9.0"},
    {OpCode::ArgMin, "1.9.0 1.14.0 2.9.0"},
    {OpCode::AssignVariable, "2.6.0"},
    {OpCode::Atan2, "2.10.0"},
    {OpCode::AveragePool2D, "1.5.0 1.14.0 2.3.0"},
    {OpCode::BatchMatMul, "2.3.0 2.3.0 2.4.0 2.5.0"},
    {OpCode::BatchToSpaceNd, "1.6.0 1.14.0 2.3.0 2.12.0"},
    {OpCode::BidirectionalSequenceLstm, "1.14.0 1.14.0 1.14.0"},
    {OpCode::BidirectionalSequenceRnn, "1.14.0 1.14.0 2.3.0"},
    {OpCode::Bitcast, "2.13.0"},
    {OpCode::BitwiseXor, "2.13.0"},
    {OpCode::BroadcastArgs, "2.6.0"},
    {OpCode::BroadcastTo, "2.5.0 2.5.0 2.5.0 2.23.0"},
    {OpCode::Bucketize, "2.8.0"},
    {OpCode::CallOnce, "2.5.0"},
    {OpCode::Cast, "1.5.0 2.7.0 2.8.0 2.9.0 2.12.0 2.15.0 2.17.0 2.21.0 2.23.0"},
    {OpCode::Ceil, "1.14.0"},
    {OpCode::ComplexAbs, "2.5.0"},
    {OpCode::Concatenation, "1.5.0 1.14.0 2.3.0 2.14.0 2.21.0 2.23.0 2.23.0"},
    {OpCode::Conv2D, "1.5.0 1.14.0 1.14.0 2.3.0 2.4.0 2.9.0 2.11.0 2.15.0"},
    {OpCode::Conv3D, "2.5.0"},
    {OpCode::Conv3DTranspose, "2.6.0"},
    {OpCode::Cos, "1.14.0 2.23.0"},
    {OpCode::Cumsum, "2.4.0"},
    {OpCode::Densify, "2.2.0"},
    {OpCode::DepthToSpace, "2.1.0 2.5.0"},
    {OpCode::DepthwiseConv2D, "1.5.0 1.12.0 1.14.0 2.2.0 2.3.0 2.3.0 2.11.0"},
    {OpCode::Dequantize, "1.13.1 1.14.0 1.15.0 2.2.0 2.7.0 2.18.0 2.21.0 2.22.0 2.23.0"},
    {OpCode::Dilate, "2.15.0"},
    {OpCode::Div, "1.6.0 2.3.0"},
    {OpCode::DynamicUpdateSlice, "2.9.0 2.17.0 2.19.0 2.20.0 2.21.0 2.22.0"},
    {OpCode::Elu, "1.14.0"},
    {OpCode::EmbeddingLookup, "1.13.0 1.14.0 1.14.0 2.18.0 2.21.0"},
    {OpCode::EmbeddingLookupSparse, "1.5.0"},
    {OpCode::Equal, "1.14.0 1.14.0 2.3.0 2.13.0 2.21.0"},
    {OpCode::Exp, "1.7.0 2.12.0"},
    {OpCode::ExpandDims, "1.10.0"},
    {OpCode::FakeQuant, "1.5.0 1.10.0"},
    {OpCode::Fill, "1.13.0 2.3.0 2.5.0 2.12.0 2.23.0"},
    {OpCode::Floor, "1.9.0"},
    {OpCode::FloorDiv, "1.14.0 1.14.0 2.13.0"},
    {OpCode::FloorMod, "1.13.0 2.13.0"},
    {OpCode::FullyConnected,
     "1.5.0 1.10.0 1.14.0 1.14.0 2.0.0 2.1.0 2.3.0 2.3.0 2.3.0 2.11.0 2.15.0 2.17.0 2.18.0 2.21.0"},
    {OpCode::Gather, "1.6.0 1.14.0 1.15.0 2.4.0 2.5.0 2.13.0 2.15.0 2.23.0"},
    {OpCode::GatherNd, "1.14.0 2.3.0 2.5.0 2.13.0 2.16.0 2.23.0"},
    {OpCode::Gelu, "2.9.0 2.9.0 2.23.0"},
    {OpCode::Greater, "1.14.0 1.14.0"},
    {OpCode::GreaterEqual, "1.14.0 1.14.0 2.13.0"},
    {OpCode::HardSwish, "1.15.0"},
    {OpCode::Hashtable, "2.5.0"},
    {OpCode::HashtableFind, "2.5.0"},
    {OpCode::HashtableImport, "2.5.0"},
    {OpCode::HashtableLookup, "1.5.0"},
    {OpCode::HashtableSize, "2.5.0"},
    {OpCode::If, "1.15.0"},
    {OpCode::Imag, "2.5.0"},
    {OpCode::L2Normalization, "1.5.0 1.14.0"},
    {OpCode::L2Pool2D, "1.5.0"},
    {OpCode::LeakyRelu, "1.13.1 2.3.0"},
    {OpCode::Less, "1.14.0 1.14.0 2.13.0"},
    {OpCode::LessEqual, "1.14.0 1.14.0"},
    {OpCode::LocalResponseNormalization, "1.5.0"},
    {OpCode::Log, "1.14.0 2.15.0"},
    {OpCode::LogSoftmax, "1.14.0 1.14.0"},
    {OpCode::LogicalAnd, "1.11.0"},
    {OpCode::LogicalNot, "1.11.0"},
    {OpCode::LogicalOr, "1.11.0"},
    {OpCode::Logistic, "1.14.0 1.14.0 2.3.0"},
    {OpCode::LshProjection, "1.5.0"},
    {OpCode::Lstm, "1.7.0 1.10.0 1.14.0 2.3.0"},
    {OpCode::MatrixDiag, "1.14.0"},
    {OpCode::MatrixSetDiag, "1.14.0"},
    {OpCode::MaxPool2D, "1.5.0 1.14.0 2.3.0"},
    {OpCode::Maximum, "1.14.0 1.14.0 2.3.0 2.3.0"},
    {OpCode::Mean, "1.6.0 1.14.0 2.4.0"},
    {OpCode::Minimum, "1.14.0 1.14.0 2.3.0 2.3.0"},
    {OpCode::MirrorPad, "1.13.1 2.3.0 2.12.0"},
    {OpCode::Mul, "1.5.0 1.14.0 1.15.0 2.3.0 2.6.0 2.11.0 2.13.0 2.23.0"},
    {OpCode::Multinomial, "2.8.0"},
    {OpCode::Neg, "1.9.0"},
    {OpCode::NonMaxSuppressionV4, "2.1.0"},
    {OpCode::NonMaxSuppressionV5, "2.1.0"},
    {OpCode::NotEqual, "1.14.0 1.14.0 2.3.0 2.21.0"},
    {OpCode::OneHot, "1.11.0"},
    {OpCode::Pack, "1.11.0 1.14.0 2.3.0 2.13.0 2.23.0"},
    {OpCode::Pad, "1.5.0 1.14.0 2.4.0 2.6.0 2.20.0 2.23.0"},
    {OpCode::PadV2, "1.9.0 1.14.0 2.4.0 2.6.0 2.20.0 2.23.0"},
    {OpCode::Pow, "1.10.0"},
    {OpCode::Prelu, "1.8.0"},
    {OpCode::Quantize, "1.14.0 1.15.0 2.7.0 2.21.0 2.21.0 2.21.0"},
    {OpCode::RandomStandardNormal, "2.8.0"},
    {OpCode::RandomUniform, "2.8.0"},
    {OpCode::Range, "1.13.0 2.14.0"},
    {OpCode::Rank, "1.14.0"},
    {OpCode::ReadVariable, "2.6.0"},
    {OpCode::Real, "2.5.0"},
    {OpCode::ReduceAll, "2.6.0"},
    {OpCode::ReduceAny, "1.11.0"},
    {OpCode::ReduceMax, "1.11.0 1.14.0 2.5.0"},
    {OpCode::ReduceMin, "1.11.0 1.14.0 2.5.0"},
    {OpCode::ReduceProd, "1.11.0 2.6.0"},
    {OpCode::ReduceWindow, "2.15.0"},
    {OpCode::Relu, "1.5.0 2.1.0 2.5.0"},
    {OpCode::Relu0To1, "2.10.0"},
    {OpCode::Relu6, "1.5.0 1.14.0 2.5.0"},
    {OpCode::ReluN1To1, "1.5.0"},
    {OpCode::Reshape, "1.5.0"},
    {OpCode::ResizeBilinear, "1.7.0 1.14.0 2.2.0 2.5.0"},
    {OpCode::ResizeNearestNeighbor, "1.13.1 1.14.0 2.3.0 2.4.0"},
    {OpCode::ReverseSequence, "1.14.0"},
    {OpCode::ReverseV2, "1.14.0 2.2.0 2.5.0 2.23.0"},
    {OpCode::Rfft2D, "2.5.0"},
    {OpCode::RightShift, "2.13.0"},
    {OpCode::Rnn, "1.5.0 1.14.0 2.3.0"},
    {OpCode::Round, "1.14.0"},
    {OpCode::Rsqrt, "1.10.0 2.5.0 2.15.0"},
    {OpCode::ScatterNd, "2.1.0"},
    {OpCode::SegmentSum, "2.2.0"},
    {OpCode::Select, "1.14.0 1.14.0 2.12.0 2.12.0"},
    {OpCode::SelectV2, "2.2.0 2.12.0"},
    {OpCode::Shape, "1.10.0"},
    {OpCode::Sign, "2.11.0 2.12.0"},
    {OpCode::Sin, "1.9.0 2.23.0"},
    {OpCode::SkipGram, "1.5.0"},
    {OpCode::Slice, "1.14.0 1.14.0 1.14.0 2.4.0 2.5.0 2.14.0 2.21.0 2.23.0"},
    {OpCode::Softmax, "1.5.0 1.14.0 2.3.0 2.23.0"},
    {OpCode::SpaceToBatchNd, "1.6.0 1.14.0 2.3.0 2.12.0"},
    {OpCode::SpaceToDepth, "1.5.0 1.14.0"},
    {OpCode::SparseToDense, "1.9.0 1.14.0 1.15.0"},
    {OpCode::Split, "1.5.0 1.14.0 1.14.0 2.3.0 2.23.0"},
    {OpCode::SplitV, "1.13.1 2.3.0 2.23.0"},
    {OpCode::Sqrt, "1.10.0 2.21.0"},
    {OpCode::Square, "1.12.0"},
    {OpCode::SquaredDifference, "1.13.1 2.5.0"},
    {OpCode::Squeeze, "1.6.0 2.5.0"},
    {OpCode::StablehloAdd, "2.16.0"},
    {OpCode::StablehloAnd, "2.17.0"},
    {OpCode::StablehloCase, "2.17.0"},
    {OpCode::StablehloCbrt, "2.17.0"},
    {OpCode::StablehloComposite, "2.17.0"},
    {OpCode::StablehloGather, "2.16.0"},
    {OpCode::StablehloMaximum, "2.16.0"},
    {OpCode::StablehloMinimum, "2.16.0"},
    {OpCode::StablehloMultiply, "2.16.0"},
    {OpCode::StablehloPad, "2.16.0"},
    {OpCode::StablehloReduceWindow, "2.16.0"},
    {OpCode::StablehloRngBitGenerator, "2.15.0"},
    {OpCode::StablehloScatter, "2.15.0"},
    {OpCode::StablehloShiftLeft, "2.17.0"},
    {OpCode::StridedSlice, "1.6.0 1.14.0 2.1.0 2.2.0 2.5.0 2.6.0 2.14.0 2.14.0"},
    {OpCode::Sub, "1.6.0 1.14.0 2.3.0 2.4.0 2.4.0"},
    {OpCode::Sum, "1.10.0 1.15.0"},
    {OpCode::Svdf, "1.5.0 1.14.0 2.2.0 2.3.0"},
    {OpCode::Tanh, "1.14.0 1.14.0 2.3.0"},
    {OpCode::Tile, "1.10.1 2.2.0 2.8.0"},
    {OpCode::TopKV2, "1.7.0 1.14.0 2.13.0"},
    {OpCode::Transpose, "1.6.0 1.14.0 1.15.0 2.3.0 2.4.0 2.12.0 2.14.4 2.22.0 2.23.0"},
    {OpCode::TransposeConv, "1.9.0 2.2.0 2.3.0 2.13.0 2.15.0"},
    {OpCode::UnidirectionalSequenceLstm, "1.13.1 1.14.0 2.3.0 2.12.0"},
    {OpCode::UnidirectionalSequenceRnn, "1.14.0 1.14.0 2.3.0"},
    {OpCode::Unique, "1.14.0"},
    {OpCode::Unpack, "1.11.0 1.14.0 2.2.0 2.3.0 2.22.0 2.23.0"},
    {OpCode::UnsortedSegmentMax, "2.10.0"},
    {OpCode::UnsortedSegmentMin, "2.11.0"},
    {OpCode::UnsortedSegmentProd, "2.10.0"},
    {OpCode::UnsortedSegmentSum, "2.10.0"},
    {OpCode::VarHandle, "2.6.0"},
    {OpCode::Where, "1.14.0 2.8.0"},
    {OpCode::While, "1.15.0"},
    {OpCode::ZerosLike, "1.12.0"},
};

std::array<int, 3> numbers_of(std::string_view release) {
  std::array<int, 3> numbers{};
  for (int& number : numbers) {
    const char* end = std::from_chars(release.data(), release.data() + release.size(), number).ptr;
    release.remove_prefix(std::min<std::size_t>(end - release.data() + 1, release.size()));
  }
  return numbers;
}

}  // namespace

std::string runtime_version(OpCode code, int version) {
  const auto* history = std::ranges::find(histories, code, &History::code);
  if (history == std::end(histories) || version < 1) return {};
  std::string_view rest = history->releases;
  for (; version > 1; --version) {
    const std::size_t space = rest.find(' ');
    if (space == std::string_view::npos) return {};
    rest.remove_prefix(space + 1);
  }
  return std::string(rest.substr(0, rest.find(' ')));
}

bool is_newer_than_known(Op op) {
  const int version = stored_version(op).version;
  return version > 1 && runtime_version(op.code(), version).empty();
}

std::string runtime_version(const Model& model) {
  // Few operators differ in kind or version, and a look-up costs more than a set does.
  std::set<std::pair<OpCode, int>> kinds;
  for (const Graph graph : model.graphs()) {
    for (const Op op : graph.ops()) kinds.insert({op.code(), operator_version(op)});
  }
  std::string newest;
  for (const auto& [code, version] : kinds) {
    std::string release = runtime_version(code, version);
    if (numbers_of(release) > numbers_of(newest)) newest = std::move(release);
  }
  return newest;
}

}  // namespace tflpipe
