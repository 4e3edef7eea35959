#include "format/text/result_types.h"

#include <fmt/core.h>

#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe::text {
namespace {

[[noreturn]] void ask_for_types(Op op) {
  throw Error(fmt::format("the result types of {} do not follow from its operands; write them after ':'",
                          printable(op.kind())));
}

/// The option that holds the type of the last result.
std::optional<Attr<DType>> type_option(OpCode code) {
  switch (code) {
    case OpCode::Shape: return attr::out_type;
    case OpCode::ArgMax:
    case OpCode::ArgMin: return attr::output_type;
    case OpCode::Unique: return attr::idx_out_type;
    default: return std::nullopt;
  }
}

TensorType encoding_of_input(Op op, int index) {
  const Tensor input = op.input(index);
  if (!input || input.quantization().is_per_axis()) ask_for_types(op);
  TensorType type = input.type();
  if (type.is_quantized()) {
    type.quantization = fixed_output_quantization(op.code(), type.dtype).value_or(type.quantization);
  }
  return type;
}

TensorType result_encoding(Op op, int index) {
  if (const auto option = type_option(op.code()); option && index == op.output_count() - 1) {
    return {op.get(*option) == DType::Int64 ? DType::Int64 : DType::Int32};
  }
  switch (op.code()) {
    case OpCode::Equal:
    case OpCode::NotEqual:
    case OpCode::Less:
    case OpCode::LessEqual:
    case OpCode::Greater:
    case OpCode::GreaterEqual: return {DType::Bool};
    case OpCode::Rank:
    case OpCode::Bucketize: return {DType::Int32};
    case OpCode::Where: return {DType::Int64};
    case OpCode::TopKV2: return index == 1 ? TensorType{DType::Int32} : encoding_of_input(op, 0);
    case OpCode::Dequantize:
    case OpCode::Real:
    case OpCode::Imag:
    case OpCode::ComplexAbs: return {DType::Float32};
    case OpCode::Rfft2D: return {DType::Complex64};
    case OpCode::Fill: return encoding_of_input(op, 1);
    case OpCode::OneHot: return encoding_of_input(op, 2);
    case OpCode::Cast:
      if (op.attributes().entries().empty()) ask_for_types(op);
      return {op.get(attr::out_data_type)};
    case OpCode::Quantize:
    case OpCode::Bitcast:
    case OpCode::ReadVariable: ask_for_types(op);
    default: break;
  }
  const std::vector<int> data = data_inputs(op);
  return encoding_of_input(op, data.empty() ? 0 : data.front());
}

}  // namespace

void infer_result_types(Op op) {
  if (op.is(OpCode::VarHandle)) return op.output().set_type({DType::Resource});
  if (op.is(OpCode::While)) {
    for (int index = 0; index < op.output_count(); ++index) op.output(index).set_type(encoding_of_input(op, index));
    return;
  }
  // A subgraph may come later in the text.
  if (!op.subgraphs().empty()) ask_for_types(op);

  for (int index = 0; index < op.output_count(); ++index) op.output(index).set_type(result_encoding(op, index));
  const auto shapes = output_shapes(op);
  if (!shapes) ask_for_types(op);
  if (std::ssize(*shapes) != op.output_count()) {
    throw Error(fmt::format("this {} has {} results, not {}", op.kind(), shapes->size(), op.output_count()));
  }
  for (int index = 0; index < op.output_count(); ++index) op.output(index).set_shape((*shapes)[index]);
}

void complete_type_option(Op op) {
  const auto option = type_option(op.code());
  if (option && op.output_count() > 0 && !is_integer(op.get(*option))) op.set(*option, op.outputs().back().dtype());
}

}  // namespace tflpipe::text
