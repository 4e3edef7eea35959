// LSTM and its two sequence forms: their shapes, and the float and dynamic-range kernel.

#include "ops/network/lstm.h"

#include <cmath>
#include <numeric>

#include "ops/conditions.h"
#include "ops/work.h"
#include "tflpipe/error.h"

namespace tflpipe::network {
namespace {

constexpr int auxiliary_input = 39;

/// The forms whose inputs have other meanings than `LstmInputs` gives them.
const char* unusual_form(Op op) {
  if (op.get(attr::kernel_type) == "BASIC") return "the BASIC form";
  if (op.get(attr::diagonal_recurrent_tensors)) return "diagonal recurrent weights";
  return op.input(auxiliary_input) ? "an auxiliary input" : nullptr;
}

/// Returns the size of the direction's output.
Dim check_direction(const ShapeQuery& query, const LstmInputs& at, const Shape& input) {
  const Shape& recurrent = input_shape(query, at.recurrent_weights(ForgetGate), 2);
  const Dim cells = recurrent.dim(0);
  const Dim size = recurrent.dim(1);
  if (cells == Dim(0)) throw ModelError("it has no cells");
  const auto check_matrix = [&](int index, Dim rows, Dim columns) {
    require_same(input_shape(query, index, 2).dim(0), rows, "output size");
    require_same(query.shapes[index].dim(1), columns, "input size");
  };
  for (const Gate gate : all_gates) {
    if (gate == InputGate && !query.op.input(at.weights(gate))) continue;
    check_matrix(at.weights(gate), cells, input.dim(-1));
    check_matrix(at.recurrent_weights(gate), cells, size);
    required_input(query.op, at.bias(gate));
    for (const int index : {at.bias(gate), at.peephole(gate), at.normalization(gate)}) {
      require_elements(query, index, cells);
    }
  }
  if (query.op.input(at.projection())) check_matrix(at.projection(), size, cells);
  else require_same(size, cells, "output size");
  require_elements(query, at.projection_bias(), size);

  const Dim sequences = Sequences(input, query.op.get(attr::time_major)).count;
  required_input(query.op, at.output_state());
  required_input(query.op, at.cell_state());
  require_elements(query, at.output_state(), sequences * size);
  require_elements(query, at.cell_state(), sequences * cells);
  return size;
}

Shapes lstm_shapes(const ShapeQuery& query) {
  if (unusual_form(query.op) != nullptr) return std::nullopt;
  const Shape& input = input_shape(query, 0, query.op.is(OpCode::Lstm) ? 2 : 3);
  std::vector<Dim> sizes;
  for (const Direction direction : directions_of(query.op)) {
    sizes.push_back(check_direction(query, LstmInputs(query.op, direction.backward), input));
  }
  return recurrent_shapes(query.op, input, sizes);
}

void normalize(std::span<float> values) {
  const auto count = static_cast<float>(values.size());
  const float mean = std::accumulate(values.begin(), values.end(), 0.0F) / count;
  for (float& x : values) x -= mean;
  const float variance = std::inner_product(values.begin(), values.end(), values.begin(), 0.0F) / count;
  // With LiteRT's epsilon.
  const float inverse_deviation = 1 / std::sqrt(variance + 1e-8F);
  for (float& x : values) x *= inverse_deviation;
}

/// A limit of zero means none.
void clip(std::span<float> values, float limit) {
  if (!(limit > 0)) return;
  for (float& x : values) x = std::clamp(x, -limit, limit);
}

class RealLstm {
 public:
  RealLstm(Op op, Direction direction)
      : op_(op),
        direction_(direction),
        at_(op, direction.backward),
        activation_(op.get(attr::activation)),
        cell_clip_(op.get(attr::cell_clip)),
        projection_clip_(op.get(attr::proj_clip)),
        time_major_(op.get(attr::time_major)) {
    for (const Gate gate : all_gates) {
      if (gate == InputGate && !op.input(at_.weights(gate))) continue;
      from_input_[gate].emplace(op, at_.weights(gate));
      from_state_[gate].emplace(op, at_.recurrent_weights(gate));
    }
    if (op.input(at_.projection())) projection_.emplace(op, at_.projection());
  }

  void operator()(Inputs inputs, Outputs outputs) const {
    run_lstm<float, float>(at_, time_major_, direction_, inputs, outputs,
                           [&](auto input, auto state, auto cell) { step({inputs, input, state, cell}); });
  }

 private:
  struct TimeStep {
    Inputs inputs;
    std::span<const float> input;
    std::span<float> state;
    std::span<float> cell;
  };

  std::vector<float> gate_values(Gate gate, const TimeStep& now) const {
    std::vector<float> sums(now.cell.size());
    from_input_[gate]->add_product(now.inputs, now.input, sums);
    from_state_[gate]->add_product(now.inputs, now.state, sums);
    if (const Array& stored = optional_input(now.inputs, at_.peephole(gate))) {
      const Array weights = real_weights(op_.input(at_.peephole(gate)), stored);
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += weights.view<float>()[i] * now.cell[i];
    }
    if (const Array& gains = optional_input(now.inputs, at_.normalization(gate))) {
      normalize(sums);
      std::ranges::transform(sums, gains.view<float>(), sums.begin(), std::multiplies<>());
    }
    std::ranges::transform(sums, now.inputs[at_.bias(gate)].view<float>(), sums.begin(), std::plus<>());
    if (gate == CellGate) activate(activation_, sums);
    else std::ranges::transform(sums, sums.begin(), [](float x) { return 1 / (1 + std::exp(-x)); });
    return sums;
  }

  void step(const TimeStep& now) const {
    const std::vector<float> forget_gate = gate_values(ForgetGate, now);
    const std::vector<float> cell_gate = gate_values(CellGate, now);
    const std::vector<float> input_gate = from_input_[InputGate] ? gate_values(InputGate, now) : std::vector<float>();
    for (std::size_t i = 0; i < now.cell.size(); ++i) {
      now.cell[i] =
          (forget_gate[i] * now.cell[i]) + ((input_gate.empty() ? 1 - forget_gate[i] : input_gate[i]) * cell_gate[i]);
    }
    clip(now.cell, cell_clip_);

    std::vector<float> hidden(now.cell.begin(), now.cell.end());
    activate(activation_, hidden);
    std::ranges::transform(hidden, gate_values(OutputGate, now), hidden.begin(), std::multiplies<>());
    if (!projection_) {
      std::ranges::copy(hidden, now.state.begin());
      return;
    }
    if (const Array& bias = now.inputs[at_.projection_bias()]) std::ranges::copy(bias.view<float>(), now.state.begin());
    else std::ranges::fill(now.state, 0.0F);
    projection_->add_product(now.inputs, hidden, now.state);
    clip(now.state, projection_clip_);
  }

  Op op_;
  Direction direction_;
  LstmInputs at_;
  Activation activation_;
  float cell_clip_;
  float projection_clip_;
  bool time_major_;
  std::array<std::optional<RealProjection>, 4> from_input_;
  std::array<std::optional<RealProjection>, 4> from_state_;
  std::optional<RealProjection> projection_;
};

Kernel prepare_lstm(Op op) {
  if (const char* const form = unusual_form(op)) {
    throw NoKernelError(std::string("the evaluator has no kernel for ") + form);
  }
  if (common_type(op, {DType::Float32, DType::Int8, DType::Int16}) != DType::Float32) return integer_lstm(op);
  return in_each_direction(op, [&](Direction direction) { return RealLstm(op, direction); });
}

}  // namespace

void define_lstm(const DefineOp& define) {
  // An LSTM may lack its input gate, but not this one.
  constexpr WeightsInput forget_gate{2};
  define(OpCode::Lstm, stateful(lstm_shapes, prepare_lstm), LayoutSensitive, recurrent_macs, Recurrent, HasHybridKernel,
         forget_gate, Version{1, "1.7.0"}, Version{3, "1.14.0", hybrid_layer(2)},
         Version{4, "2.3.0", asymmetric_hybrid_layer(2)}, Version{5, "", int16_layer()},
         Version{2, "1.10.0", option(attr::kernel_type, "BASIC")});
  define(OpCode::UnidirectionalSequenceLstm, stateful(lstm_shapes, prepare_lstm), LayoutSensitive, recurrent_macs,
         Recurrent, HasHybridKernel, forget_gate, Version{1, "1.13.1"}, Version{2, "1.14.0", hybrid_layer(2)},
         Version{3, "2.3.0", asymmetric_hybrid_layer(2)},
         Version{4, "2.12.0", option(attr::diagonal_recurrent_tensors)}, Version{5, "", int16_layer()});
  define(OpCode::BidirectionalSequenceLstm, stateful(lstm_shapes, prepare_lstm), LayoutSensitive, recurrent_macs,
         Recurrent, HasHybridKernel, forget_gate, Version{1, "1.14.0"}, Version{2, "1.14.0", hybrid_layer()},
         Version{3, "1.14.0", asymmetric_hybrid_layer()});
}

}  // namespace tflpipe::network
