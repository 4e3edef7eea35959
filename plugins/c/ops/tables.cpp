#include "ops/tables.h"

#include <fmt/core.h>

#include <numeric>

#include "places.h"
#include "tflpipe/eval.h"
#include "tflpipe/facts.h"

namespace tflpipe::c {
namespace {

/// Each operator of a row of them looks back anew.
constexpr int most_merged_operators = 8;

struct ByteFunction {
  Tensor argument;
  Array results;
};

/// With `depth` left, it takes in the operators that serve only this one, and those with results of other types.
std::optional<ByteFunction> as_byte_function(Op op, int depth) {
  if (!has_trait(op, Trait::Elementwise) || op.output().quantization().is_per_axis()) return std::nullopt;
  Tensor argument;
  std::vector<Array> inputs;
  for (const Tensor input : op.inputs()) {
    if (!input) return std::nullopt;
    const std::int64_t count = input.shape().element_count();
    if (input.is_constant() && count == 1) {
      inputs.push_back(input.value());
      continue;
    }
    if (input.is_constant() || input.quantization().is_per_axis() || count != op.output().shape().element_count())
      return std::nullopt;
    std::optional<ByteFunction> inner;
    const bool has_bytes = input.dtype() == DType::Int8 || input.dtype() == DType::UInt8;
    if (depth > 0 && (input.use_count() == 1 || !has_bytes)) inner = as_byte_function(input.producer(), depth - 1);
    if (!inner && !has_bytes) return std::nullopt;
    if (!inner) inner = {input, every_byte(input.dtype())};
    if (argument && argument != inner->argument) return std::nullopt;
    argument = inner->argument;
    inputs.push_back(inner->results);
  }
  if (!argument) return std::nullopt;
  try {
    return ByteFunction{argument, evaluate(op, inputs).front().reshaped({256})};
  } catch (const ModelError&) {
    // It is not defined for all values, as a root is not.
    return std::nullopt;
  }
}

}  // namespace

Array every_byte(DType dtype) {
  std::vector<std::int64_t> values(256);
  std::iota(values.begin(), values.end(), 0);
  return Array::from_ints(dtype, {256}, values);
}

Node table_node(Op op, Tensor input, const Array& table) {
  const Array bytes(DType::UInt8, {256}, table.bytes());
  const std::span<const std::uint8_t> entries = bytes.view<std::uint8_t>();
  // So it is between int8 and uint8.
  bool only_flips = true;
  for (int value = 0; value < 256; ++value) only_flips &= entries[value] == (value ^ 128);

  const std::int64_t rows = rows_of(op.output());
  Node node{.op = op, .reads = {Read::row_for_row(input, rows)}, .writes = op.outputs(), .rows = rows};
  node.overwrites = Overwrites::SameRows;
  node.print = [=](Places& places) {
    places.source().use("look_up.h");
    const std::string operands =
        fmt::format("{}, {}, {}", places.rows(input), places.rows(op.output()), places.elements(input));
    return only_flips ? fmt::format("tp_flip_signs({});", operands)
                      : fmt::format("tp_look_up({}, {});", operands, places.source().constant(bytes));
  };
  return node;
}

bool add_table_node(Op op, Program& program) {
  if (!op.output() || bit_width(op.output().dtype()) != 8) return false;
  const std::optional<ByteFunction> function = as_byte_function(op, most_merged_operators - 1);
  if (function) program.add(table_node(op, function->argument, function->results));
  return function.has_value();
}

}  // namespace tflpipe::c
