#include "integer/integer_ops.h"

#include <algorithm>

#include <cmath>
#include "channels.h"
#include "convert/conversions.h"
#include "integer/lstm.h"
#include "integer/weighted.h"
#include "ops/definition.h"
#include "tflpipe/facts.h"
#include "transform/lowerings/lowering.h"

namespace tflpipe::quantizer {
namespace {

void subtract_from_bias(Op op, WeightLayout layout, const std::vector<float>& errors) {
  const Tensor bias = op.input(layout.bias);
  std::vector<float> values = bias.value().to_floats();
  for (std::size_t channel = 0; channel < values.size(); ++channel) values[channel] -= errors.at(channel);
  op.set_input(layout.bias,
               op.graph().add_constant(Array::from_floats(DType::Float32, bias.shape(), values), {}, bias.name()));
}

/// For a float FULLY_CONNECTED: whether one scale would cost its rows much.
bool has_uneven_rows(Op dense) {
  // The largest of many normal rows of 16 values peaks at about twice the typical one.
  constexpr double uneven_factor = 2.5;
  std::vector<float> peaks = channel_peaks(dense.input(1).value(), 0);
  std::erase(peaks, 0.0F);
  double log_sum = 0;
  for (const float peak : peaks) log_sum += std::log(peak);
  return !peaks.empty() &&
         std::ranges::max(peaks) > uneven_factor * std::exp(log_sum / static_cast<double>(peaks.size()));
}

/// Each operator's float result stays behind a DEQUANTIZE, which later integer readers look through and which goes if
/// no other reader is left.
class IntegerWriter {
 public:
  IntegerWriter(const Encodings& encodings, const Statistics& statistics, const IntegerOptions& options)
      : encodings_(encodings), statistics_(statistics), options_(options), weights_(options.learned) {}

  void write(Op op, DType dtype) {
    if (const auto shared = encodings_.shared_by(op)) write_shared_operands(op, *shared);
    else if (const auto layout = weight_layout(op.code())) write_weighted_operands(op, *layout, dtype);
    else if (op.is(OpCode::UnidirectionalSequenceLstm)) write_lstm_operands(op, dtype);
    else write_free_operands(op, dtype);

    for (int index = 0; index < op.output_count(); ++index) {
      const Tensor real = op.output(index);
      if (!is_float32(real)) continue;
      const Tensor integer = add_form(real, encodings_.of(real, dtype));
      op.set_output(index, integer);
      add_conversion(integer, real);
    }
    set_integer_options(op);
  }

 private:
  void write_shared_operands(Op op, Encoding encoding) {
    for (const int index : data_inputs(op)) op.set_input(index, form_of(op.input(index), encoding, op));
  }

  void write_weighted_operands(Op op, WeightLayout layout, DType dtype) {
    const Tensor data = op.input(layout.data);
    const Encoding input = own_encoding(data, dtype);
    if (const auto errors = options_.measured_errors.find(op); errors != options_.measured_errors.end()) {
      subtract_from_bias(op, layout, errors->second);
    }
    const TensorStatistics* seen = options_.corrects_bias ? statistics_.find(data) : nullptr;
    const bool is_narrow = options_.four_bit.contains(op);
    const bool is_per_axis =
        !op.is(OpCode::FullyConnected) ||
        (options_.per_axis_dense ? *options_.per_axis_dense
                                 : targets::can_convolve(op) && (is_narrow || has_uneven_rows(op)));
    quantize_weights_and_bias(op, input, encodings_.of(op.output(), dtype), is_narrow ? DType::Int4 : DType::Int8,
                              is_per_axis, seen != nullptr ? &seen->channels : nullptr, weights_);
    op.set_input(layout.data, form_of(data, input, op));
  }

  void write_lstm_operands(Op op, DType dtype) {
    const Encoding input = own_encoding(op.input(0), dtype);
    quantize_lstm_operands(op, input, encodings_.of(op.output(), dtype), weights_);
    op.set_input(0, form_of(op.input(0), input, op));
  }

  void write_free_operands(Op op, DType dtype) {
    std::vector<std::pair<int, Encoding>> wanted;
    for (const int index : data_inputs(op)) {
      const Tensor input = op.input(index);
      wanted.emplace_back(index,
                          input.is_constant() ? constant_encoding(op, index, dtype) : encodings_.of(input, dtype));
    }
    for (const auto& [index, encoding] : wanted) op.set_input(index, form_of(op.input(index), encoding, op));
  }

  Encoding own_encoding(Tensor tensor, DType dtype) const {
    if (!tensor.is_constant()) return encodings_.of(tensor, dtype);
    return Encoding::covering(Range::of(tensor.value().view<float>()), dtype);
  }

  Encoding constant_encoding(Op op, int index, DType dtype) const {
    const Array value = op.input(index).value();
    Range range = Range::of(value.view<float>());
    if (op.is(OpCode::BatchMatMul) && dtype == DType::Int8) {
      return {dtype, symmetric_quantization(value, dtype, std::nullopt).scale(), 0};
    }
    if (has_property(op, Property::AddsOperands)) {
      // Beyond this the result saturates whatever the other operand is, so a mask need be no larger.
      const float decisive =
          encodings_.of(op.output(), dtype).range().peak() + own_encoding(op.input(1 - index), dtype).range().peak();
      if (!all_ordinary(value)) range.low = -decisive;
      range = range.within({-decisive, decisive});
    }
    return Encoding::covering(range, dtype);
  }

  /// The tensor in that encoding, converted just before `reader` if no earlier one has asked for it.
  Tensor form_of(Tensor real, Encoding encoding, Op reader) {
    const Op producer = real.producer();
    const Tensor source = producer.is(OpCode::Dequantize) && has_encoding(producer.input(0)) ? producer.input(0) : real;
    if (source != real && Encoding::of(source.type()) == encoding) return source;

    std::vector<Tensor>& forms = forms_[real];
    const auto known = std::ranges::find(forms, encoding, [](Tensor form) { return Encoding::of(form.type()); });
    if (known != forms.end()) return *known;
    if (real.is_constant()) {
      return forms.emplace_back(add_quantized_constant(real, real.value(), encoding.dtype, encoding.quantization()));
    }
    const std::size_t ordinal = forms.size() + (source.dtype() == encoding.dtype ? 1 : 0);
    const Tensor form = forms.emplace_back(add_form(real, encoding));
    if (ordinal > 0 && !real.name().empty()) form.set_name(form.name() + "_" + std::to_string(ordinal));
    add_conversion(can_requantize(source.dtype(), encoding.dtype) ? source : real, form, reader);
    return form;
  }

  const Encodings& encodings_;
  const Statistics& statistics_;
  const IntegerOptions& options_;
  WeightCache weights_;
  std::map<TensorId, std::vector<Tensor>> forms_;
};

}  // namespace

void set_integer_options(Op op) {
  const bool is_int16 = op.output() && op.output().dtype() == DType::Int16;
  if (is_int16 && has_property(op, Property::AddsOperands)) op.set(attr::pot_scale_int16, false);
  const auto layout = weight_layout(op.code());
  // Without an int64 bias, LiteRT's default kernels add the products up in 32 bits.
  if (is_int16 && layout) add_missing_bias(op);
  if (is_int16 && layout && !op.is(OpCode::DepthwiseConv2D)) op.set(attr::quantized_bias_type, DType::Int64);
}

void quantize_ops(Model& model, const Plan& plan, const Statistics& statistics, const IntegerOptions& options) {
  const Encodings encodings(model, plan, statistics, options.ranges, options.fed_back);
  IntegerWriter writer(encodings, statistics, options);
  for (const Op op : all_ops(model)) {
    if (const auto planned = plan.find(op); planned != plan.end()) writer.write(op, planned->second);
  }
  for (const Graph graph : model.graphs()) graph.remove_dead_code();
}

}  // namespace tflpipe::quantizer
