// The LSTM on int8 data, with int16 gates and cells. A gate is in steps of 2^-12 before its activation, and of 2^-15
// after it.

#include <cmath>

#include "ops/lstm.h"
#include "ops/whole_numbers.h"

namespace tflpipe::onnx {
namespace {

constexpr int gate_power = -12;

Term as_int16(Term x) { return saturated(x, range_of(DType::Int16)); }

IntegerRange clipped_range(DType dtype, float clip, float scale) {
  const auto [low, high] = clip_in_steps(clip, scale, dtype);
  return {low, high};
}

class IntegerLstm {
 public:
  explicit IntegerLstm(const Recurrence& recurrence)
      : r_(recurrence), at_(recurrence), op_(recurrence.op), intermediates_(op_.intermediates()) {
    if (op_.input(at_.output_state()).dtype() != DType::Int8 || op_.input(at_.cell_state()).dtype() != DType::Int16 ||
        intermediates_.size() > 5) {
      unsupported("an int8 LSTM must have an int8 state, and int16 gates and cells");
    }
    const double power = std::round(std::log2(scale(at_.cell_state())));
    if (!(power >= -15 && power <= -9)) unsupported("the scale of its cell must be from 2^-15 to 2^-9");
    cell_power_ = static_cast<int>(power);
    if (op_.input(at_.peephole(ForgetGate)) && at_.cells != at_.units) {
      unsupported("LiteRT's kernel misplaces integer peepholes beside a projection");
    }
  }

  Wire convert() const {
    Converter& c = r_.c;
    Wires sums;
    Wires matrices(all_gates.size());
    for (const Gate gate : at_.gates) {
      Term sum = integer_product(r_.stored_data(), zero_point(0), integer_matrix(c, op_.input(at_.weights(gate))));
      if (!op_.input(at_.normalization(gate))) sum = sum + numbers(at_.bias(gate));
      sums.push_back(as_int16(rescaled(sum, scale(at_.weights(gate)) * scale(0) / gate_scale(gate))));
      matrices[gate] = integer_matrix(c, op_.input(at_.recurrent_weights(gate)));
    }
    const Wire projection = op_.input(at_.projection()) ? integer_matrix(c, op_.input(at_.projection())) : Wire();

    Wires states{r_.load(at_.output_state(), at_.units), r_.load(at_.cell_state(), at_.cells)};
    const Wire results = r_.run(sums, states, [&](const Wires& now, const Wires& before) {
      Term cell = Term(c.net, before[1]).as(DType::Int64);
      const auto gate = [&](Gate which) {
        const Term product = integer_product({c.net, before[0]}, zero_point(at_.output_state()), matrices[which]);
        const float factor = scale(at_.recurrent_weights(which)) * scale(at_.output_state()) / gate_scale(which);
        return gate_value(which, as_int16(rescaled(product, factor) + now[which - at_.gates.front()]), cell);
      };
      const Term forget = gate(ForgetGate);
      const Term admit = at_.gates.front() == InputGate ? gate(InputGate) : forget.like(INT16_MAX) - forget;
      const Term admitted = rounded_shift(admit * gate(CellGate), 30 + cell_power_);
      cell = saturated(rounded_shift(forget * cell, 15) + admitted,
                       clipped_range(DType::Int16, op_.get(attr::cell_clip), scale(at_.cell_state())));
      const Term emit = gate(OutputGate);
      return Wires{next_state(emit * fixed_tanh(cell, cell_power_), projection).as(DType::Int8), cell.as(DType::Int16)};
    });
    r_.store(at_.output_state(), states[0]);
    r_.store(at_.cell_state(), states[1]);
    return results;
  }

 private:
  float scale(int index) const { return op_.input(index).quantization().scale(); }
  std::int64_t zero_point(int index) const { return op_.input(index).quantization().zero_point(); }
  Term numbers(int index) const { return whole_numbers(r_.c, op_.input(index)); }

  /// The four gates' scales come first, and then the hidden values'.
  const Quantization& intermediate(std::size_t index) const {
    if (index < intermediates_.size() && !intermediates_[index].quantization().empty()) {
      return intermediates_[index].quantization();
    }
    if (index < 4 || op_.input(at_.projection())) unsupported("it lacks the scales of its intermediates");
    return op_.input(at_.output_state()).quantization();
  }

  float gate_scale(Gate gate) const {
    return op_.input(at_.normalization(gate)) ? intermediate(gate).scale() : 0x1p-12F;
  }

  Term gate_value(Gate gate, Term sum, Term cell) const {
    if (op_.input(at_.peephole(gate))) {
      const float factor = std::ldexp(scale(at_.peephole(gate)), cell_power_) / gate_scale(gate);
      sum = as_int16(sum + rescaled(cell * numbers(at_.peephole(gate)), factor));
    }
    if (op_.input(at_.normalization(gate))) sum = normalized(sum, gate);
    return gate == CellGate ? fixed_tanh(sum, gate_power) : fixed_logistic(sum);
  }

  // The mean has ten more fractional bits than the values.
  Term normalized(Term x, Gate gate) const {
    const auto total = [](Term terms) { return terms.with("ReduceSum", terms.net().ints({1})); };
    const Term mean = total(x) * 1024 / at_.cells;
    const Term squares = total(x * x) * ((1 << 20) / at_.cells);
    const Term variance = (squares - (mean * mean)) / (1 << 20);
    const auto guard = static_cast<std::int64_t>(std::clamp(10000 * scale(at_.normalization(gate)), 1.0F, 1e9F));
    const Term standard = over_square_root((x * 1024) - mean, (variance < 1).choose(x.like(guard), variance));
    const Term weighted = standard * numbers(at_.normalization(gate));
    return as_int16(rescaled(rounded_shift(weighted + numbers(at_.bias(gate)), 10),
                             std::ldexp(scale(at_.normalization(gate)), -gate_power)));
  }

  /// `emitted` is in steps of 2^-30.
  Term next_state(Term emitted, Wire projection) const {
    const Quantization& hidden = intermediate(4);
    // Before a projection LiteRT negates the zero point, which changes where the hidden values saturate.
    const std::int64_t zero = projection ? -hidden.zero_point() : hidden.zero_point();
    const Term steps =
        saturated(rescaled(emitted, static_cast<float>(0x1p-30 / hidden.scale())) + zero, range_of(DType::Int8));
    if (!projection) return steps;
    Term sum = integer_product(steps, zero, projection);
    if (op_.input(at_.projection_bias())) sum = sum + numbers(at_.projection_bias());
    return saturated(rescaled(sum, scale(at_.projection()) * hidden.scale() / scale(at_.output_state())) +
                         zero_point(at_.output_state()),
                     clipped_range(DType::Int8, op_.get(attr::proj_clip), op_.output().quantization().scale()));
  }

  const Recurrence& r_;
  LstmOperands at_;
  Op op_;
  std::vector<Tensor> intermediates_;
  int cell_power_ = 0;
};

}  // namespace

Wire stored_integer_lstm(const Recurrence& recurrence) { return IntegerLstm(recurrence).convert(); }

}  // namespace tflpipe::onnx
