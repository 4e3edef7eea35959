// ONNX holds a complex number as a pair of floats along one more axis. A complex tensor has no value of its own here:
// each operator that makes real numbers of one works back through any reshapes to the transform.

#include "ops/families.h"
#include "tflpipe/facts.h"

namespace tflpipe::onnx {
namespace {

Wire fourier_transform(Converter& c, Op op) {
  Network& net = c.net;
  const Ints lengths = required_ints(op.input(1));
  const Shape& shape = op.input(0).shape();
  const int rank = shape.rank();
  // The input is cut or filled with zeros to the lengths.
  Ints pads(2 * rank);
  pads[(2 * rank) - 2] = lengths.at(0);
  pads[(2 * rank) - 1] = lengths.at(1);
  Wire x = c.real(op.input(0));
  if (shape.dim(-2) != Dim(lengths[0]) || shape.dim(-1) != Dim(lengths[1])) {
    x = net.add("Slice",
                {net.add("Pad", {x, net.ints(pads)}), net.ints({0, 0}), net.ints(lengths), net.ints({-2, -1})});
  }

  const Wire rows = net.add("DFT", {net.reshape(x, {-1, lengths[1], 1})}, {{"axis", 1}, {"onesided", 1}});
  const Wire planes = net.reshape(rows, {-1, lengths[0], (lengths[1] / 2) + 1, 2});
  return lengths[0] == 1 ? planes : net.add("DFT", {planes}, {{"axis", 1}});
}

Wire pairs_of(Converter& c, Tensor complex) {
  const auto sizes = reshape_sizes(complex.shape().inserted(complex.shape().rank(), 2));
  if (!sizes) unsupported("its input needs a fixed size; give one with --set shapes=...");
  Op source = complex.producer();
  while (has_trait(source, Trait::Reshapes)) source = source.input(0).producer();
  if (!source.is(OpCode::Rfft2D)) unsupported("it has complex numbers only as the result of a Fourier transform");
  return c.net.reshape(fourier_transform(c, source), *sizes);
}

}  // namespace

bool convert_spectrum(Converter& c, Op op) {
  // Any reshape that gets here is of a complex tensor.
  if (op.is(OpCode::Rfft2D) || has_trait(op, Trait::Reshapes)) return true;
  if (!op.is_any({OpCode::ComplexAbs, OpCode::Real, OpCode::Imag})) return false;
  Network& net = c.net;
  const Wire pairs = pairs_of(c, op.input(0));
  c.define(op.output(),
           op.is(OpCode::ComplexAbs)
               ? net.add("ReduceL2", {pairs}, {{"axes", Ints{-1}}, {"keepdims", 0}})
               : net.add("Gather", {pairs, net.scalar(op.is(OpCode::Real) ? 0 : 1, DType::Int64)}, {{"axis", -1}}));
  return true;
}

}  // namespace tflpipe::onnx
