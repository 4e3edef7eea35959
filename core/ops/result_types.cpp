#include "ops/result_types.h"

#include "tflpipe/facts.h"

namespace tflpipe {
namespace {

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

std::optional<TensorType> encoding_of_input(Op op, int index) {
  const Tensor input = op.input(index);
  if (!input || input.quantization().is_per_axis()) return std::nullopt;
  TensorType type = input.type().with_shape(Shape::unranked());
  if (type.is_quantized()) {
    type.quantization = fixed_output_quantization(op.code(), type.dtype).value_or(type.quantization);
  }
  return type;
}

TensorType plain_encoding(DType dtype) { return {dtype, Shape::unranked()}; }

}  // namespace

std::optional<TensorType> result_encoding(Op op, int index) {
  if (const auto option = type_option(op.code()); option && index == op.output_count() - 1) {
    return plain_encoding(op.get(*option) == DType::Int64 ? DType::Int64 : DType::Int32);
  }
  switch (op.code()) {
    case OpCode::Equal:
    case OpCode::NotEqual:
    case OpCode::Less:
    case OpCode::LessEqual:
    case OpCode::Greater:
    case OpCode::GreaterEqual: return plain_encoding(DType::Bool);
    case OpCode::Rank:
    case OpCode::Bucketize: return plain_encoding(DType::Int32);
    case OpCode::Where: return plain_encoding(DType::Int64);
    case OpCode::TopKV2: return index == 1 ? plain_encoding(DType::Int32) : encoding_of_input(op, 0);
    case OpCode::Dequantize:
    case OpCode::Real:
    case OpCode::Imag:
    case OpCode::ComplexAbs: return plain_encoding(DType::Float32);
    case OpCode::Rfft2D: return plain_encoding(DType::Complex64);
    case OpCode::Fill: return encoding_of_input(op, 1);
    case OpCode::OneHot: return encoding_of_input(op, 2);
    case OpCode::Cast:
      if (op.attributes().entries().empty()) return std::nullopt;
      return plain_encoding(op.get(attr::out_data_type));
    case OpCode::VarHandle: return plain_encoding(DType::Resource);
    case OpCode::While: return encoding_of_input(op, index);
    case OpCode::Quantize:
    case OpCode::Bitcast:
    case OpCode::ReadVariable: return std::nullopt;
    default: break;
  }
  if (!op.subgraphs().empty()) return std::nullopt;
  const std::vector<int> data = data_inputs(op);
  return encoding_of_input(op, data.empty() ? 0 : data.front());
}

void complete_type_option(Op op) {
  const auto option = type_option(op.code());
  if (option && op.output_count() > 0 && !is_integer(op.get(*option))) op.set(*option, op.outputs().back().dtype());
}

}  // namespace tflpipe
