#include "convert/float32.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "convert/conversions.h"
#include "format/custom_options.h"
#include "format/metadata/descriptions.h"
#include "format/metadata/half_floats.h"
#include "ops/definition.h"
#include "plan.h"
#include "targets/operands.h"
#include "targets/source.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe::quantizer {
namespace {

bool is_narrow(Tensor tensor) {
  return tensor && (tensor.type().is_quantized() || tensor.block_quantization() || tensor.dtype() == DType::Float16 ||
                    tensor.dtype() == DType::BFloat16);
}

Tensor add_float_constant(Tensor source) {
  return source.graph().add_constant(source.real_value(), {}, derived_name(source, "float"));
}

void clear_integer_options(Op op) {
  if (op.get(attr::asymmetric_quantize_inputs)) op.set(attr::asymmetric_quantize_inputs, false);
  if (op.get(attr::quantized_bias_type) != DType::Float32) op.set(attr::quantized_bias_type, DType::Float32);
}

/// Operators that read an integer's bits rather than the value that they stand for, or might.
bool needs_its_types(Op op) {
  if (op.is(OpCode::Custom)) return op.custom_name() != custom_ops::Detection::name;
  const auto is_quantized = [](Tensor tensor) { return tensor.type().is_quantized(); };
  return op.is(OpCode::Bitcast) || (op.is(OpCode::Cast) && (is_quantized(op.input(0)) || is_quantized(op.output())));
}

/// Converters drop an activation that the result's range implies, so float needs it back.
std::optional<Activation> implied_activation(Op op) {
  if (!has_encoding(op.output()) || bit_width(op.output().dtype()) != 8) return std::nullopt;
  const Encoding encoding = Encoding::of(op.output().type());
  const auto is_near = [&](float value, float bound) { return std::abs(value - bound) < encoding.scale * 0.75F; };
  const auto [low, high] = encoding.range();
  const Activation fused = op.get(attr::activation);
  if (fused == Activation::None && is_near(low, -1) && is_near(high, 1)) return Activation::ReluN1To1;
  if (low != 0 || (fused != Activation::None && fused != Activation::Relu)) return std::nullopt;
  return is_near(high, 6) ? Activation::Relu6 : Activation::Relu;
}

/// Gives each narrow tensor of a graph a float twin, and has the operators work on the twins.
class Widener {
 public:
  void widen(Op op) {
    if (std::ranges::none_of(op.inputs(), is_narrow) && std::ranges::none_of(op.outputs(), is_narrow)) return;
    if (needs_its_types(op)) return keep_types(op);

    const bool can_clamp = has_trait(op.code(), Trait::FusesActivation) &&
                           quantization_rule(op.code(), DType::Int8) != QuantizationRule::Shared;
    if (const auto activation = can_clamp ? implied_activation(op) : std::nullopt)
      op.set(attr::activation, *activation);
    const auto layout = weight_layout(op.code());
    if (const Tensor bias = layout ? op.input(layout->bias) : Tensor();
        bias.is_constant() && is_integer(bias.dtype())) {
      const Array values = Array::from_floats(DType::Float32, bias.shape(), real_bias(op));
      op.set_input(layout->bias, op.graph().add_constant(values, {}, derived_name(bias, "float")));
    }
    for (const int index : data_inputs(op)) {
      if (is_narrow(op.input(index))) op.set_input(index, twin(op.input(index)));
    }
    for (int index = 0; index < op.output_count(); ++index) {
      if (is_narrow(op.output(index))) op.set_output(index, twin(op.output(index)));
    }
    if (!op.intermediates().empty()) op.set_intermediates({});
    if (op.is(OpCode::Cast)) op.set_attributes({});
    clear_integer_options(op);
  }

  void widen_interface(Graph graph, PassContext* entry_context, metadata::Descriptions& descriptions) {
    const auto successor = [&](metadata::Side side, Tensor old) {
      const Tensor real = twin(old);
      descriptions.hand_over(side, old, real);
      if (entry_context == nullptr || !renamed_.insert(old).second) return real;
      real.set_name(old.name());
      old.set_name(derived_name(old, "inner"));
      entry_context->relate(old, real,
                            [scales = old.quantization()](const Array& value) { return dequantize(value, scales); });
      return real;
    };
    const std::vector<Tensor> inputs = graph.inputs();
    for (int index = 0; index < std::ssize(inputs); ++index) {
      if (is_narrow(inputs[index])) graph.replace_input(index, successor(metadata::Side::Input, inputs[index]));
    }
    const std::vector<Tensor> outputs = graph.outputs();
    for (int index = 0; index < std::ssize(outputs); ++index) {
      if (is_narrow(outputs[index])) graph.replace_output(index, successor(metadata::Side::Output, outputs[index]));
    }
  }

  /// Joins the twins to the operators that have kept their types.
  void add_conversions() const {
    for (const auto& [from, to] : conversions_) add_conversion(from, to);
  }
  const std::vector<Op>& kept() const { return kept_; }

 private:
  Tensor twin(Tensor narrow) {
    Tensor& real = twins_[narrow];
    if (real) return real;
    if (narrow.is_constant()) return real = add_float_constant(narrow);
    if (narrow.block_quantization())
      throw ModelError(fmt::format("{} has block scales, but is not a constant", describe(narrow)));
    if (!narrow.is_variable()) return real = add_float_form(narrow);
    return real = narrow.graph().add_variable({DType::Float32, narrow.shape()}, derived_name(narrow, "float"));
  }

  void keep_types(Op op) {
    kept_.push_back(op);
    for (const Tensor input : op.inputs()) {
      if (!is_narrow(input) || input.is_constant() || input.is_variable() || input.producer()) continue;
      if (restored_.insert(input).second) conversions_.emplace_back(twin(input), input);
    }
    for (const Tensor result : op.outputs()) {
      if (is_narrow(result)) conversions_.emplace_back(result, twin(result));
    }
  }

  std::map<TensorId, Tensor> twins_;
  std::set<TensorId> renamed_;
  std::set<TensorId> restored_;
  std::vector<std::pair<Tensor, Tensor>> conversions_;
  std::vector<Op> kept_;
};

Outcome drop_idle_conversion(Op op, Rewriter& rewriter) {
  if (!is_float32(op.input(0)) || !is_float32(op.output())) return no_match();
  if (const Op producer = op.input(0).producer();
      op.input(0).use_count() == 1 && producer && producer.output() == op.input(0)) {
    const Tensor result = op.output();
    op.graph().remove(op);
    producer.set_output(0, result);
    return changed();
  }
  Outcome outcome = rewriter.replace(op, op.input(0));
  if (outcome.kind == Outcome::Kind::Changed || op.is(OpCode::Cast)) return outcome;
  return rewriter.replace(op, rewriter.op(OpCode::Cast, {op.input(0)}, {}, op.output().type()));
}

Rewrite idle_conversions() {
  return {"drop-idle-conversions",
          "Removes conversions from float32 to float32",
          {OpCode::Cast, OpCode::Dequantize, OpCode::Quantize},
          drop_idle_conversion};
}

}  // namespace

std::int64_t weight_bytes(const Model& model) {
  std::int64_t bytes = 0;
  for (const Graph graph : model.graphs()) {
    for (const Tensor tensor : graph.tensors()) bytes += static_cast<std::int64_t>(tensor.stored_bytes().size());
  }
  return bytes;
}

std::vector<float> real_bias(Op op) {
  const WeightLayout layout = *weight_layout(op.code());
  const double input_scale = op.input(layout.data).quantization().scale();
  const Quantization& weights = op.input(layout.weights).quantization();
  std::vector<float> bias;
  for (const std::int64_t value : op.input(layout.bias).value().to_ints()) {
    bias.push_back(static_cast<float>(static_cast<double>(value) * input_scale * weights.scale(std::ssize(bias))));
  }
  return bias;
}

void widen_weights(Model& model, int least_bits) {
  const auto is_wanted = [&](Tensor tensor) { return tensor.is_constant() && bit_width(tensor.dtype()) >= least_bits; };
  metadata::forbid_half_floats(model);
  int count = 0;
  std::map<TensorId, Tensor> widened;
  for (const Op op : all_ops(model)) {
    if (has_property(op, Property::ExpandsWeights) && is_wanted(op.input(0)) && !op.output().is_graph_output()) {
      const Tensor stored = op.input(0);
      const bool is_real = is_float32(op.output());
      op.output().replace_reads_with(op.graph().add_constant(is_real ? stored.real_value() : stored.value(),
                                                             is_real ? Quantization() : stored.quantization(),
                                                             op.output().name()));
      ++count;
    } else if (is_float32(op.output()) && !targets::has_free_types(op)) {
      for (const int index : data_inputs(op)) {
        const Tensor weights = op.input(index);
        if (!is_wanted(weights) || !is_narrow(weights)) continue;
        Tensor& real = widened[weights];
        if (!real) real = add_float_constant(lowering::kernel_weights(op, index));
        op.set_input(index, real);
        clear_integer_options(op);
        ++count;
      }
    }
  }
  if (count > 0) std::ranges::for_each(model.graphs(), &Graph::remove_dead_code);
}

void convert_to_float32(PassContext& context) {
  Model& model = context.model();
  const std::uint64_t revision = model.revision();
  const std::int64_t bytes_before = weight_bytes(model);
  widen_weights(model);

  metadata::Descriptions descriptions(model);
  Widener widener;
  for (const Op op : all_ops(model)) widener.widen(op);
  const std::vector<Graph> entries = entry_graphs(model);
  for (const Graph graph : model.graphs())
    widener.widen_interface(graph, std::ranges::count(entries, graph) > 0 ? &context : nullptr, descriptions);
  descriptions.write(context);
  if (model.revision() == revision) return;

  widener.add_conversions();
  for (const Op op : widener.kept())
    context.warn(fmt::format("{} keeps its integer operands, since it may read their bits", describe(op)));
  context.apply(std::array{idle_conversions()});
  for (const Graph graph : model.graphs()) graph.remove_dead_code();
  context.note(fmt::format("in float32 the weights take {}, where they took {}",
                           to_string(ByteSize{weight_bytes(model)}), to_string(ByteSize{bytes_before})));
}

}  // namespace tflpipe::quantizer
