// RNN and its two sequence forms: state = activation(weights * input + recurrent_weights * state + bias).

#include "ops/conditions.h"
#include "ops/network/recurrent.h"
#include "ops/work.h"
#include "tflpipe/error.h"

namespace tflpipe::network {
namespace {

/// The inputs of one direction.
struct RnnInputs {
  explicit RnnInputs(Direction direction) : weights(direction.backward ? 5 : 1) {}

  int weights;
  int recurrent_weights = weights + 1;
  int bias = weights + 2;
  int state = weights + 3;
};
constexpr int auxiliary_input = 9;

Shapes rnn_shapes(const ShapeQuery& query) {
  const Shape& input = input_shape(query, 0, query.op.is(OpCode::Rnn) ? 2 : 3);
  std::vector<Dim> sizes;
  for (const Direction direction : directions_of(query.op)) {
    const RnnInputs at(direction);
    const Shape& weights = input_shape(query, at.weights, 2);
    const Dim units = weights.dim(0);
    if (!query.op.input(auxiliary_input)) require_same(weights.dim(1), input.dim(-1), "input size");
    for (const Dim dim : input_shape(query, at.recurrent_weights, 2).dims()) require_same(dim, units, "units");
    require_same(input_shape(query, at.bias, 1).dim(0), units, "units");
    required_input(query.op, at.state);
    require_elements(query, at.state, Sequences(input, query.op.get(attr::time_major)).count * units);
    sizes.push_back(units);
  }
  return recurrent_shapes(query.op, input, sizes);
}

class Rnn {
 public:
  Rnn(Op op, Direction direction)
      : direction_(direction),
        at_(direction),
        from_input_(op, at_.weights),
        from_state_(op, at_.recurrent_weights),
        activation_(op.get(attr::activation)),
        time_major_(op.get(attr::time_major)) {}

  void operator()(Inputs inputs, Outputs outputs) const {
    const std::span<const float> bias = inputs[at_.bias].view<float>();
    const std::span<float> states = next_state<float>(inputs, outputs, at_.state);
    for_each_step<float>(inputs[0], time_major_, direction_, std::ssize(bias), outputs,
                         [&](std::int64_t sequence, std::span<const float> input, std::span<float> output) {
                           const std::span<float> state = states.subspan(sequence * bias.size(), bias.size());
                           std::ranges::copy(bias, output.begin());
                           from_input_.add_product(inputs, input, output);
                           from_state_.add_product(inputs, state, output);
                           activate(activation_, output);
                           std::ranges::copy(output, state.begin());
                         });
  }

 private:
  Direction direction_;
  RnnInputs at_;
  RealProjection from_input_;
  RealProjection from_state_;
  Activation activation_;
  bool time_major_;
};

Kernel prepare_rnn(Op op) {
  common_type(op, {DType::Float32});
  if (op.input(auxiliary_input)) throw NoKernelError("the evaluator has no kernel for an auxiliary input");
  return in_each_direction(op, [&](Direction direction) { return Rnn(op, direction); });
}

}  // namespace

void define_rnn(const DefineOp& define) {
  define(OpCode::Rnn, stateful(rnn_shapes, prepare_rnn), LayoutSensitive, recurrent_macs, Recurrent, HasHybridKernel,
         WeightsInput{1}, Version{1, "1.5.0"}, Version{2, "1.14.0", hybrid_layer()},
         Version{3, "2.3.0", asymmetric_hybrid_layer()});
  for (const OpCode code : {OpCode::UnidirectionalSequenceRnn, OpCode::BidirectionalSequenceRnn}) {
    define(code, stateful(rnn_shapes, prepare_rnn), LayoutSensitive, recurrent_macs, Recurrent, HasHybridKernel,
           WeightsInput{1}, Version{1, "1.14.0"}, Version{2, "1.14.0", hybrid_layer()},
           Version{3, "2.3.0", asymmetric_hybrid_layer()});
  }
}

}  // namespace tflpipe::network
