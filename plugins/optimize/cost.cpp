#include "cost.h"

#include <fmt/core.h>

#include <algorithm>

namespace tflpipe::optimize {
namespace {

/// Calling an operator costs about as much as transposing this many bytes.
constexpr std::int64_t call_weight = 1024;
/// A RESHAPE is at worst a block copy.
constexpr std::int64_t copy_speedup = 8;
constexpr std::int64_t largest_counted_size = std::int64_t{1} << 32;

// XNNPACK as of TensorFlow 2.19, for the operators that rewrites add or remove.
bool is_delegated(OpCode code, const Attributes& attributes) {
  switch (code) {
    case OpCode::Gelu: return !attributes.get(attr::approximate);
    case OpCode::EmbeddingLookup:
    case OpCode::Exp:
    case OpCode::Gather:
    case OpCode::GatherNd:
    case OpCode::Log:
    case OpCode::LogSoftmax:
    case OpCode::OneHot:
    case OpCode::Pack:
    case OpCode::Pow:
    case OpCode::ReduceMax:
    case OpCode::Relu0To1:
    case OpCode::ResizeNearestNeighbor:
    case OpCode::SplitV:
    case OpCode::Unpack: return false;
    default: return true;
  }
}

}  // namespace

bool runs_on_micro(OpCode code, DType dtype) {
  const bool is_basic = dtype == DType::Float32 || dtype == DType::Int8;
  switch (code) {
    case OpCode::Gelu:
    case OpCode::OneHot:
    case OpCode::Pow:
    case OpCode::Relu0To1:
    case OpCode::ReluN1To1: return false;
    case OpCode::Dequantize:
    case OpCode::Quantize:
    case OpCode::Reshape: return true;
    case OpCode::EmbeddingLookup:
    case OpCode::Gather:
    case OpCode::GatherNd:
    case OpCode::SpaceToDepth: return is_basic;
    case OpCode::ResizeNearestNeighbor:
    case OpCode::Transpose: return is_basic || dtype == DType::Int16;
    case OpCode::Split: return is_basic || dtype == DType::Int16 || dtype == DType::Int32;
    default: return dtype != DType::UInt8;
  }
}

std::optional<std::string> objection_to(OpCode code, DType dtype, std::span<const Op> replaced,
                                        const Attributes& attributes) {
  const auto ran_on_micro = [](Op op) { return runs_on_micro(op.code(), op.output().dtype()); };
  if (!runs_on_micro(code, dtype) && std::ranges::all_of(replaced, ran_on_micro)) {
    return fmt::format("TFLite Micro has no {} for {}", to_string(code), to_string(dtype));
  }
  const auto was_delegated = [](Op op) { return is_delegated(op.code(), op.attributes()); };
  if (!is_delegated(code, attributes) && std::ranges::all_of(replaced, was_delegated)) {
    return fmt::format("XNNPACK would not take the {}, which would be slower", to_string(code));
  }
  return std::nullopt;
}

Cost Cost::of_transpose(std::int64_t bytes) { return {call_weight + std::min(bytes, largest_counted_size) + 1, 1}; }

Cost Cost::of_reshape(std::int64_t bytes) {
  return {call_weight + (std::min(bytes, largest_counted_size) / copy_speedup), 1};
}

Cost Cost::of(Op view) {
  const std::int64_t bytes = view.output().type().byte_size();
  return view.is(OpCode::Transpose) ? of_transpose(bytes) : of_reshape(bytes);
}

}  // namespace tflpipe::optimize
