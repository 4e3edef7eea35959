// SVDF. Each filter remembers its last few projections of the input, and a unit weighs those of `rank` filters.

#include "ops/recurrence.h"
#include "ops/resolved/recurrent.h"
#include "ops/whole_numbers.h"

namespace tflpipe::onnx {
namespace {

using Input = ResolvedSvdf::Input;

/// Appends `newest` [batch, filters] to the memory in place of the oldest. Returns it as [batch, filters, time].
Term remember(const Recurrence& r, Wire newest) {
  Network& net = r.c.net;
  const Shape& shape = r.op.input(Input::TimeWeights).shape();
  const Wire before = net.reshape(r.load(Input::State, shape.element_count()), {-1, shape[0], shape[1]});
  const Wire kept = net.slice(before, 2, 1, shape[1]);
  const Wire after = net.add("Concat", {kept, net.unsqueeze(newest, {2})}, {{"axis", 2}});
  r.store(Input::State, after);
  return {net, after};
}

Term sum_by_unit(Op op, Term weighed) {
  Network& net = weighed.net();
  const Shape& shape = op.input(Input::TimeWeights).shape();
  const int rank = op.get(attr::rank);
  const Term by_unit(net, net.reshape(weighed, {-1, shape[0] / rank, rank * shape[1]}));
  return by_unit.with("ReduceSum", net.ints({2}), {{"keepdims", 0}});
}

}  // namespace

Wire real_svdf(const Recurrence& r) {
  const Op op = r.op;
  const Term memory =
      remember(r, r.seen_by(Input::FeatureWeights, r.real_data()).with("MatMul", r.matrix(Input::FeatureWeights)));
  const Term sums = sum_by_unit(op, memory * r.c.real(op.input(Input::TimeWeights)));
  return r.activated(op.input(Input::Bias) ? sums + r.c.real(op.input(Input::Bias)) : sums);
}

// The runtimes ignore the activation here.
Wire stored_integer_svdf(const Recurrence& r) {
  const Op op = r.op;
  const DType held = op.input(Input::State).dtype();
  if (!op.input(Input::State).type().is_quantized()) unsupported("its state must be quantised, like its input");
  const ResolvedSvdf by = resolve_svdf(op);
  const std::int64_t zero = by.state_zero_point;
  const Term features =
      integer_product(r.stored_data(), by.input_zero_point, integer_matrix(r.c, op.input(Input::FeatureWeights)));
  const Term newest = saturated(rescaled(features, by.to_state), range_of(held));
  const Term memory = remember(r, (newest + zero).as(held)).as(DType::Int64) - zero;

  Term sums = sum_by_unit(op, memory * whole_numbers(r.c, op.input(Input::TimeWeights)));
  if (op.input(Input::Bias)) sums = sums + whole_numbers(r.c, op.input(Input::Bias));
  // The runtimes' sum has 32 bits, and int16 weights can make it wrap around.
  sums = sums.as(DType::Int32).as(DType::Int64);
  const Term steps = rescaled(sums, by.to_output) + by.output_zero_point;
  return saturated(steps, range_of(DType::Int8)).as(DType::Int8);
}

}  // namespace tflpipe::onnx
