// The LSTM in floats: with float or dynamic-range weights, or on int16 data, for which LiteRT has no kernel to follow.

#include "ops/lstm.h"

#include <algorithm>
#include <array>

#include "targets/source.h"

namespace tflpipe::onnx {
namespace {

class RealLstm {
 public:
  explicit RealLstm(const Recurrence& recurrence) : r_(recurrence), at_(recurrence), op_(recurrence.op) {}

  Wire convert() const {
    Converter& c = r_.c;
    const TensorType state = op_.input(at_.output_state()).type();
    const TensorType cell = op_.input(at_.cell_state()).type();
    Wires states{c.decode(r_.load(at_.output_state(), at_.units), state),
                 c.decode(r_.load(at_.cell_state(), at_.cells), cell)};
    const Wire results = is_plain() ? as_one_node(states) : step_by_step(states);
    r_.store(at_.output_state(), c.encode(states[0], state));
    r_.store(at_.cell_state(), c.encode(states[1], cell));
    return results;
  }

 private:
  /// The largest magnitude that the cell may have, or 0 for any. An integer one saturates.
  float cell_limit() const {
    const float clip = std::max(op_.get(attr::cell_clip), 0.0F);
    const Tensor cell = op_.input(at_.cell_state());
    if (!cell.type().is_quantized()) return clip;
    const float largest = static_cast<float>(range_of(cell.dtype()).max) * cell.quantization().scale();
    return clip > 0 ? std::min(clip, largest) : largest;
  }

  // ONNX's LSTM can clip the gates' inputs, but not the cell.
  bool is_plain() const {
    const auto is_plain_gate = [&](Gate gate) {
      const auto is_float_constant = [&](int index) {
        return lowering::constant_behind(op_.input(index)) && op_.input(index).dtype() == DType::Float32;
      };
      return std::ranges::all_of(std::array{at_.weights(gate), at_.recurrent_weights(gate), at_.bias(gate)},
                                 is_float_constant) &&
             !op_.input(at_.peephole(gate)) && !op_.input(at_.normalization(gate));
    };
    return r_.layout().rank() == 3 && op_.get(attr::activation) == Activation::Tanh && cell_limit() == 0 &&
           !op_.input(at_.projection()) && std::ranges::all_of(all_gates, is_plain_gate);
  }

  /// The four gates' constants in ONNX's order, for one direction.
  Array stacked(int (LstmInputs::*operand)(Gate) const) const {
    std::vector<Array> parts;
    for (const Gate gate : {InputGate, OutputGate, ForgetGate, CellGate}) {
      parts.push_back(lowering::constant_behind(op_.input((at_.*operand)(gate))).real_value());
    }
    const Array all = Array::concatenated(parts, 0);
    return all.reshaped(all.shape().inserted(0, 1));
  }

  Wire as_one_node(Wires& states) const {
    Network& net = r_.c.net;
    const Array bias = stacked(&LstmInputs::bias);
    const std::vector biases{bias, Array::zeros(DType::Float32, bias.shape())};
    const Wires inputs{r_.real_data(),
                       net.constant(stacked(&LstmInputs::weights)),
                       net.constant(stacked(&LstmInputs::recurrent_weights)),
                       net.constant(Array::concatenated(biases, 1)),
                       Wire(),
                       net.unsqueeze(states[0], {0}),
                       net.unsqueeze(states[1], {0})};
    const Wires results =
        net.add(3, "LSTM", inputs, {{"hidden_size", at_.units}, {"direction", r_.backwards ? "reverse" : "forward"}});
    states = {net.squeeze(results[1], {0}), net.squeeze(results[2], {0})};
    return net.squeeze(results[0], {1});
  }

  Wire step_by_step(Wires& states) const {
    const Term data = r_.seen_by(at_.weights(ForgetGate), r_.real_data());
    Wires sums;
    Wires matrices(all_gates.size());
    for (const Gate gate : at_.gates) {
      const Term product = data.with("MatMul", r_.matrix(at_.weights(gate)));
      sums.push_back(op_.input(at_.normalization(gate)) ? product : product + real(at_.bias(gate)));
      matrices[gate] = r_.matrix(at_.recurrent_weights(gate));
    }
    const Wire projection = op_.input(at_.projection()) ? r_.matrix(at_.projection()) : Wire();

    return r_.run(sums, states, [&](const Wires& now, const Wires& before) {
      const Term state = r_.seen_by(at_.recurrent_weights(ForgetGate), before[0]);
      Term cell(state.net(), before[1]);
      const auto gate = [&](Gate which) {
        return gate_value(which, state.with("MatMul", matrices[which]) + now[which - at_.gates.front()], cell);
      };
      const Term forget = gate(ForgetGate);
      const Term admit = at_.gates.front() == InputGate ? gate(InputGate) : forget.like(1) - forget;
      const Term candidate = gate(CellGate);
      cell = clipped((forget * cell) + (admit * candidate), cell_limit());
      const Term emit = gate(OutputGate);
      const Term hidden = emit * r_.activated(cell);
      return Wires{projection ? projected(hidden, projection) : hidden, cell};
    });
  }

  Term gate_value(Gate gate, Term sum, Term cell) const {
    if (op_.input(at_.peephole(gate))) sum = sum + (cell * real(at_.peephole(gate)));
    if (op_.input(at_.normalization(gate))) {
      sum = {sum.net(), sum.net().add("LayerNormalization", {sum, real(at_.normalization(gate)), real(at_.bias(gate))},
                                      {{"epsilon", 1e-8}})};
    }
    return gate == CellGate ? r_.activated(sum) : sum.apply("Sigmoid");
  }

  Term projected(Term hidden, Wire matrix) const {
    const Term product = r_.seen_by(at_.projection(), hidden).with("MatMul", matrix);
    return clipped(op_.input(at_.projection_bias()) ? product + real(at_.projection_bias()) : product,
                   op_.get(attr::proj_clip));
  }

  static Term clipped(Term x, float limit) { return limit > 0 ? Term(x.net(), x.net().clip(x, -limit, limit)) : x; }
  Wire real(int index) const { return r_.c.real(op_.input(index)); }

  const Recurrence& r_;
  LstmOperands at_;
  Op op_;
};

}  // namespace

Wire real_lstm(const Recurrence& recurrence) { return RealLstm(recurrence).convert(); }

}  // namespace tflpipe::onnx
