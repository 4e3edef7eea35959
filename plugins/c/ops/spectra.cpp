// The Fourier transform, and the parts of complex numbers.

#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "operators.h"
#include "ops/loops.h"

namespace tflpipe::c {
namespace {

/// Half of the roots of unity of this order, clockwise from 1.
Array half_turn(std::int64_t order) {
  std::vector<float> parts;
  for (std::int64_t step = 0; step < order / 2; ++step) {
    const double angle = -2 * std::numbers::pi * static_cast<double>(step) / static_cast<double>(order);
    parts.insert(parts.end(), {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))});
  }
  return array_of<float>(parts);
}

void translate_rfft(Op op, Program& program) {
  const Tensor input = op.input(0);
  const Tensor output = op.output();
  if (input.dtype() != DType::Float32 || output.dtype() != DType::Complex64) throw Unsupported::type_of(input);
  if (!op.input(1).is_constant()) throw Unsupported("its size is not constant");
  const std::vector<std::int64_t> size = op.input(1).value().to_ints();
  const std::int64_t order = std::max({size[0], size[1], std::int64_t{2}});
  const std::int64_t bins = size[0] * output.shape()[-1];
  const std::int64_t transforms = output.shape().element_count() / bins;
  const std::int64_t rows = transforms > 1 ? rows_of(output) : 1;
  program.add(row_node(op, rows, {input}, [=](Places& places) {
    Source& source = places.source();
    source.use("fourier.h");
    const Shape& shape = input.shape();
    const std::string routine =
        source.routine("tp_rfft2d", "const float* in, float* out",
                       fmt::format("  tp_rfft2d(in, {}, {}, out, {}, {}, {}, {});\n", shape[-2], shape[-1], size[0],
                                   size[1], source.constant(half_turn(order)), order));
    return for_loop("i", fmt::format("(int32_t)count * {}", transforms / rows),
                    fmt::format("{}({} + i * {}, {} + i * {});", routine, places.rows(input), shape[-2] * shape[-1],
                                places.rows(output), 2 * bins));
  }));
}

void translate_complex_part(Op op, Program& program) {
  const Tensor input = op.input(0);
  if (input.dtype() != DType::Complex64 || op.output().dtype() != DType::Float32) throw Unsupported::type_of(input);
  Node node = row_node(op, rows_of(input), {input}, [=](Places& places) {
    places.source().use("fourier.h");
    return for_loop(
        "i", fmt::format("(int32_t)({})", places.elements(input)),
        fmt::format("const float* const z = {} + 2 * i;\n{}[i] = {};", places.rows(input), places.rows(op.output()),
                    op.is(OpCode::Real)   ? "z[0]"
                    : op.is(OpCode::Imag) ? "z[1]"
                                          : "tp_modulus(z[0], z[1])"));
  });
  node.overwrites = Overwrites::SameRows;
  program.add(std::move(node));
}

}  // namespace

void add_spectra(Translations& table) {
  table[OpCode::Rfft2D] = translate_rfft;
  table[OpCode::Real] = table[OpCode::Imag] = table[OpCode::ComplexAbs] = translate_complex_part;
}

}  // namespace tflpipe::c
