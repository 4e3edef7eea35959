#include "convert/uint8.h"

#include <fmt/core.h>

#include <algorithm>

#include "convert/conversions.h"
#include "convert/float32.h"
#include "convert/interface.h"
#include "format/custom_options.h"
#include "integer/weighted.h"
#include "ops/definition.h"
#include "tflpipe/facts.h"

namespace tflpipe::quantizer {
namespace {

bool is_uint8(Tensor tensor) { return has_encoding(tensor) && tensor.dtype() == DType::UInt8; }

Encoding signed_encoding(Tensor tensor) { return Encoding::of(tensor.type()).shifted_to(DType::Int8); }

bool computes_in_uint8(Op op) {
  return !has_property(op, Property::Converts) &&
         std::ranges::any_of(data_inputs(op), [&](int index) { return is_uint8(op.input(index)); });
}

bool has_constant_weights(Op op, WeightLayout layout) {
  const Tensor bias = op.input(layout.bias);
  return is_uint8(op.input(layout.data)) && is_uint8(op.output()) && op.input(layout.weights).is_constant() &&
         (!bias || bias.is_constant()) && op.get(attr::weights_format).empty();
}

void convert_weights(Op op, WeightLayout layout, Encoding input) {
  const Tensor weights = op.input(layout.weights);
  const Tensor bias = op.input(layout.bias);
  const std::vector<float> biases = bias ? real_bias(op) : std::vector<float>();
  const Array real = weights.real_value();
  Quantization quantization = symmetric_quantization(real, DType::Int8, layout.output_channel_axis);
  for (float& scale : quantization.scales) scale = std::max(scale, weights.quantization().scale());
  if (std::ranges::max(quantization.scales) == std::ranges::min(quantization.scales)) {
    quantization = Quantization::per_tensor(quantization.scale(), 0);
  }
  op.set_input(layout.weights, add_quantized_constant(weights, real, DType::Int8, quantization));
  if (bias) op.set_input(layout.bias, add_integer_bias(bias, biases, input, quantization));
}

/// The input in `encoding`, or in float32 if there is none. Conversions that cancel are merged later.
void convert_input(Op op, int index, std::optional<Encoding> encoding) {
  const Tensor old = op.input(index);
  if (old.is_constant()) {
    op.set_input(index, encoding ? add_quantized_constant(old, old.real_value(), DType::Int8, encoding->quantization())
                                 : op.graph().add_constant(old.real_value(), {}, derived_name(old, "float")));
    return;
  }
  const Tensor form = encoding ? add_form(old, *encoding) : add_float_form(old);
  add_conversion(old, form, op);
  op.set_input(index, form);
}

void convert_operands(Op op, bool to_int8) {
  // Only the uint8 CONCATENATION rescales its inputs.
  const bool rescales = op.is(OpCode::Concatenation) && is_uint8(op.output());
  for (const int index : data_inputs(op)) {
    if (!is_uint8(op.input(index))) continue;
    convert_input(op, index,
                  to_int8 ? std::optional(signed_encoding(rescales ? op.output() : op.input(index))) : std::nullopt);
  }
  for (int index = 0; index < op.output_count(); ++index) {
    const Tensor old = op.output(index);
    if (!is_uint8(old)) continue;
    const auto fixed = fixed_output_quantization(op.code(), DType::Int8);
    const Encoding encoding = fixed ? Encoding{DType::Int8, fixed->scale(), fixed->zero_point()} : signed_encoding(old);
    const Tensor form = to_int8 ? add_form(old, encoding) : add_float_form(old);
    op.set_output(index, form);
    add_conversion(form, old);
  }
}

/// A QUANTIZE to uint8 becomes one to int8 and a shift, which its readers then undo.
void split_quantize(Op quantize) {
  const Tensor old = quantize.output();
  const Tensor form = add_form(old, signed_encoding(old));
  quantize.set_output(0, form);
  add_conversion(form, old);
}

}  // namespace

void convert_uint8_to_int8(PassContext& context, DType io) {
  const std::vector<Op> ops = all_ops(context.model());
  if (std::ranges::none_of(ops, computes_in_uint8)) return;
  for (const Op op : ops) {
    if (op.is(OpCode::Quantize) && is_uint8(op.output())) split_quantize(op);
    if (!computes_in_uint8(op)) continue;
    const auto layout = weight_layout(op.code());
    if (layout && has_constant_weights(op, *layout)) {
      convert_weights(op, *layout, signed_encoding(op.input(layout->data)));
    } else if (op.is(OpCode::Div) || op.custom_name() == custom_ops::Detection::name) {
      convert_operands(op, false);
      context.note(fmt::format("{} has no int8 kernel, so it now works in float", describe(op)));
      continue;
    } else if (layout || quantization_rule(op.code(), DType::Int8) == QuantizationRule::None) {
      context.warn(fmt::format("{} has no int8 form, and stays in uint8", describe(op)));
      continue;
    }
    convert_operands(op, true);
    context.record("uint8-to-int8", changed(), op);
  }
  retype_interface(context, io, [](Tensor tensor) {
    return is_uint8(tensor) ? std::optional(Encoding::of(tensor.type()).range()) : std::nullopt;
  });
  for (const Graph graph : context.model().graphs()) graph.remove_dead_code();
}

}  // namespace tflpipe::quantizer
