#include "weights/stored_weights.h"

#include <algorithm>
#include <cmath>

#include "channels.h"
#include "convert/conversions.h"
#include "encoding.h"
#include "integer/sums.h"
#include "ops/definition.h"
#include "ops/resolved/recurrent.h"
#include "targets/features.h"
#include "targets/operands.h"
#include "tflpipe/builder.h"
#include "tflpipe/facts.h"

namespace tflpipe::quantizer {
namespace {

bool is_recurrent(Op op) { return has_property(op, Property::Recurrent); }

bool is_lookup(Op op) { return definition_of(op.code()).index_input && has_trait(op.code(), Trait::MovesData); }

bool is_float_constant(Tensor tensor) { return tensor.is_constant() && is_float32(tensor); }

/// Not an RNN, nor the basic LSTM, whose inputs are others and fewer.
bool is_full_lstm(Op op) { return op.input_count() > LstmInputs(op).cell_state(); }

bool is_peephole(Op op, int index) {
  const auto is_among = [&](LstmInputs at) {
    return index >= at.peephole(InputGate) && index <= at.peephole(OutputGate);
  };
  return is_full_lstm(op) && (is_among(LstmInputs(op)) || is_among(LstmInputs(op, true)));
}

/// A recurrent operator's matrices, if its hybrid kernel could take them all.
std::vector<int> recurrent_weights(Op op) {
  std::vector<int> indices;
  for (int index = 1; index < op.input_count(); ++index) {
    const Tensor operand = op.input(index);
    if (!operand || operand.is_variable()) continue;
    if (!is_float_constant(operand)) return {};
    if (operand.shape().rank() == 2 || is_peephole(op, index)) indices.push_back(index);
  }
  return indices;
}

/// Whether all of the operator's weights must be converted, or none. XNNPACK reads the float32 bias of half-precision
/// weights as half floats, with no error.
bool stored_together(Op op, const Settings& settings) {
  if (settings.mode == Mode::Float16) return weight_layout(op.code()).has_value();
  return settings.mode == Mode::DynamicRange && is_recurrent(op);
}

/// The inputs that hold enough weights to be worth storing in fewer bits.
std::vector<int> large_weights(Op op, const Settings& settings) {
  if (op.is(OpCode::Custom) || !op.subgraphs().empty() || op.is(OpCode::Quantize)) return {};
  std::vector<int> indices;
  if (settings.mode == Mode::Float16 || is_lookup(op) || op.is(OpCode::BatchMatMul)) indices = data_inputs(op);
  else if (const auto layout = weight_layout(op.code())) indices = {layout->weights};
  else if (is_recurrent(op)) indices = recurrent_weights(op);
  std::erase_if(indices, [&](int index) { return !is_float_constant(op.input(index)); });

  const auto is_small = [&](int index) { return op.input(index).shape().element_count() < settings.min_elements; };
  if (!stored_together(op, settings)) std::erase_if(indices, is_small);
  const auto layout = weight_layout(op.code());
  if (std::ranges::all_of(indices, is_small) || (layout && std::ranges::count(indices, layout->weights) == 0))
    return {};
  return indices;
}

Array to_half(const Array& values) { return quantize(values, DType::Float16, {}); }

/// Half floats lose their precision below 0.00006.
bool is_precise_as_half(const Array& values) {
  // Normal half floats give over 70, and int8 weights about 45.
  constexpr double least_decibels = 50;
  // Rounding is off by at most 2^-11 of a value or by 2^-25, so above this mean square nothing need be measured.
  constexpr double safe_mean_square = 1e-10;
  double missing = safe_mean_square * static_cast<double>(values.size());
  for (const float value : values.view<float>()) {
    missing -= is_ordinary(value) ? value * value : 0;
    if (missing < 0) return true;
  }
  return metrics::Energy::between(values.view<float>(), to_half(values).to_floats()).decibels() >= least_decibels;
}

bool is_representable(Op op, int index, const Settings& settings) {
  constexpr float largest_half = 65504;
  const Array values = op.input(index).value();
  const bool are_ordinary = all_ordinary(values);
  const auto exceeds = [&](float limit) {
    if (are_ordinary) return peak_of(values) > limit;
    return std::ranges::any_of(values.view<float>(), [&](float x) { return std::isfinite(x) && std::abs(x) > limit; });
  };
  if (settings.mode == Mode::Float16) {
    // A bias that small no longer matters.
    const auto layout = weight_layout(op.code());
    return !exceeds(largest_half) && ((layout && index == layout->bias) || is_precise_as_half(values));
  }
  // Block scales are half floats too.
  return are_ordinary && (settings.block_size == 0 || !exceeds(largest_half * range_of(DType::Int4).max));
}

std::vector<int> chosen_weights(Op op, const Settings& settings) {
  std::vector<int> indices = large_weights(op, settings);
  const auto removed = std::erase_if(indices, [&](int index) { return !is_representable(op, index, settings); });
  if (removed > 0 && stored_together(op, settings)) indices.clear();
  return indices;
}

Settings for_halves(std::int64_t min_elements) {
  Settings settings;
  settings.mode = Mode::Float16;
  settings.min_elements = min_elements;
  return settings;
}

class WeightWriter {
 public:
  WeightWriter(const Settings& settings, const LearnedWeights& learned) : settings_(settings), learned_(learned) {}

  void write(Op op, DType dtype) {
    dtype_ = dtype;
    for (const int index :
         chosen_weights(op, dtype == DType::Float16 ? for_halves(settings_.min_elements) : settings_)) {
      if (dtype == DType::Float16) feed_through_dequantize(op, index, half_form(op.input(index)));
      else if (fits_blocks(op)) feed_directly(op, index, block_form(op.input(index)));
      else if (settings_.mode == Mode::WeightOnly || dtype == DType::Int4 || !has_hybrid_kernel(op, index))
        feed_integers(op, index);
      else if (is_lookup(op)) look_up_integers(op, index);
      else if (is_recurrent(op) || sums_fit(op, index))
        feed_directly(op, index, integer_form(op.input(index), hybrid_axis(op)));
      else feed_integers(op, index);
    }
  }

 private:
  static bool has_hybrid_kernel(Op op, int index) {
    if (op.is(OpCode::BatchMatMul)) return index == 1;
    if (op.is(OpCode::Conv2D))
      return op.input(0).shape().rank() == 4 && op.input(0).shape()[3] == op.input(1).shape()[3];
    if (op.is(OpCode::Lstm)) return is_full_lstm(op);
    return is_lookup(op) || has_property(op, Property::HasHybridKernel);
  }

  bool sums_fit(Op op, int index) {
    const std::optional<int> axis = dequantized_axis(op, index);
    return !axis || hybrid_sums_fit(integer_form(op.input(index), hybrid_axis(op)).value(), *axis);
  }

  std::optional<int> hybrid_axis(Op op) const {
    const auto layout = weight_layout(op.code());
    if (!layout || (op.is(OpCode::FullyConnected) && settings_.per_axis_dense == false)) return std::nullopt;
    return layout->output_channel_axis;
  }

  /// The axis along which the operator's results have their channels, or a table its rows.
  static std::optional<int> dequantized_axis(Op op, int index) {
    // Each scale takes 12 bytes.
    constexpr std::int64_t least_for_a_scale = 64;
    const Shape& shape = op.input(index).shape();
    if (const auto layout = weight_layout(op.code())) return layout->output_channel_axis;
    if (shape.rank() < 2) return std::nullopt;
    const int axis = op.is(OpCode::BatchMatMul) && index == 1 ? shape.rank() - (op.get(attr::adj_y) ? 2 : 1) : 0;
    return is_lookup(op) && shape.element_count() < least_for_a_scale * shape[0] ? std::nullopt : std::optional(axis);
  }

  bool fits_blocks(Op op) const {
    return dtype_ == DType::Int4 && settings_.block_size > 0 && op.is(OpCode::FullyConnected) &&
           op.input(1).shape()[-1] % settings_.block_size == 0;
  }

  Tensor integer_form(Tensor weights, std::optional<int> axis) {
    Tensor& made = integers_[{weights, dtype_, axis}];
    if (!made) {
      const Quantization quantization = symmetric_quantization(weights.value(), dtype_, axis);
      made = add_quantized_weights(weights, dtype_, quantization, learned_);
    }
    return made;
  }

  Tensor half_form(Tensor weights) {
    Tensor& made = others_[{weights, dtype_}];
    if (!made) made = weights.graph().add_constant(to_half(weights.value()), {}, derived_name(weights, "half"));
    return made;
  }

  Tensor block_form(Tensor weights) {
    constexpr float least_half = 6e-8F;
    Tensor& made = others_[{weights, dtype_}];
    if (made) return made;
    const Shape& shape = weights.shape();
    const Array blocks = weights.value().reshaped({shape.element_count() / settings_.block_size, settings_.block_size});
    Quantization quantization = symmetric_quantization(blocks, DType::Int4, 0);
    for (float& scale : quantization.scales) scale = std::max(scale, least_half);
    const Array scales =
        Array::from_floats(DType::Float16, {shape[0], shape[1] / settings_.block_size}, quantization.scales);
    quantization.scales = scales.to_floats();

    const Graph graph = weights.graph();
    const Array values = values_to_round(weights, DType::Int4, learned_).reshaped(blocks.shape());
    made = graph.add_constant(quantize(values, DType::Int4, quantization).reshaped(shape), {},
                              derived_name(weights, "int4"));
    made.set_block_quantization(BlockQuantization{
        graph.add_constant(scales, {}, derived_name(weights, "scales")), {}, static_cast<int>(settings_.block_size)});
    return made;
  }

  static void feed_directly(Op op, int index, Tensor stored) {
    op.set_input(index, stored);
    // XNNPACK quantises the input by its last axis, and goes wrong if the kernel's rows are others.
    const Shape input = op.input(0).shape();
    const std::int64_t row = stored.shape()[-1];
    if (op.is(OpCode::FullyConnected) && input.rank() > 0 && !input.dim(-1).dynamic && input[-1] != row) {
      const Dim rows(input.element_count() / row, !input.is_static());
      op.set_input(0, Builder(op).reshape(op.input(0), {rows, row}));
    }
    // Convolutions have no such option: with per-axis weights they always do so.
    if (!targets::is_convolution(op)) op.set(attr::asymmetric_quantize_inputs, true);
  }

  void feed_integers(Op op, int index) {
    feed_through_dequantize(op, index, integer_form(op.input(index), dequantized_axis(op, index)));
  }

  void feed_through_dequantize(Op op, int index, Tensor stored) {
    // A DEQUANTIZE that is shared with any other operator would leave a layer with one of its two constants in float32.
    Tensor& widened = widened_[{stored, stored.dtype() == DType::Float16 && targets::reads_halves(op)}];
    if (!widened) {
      widened = op.graph().add_tensor({DType::Float32, stored.shape()});
      add_conversion(stored, widened, op);
    }
    op.set_input(index, widened);
  }

  /// Only the rows that are looked up are widened.
  void look_up_integers(Op op, int index) {
    const Tensor table = integer_form(op.input(index), std::nullopt);
    op.set_input(index, table);
    if (op.is(OpCode::EmbeddingLookup)) return;
    const Tensor result = op.output();
    const Tensor rows = add_form(result, Encoding::of(table.type()));
    op.set_output(0, rows);
    add_conversion(rows, result);
  }

  const Settings& settings_;
  const LearnedWeights& learned_;
  /// Of the operator that is being written.
  DType dtype_ = DType::Int8;
  std::map<std::tuple<TensorId, DType, std::optional<int>>, Tensor> integers_;
  std::map<std::pair<TensorId, DType>, Tensor> others_;
  std::map<std::pair<TensorId, bool>, Tensor> widened_;
};

void write_weights(Model& model, const Plan& plan, const Settings& settings, const LearnedWeights& learned) {
  WeightWriter writer(settings, learned);
  for (const Op op : all_ops(model)) {
    if (const auto planned = plan.find(op); planned != plan.end()) writer.write(op, planned->second);
  }
  for (const Graph graph : model.graphs()) graph.remove_dead_code();
}

}  // namespace

Scheme stored_weights_scheme(const Model& model, const Settings& settings, const OpSet& excluded,
                             std::shared_ptr<const LearnedWeights> learned) {
  Scheme scheme;
  for (const Op op : all_ops(model)) {
    if (excluded.contains(op) || chosen_weights(op, settings).empty()) continue;
    scheme.layers.emplace(op, settings.weight_type);
    scheme.wider.emplace(op, settings.weight_type == DType::Int4 ? DType::Int8 : DType::Float16);
    scheme.narrowable.insert(op);
  }
  scheme.complete = [](const Plan& layers) { return layers; };
  scheme.apply = [&settings, learned = std::move(learned)](Model& target, const Plan& plan) {
    write_weights(target, plan, settings, *learned);
  };
  return scheme;
}

void shrink_weights(Model& model, const OpSet& ops, DType dtype, const LearnedWeights& learned) {
  // In elements. A DEQUANTIZE and its tensor take some 200 bytes of the file, and each scale 12.
  constexpr std::int64_t worth_an_operator = 256;
  constexpr std::int64_t worth_their_scales = 4096;
  Settings integers;
  integers.mode = Mode::WeightOnly;
  integers.min_elements = worth_their_scales;
  Plan as_integers;
  Plan as_halves;
  for (const OpId op : ops) {
    if (dtype == DType::Int8 && !chosen_weights(find_op(model, op), integers).empty()) as_integers[op] = dtype;
    else as_halves[op] = DType::Float16;
  }
  write_weights(model, as_integers, integers, learned);
  write_weights(model, as_halves, for_halves(worth_an_operator), learned);
}

std::vector<Tensor> unrepresentable_weights(const Model& model, const Settings& settings) {
  std::vector<Tensor> weights;
  for (const Op op : all_ops(model)) {
    for (const int index : large_weights(op, settings)) {
      const Tensor tensor = op.input(index);
      if (!is_representable(op, index, settings) && std::ranges::count(weights, tensor) == 0) weights.push_back(tensor);
    }
  }
  return weights;
}

}  // namespace tflpipe::quantizer
