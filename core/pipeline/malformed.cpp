#include "pipeline/malformed.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "eval/prepared_op.h"
#include "graph/storage.h"
#include "ops/definition.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe {
namespace {

bool is_half(Tensor tensor) { return tensor && is_float(tensor.dtype()) && bit_width(tensor.dtype()) == 16; }

void check_encoding(Tensor tensor) {
  if (!tensor) return;
  const Quantization& quantization = tensor.quantization();
  if (is_float(tensor.dtype()) && quantization.is_per_axis())
    throw ModelError(describe(tensor) + " is a float with scales");
  if (!tensor.type().is_quantized()) return;
  const IntegerRange range = range_of(tensor.dtype());
  const auto is_scale = [](float scale) { return std::isfinite(scale) && scale >= 0; };
  const auto is_in_range = [&](std::int64_t zero_point) { return zero_point >= range.min && zero_point <= range.max; };
  if (!std::ranges::all_of(quantization.scales, is_scale) ||
      !std::ranges::all_of(quantization.zero_points, is_in_range))
    throw ModelError(describe(tensor) + " has an impossible scale or zero point");
}

// Rules that the evaluator's kernels either do without, or meet only as they run.
void check_signature(Op op) {
  using enum OpCode;
  const auto require_inputs = [&](std::size_t count) {
    if (op.inputs().size() != count)
      throw ModelError(fmt::format("it has {} inputs, but takes {}", op.input_count(), count));
  };
  const auto require_result = [&](DType dtype) {
    if (op.output() && op.output().dtype() != dtype)
      throw ModelError(fmt::format("its result must be {}", to_string(dtype)));
  };
  if (has_trait(op.code(), Trait::Broadcasts)) require_inputs(op.is(SelectV2) ? 3 : 2);
  if (op.is_any({Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual})) require_result(DType::Bool);
  if (op.is(VarHandle)) require_result(DType::Resource);
  if (!op.is_any({If, While})) return;
  for (const Graph callee : op.subgraphs()) require_inputs(callee.inputs().size() + (op.is(If) ? 1 : 0));
}

void check_operands(Op op) {
  if (op.is(OpCode::Custom)) return;
  for (const Tensor input : op.inputs()) {
    if (input && detail::Access::data(input).unfed) throw ModelError(describe(input) + " has no value");
  }
  check_signature(op);
  std::ranges::for_each(op.inputs(), check_encoding);
  std::ranges::for_each(op.outputs(), check_encoding);
  const OpDefinition* definition = find_definition(op.code());
  if (definition == nullptr || !definition->prepare) return;
  try {
    const eval::PreparedOp prepared(op);
  } catch (const NoKernelError&) {
    // Delegates compute in half floats, which the evaluator does not.
    if (!is_half(op.output())) throw;
  }
}

void check_stored_shape(Tensor result, const std::optional<Shape>& real) {
  if (!real || !real->is_static() || !result.shape().is_static() || *real == result.shape()) return;
  throw ModelError(fmt::format("its result is stored as {}, but is {}", to_string(result.shape()), to_string(*real)));
}

void check_graph(Graph graph, Scrutiny scrutiny) {
  const std::vector<InferredTensor> inferred = infer_shapes(graph);
  if (scrutiny == Scrutiny::Shapes) return;
  for (const Op op : graph.ops()) {
    try {
      check_operands(op);
      for (const Tensor result : op.outputs()) {
        if (result) check_stored_shape(result, inferred[result.id()].shape);
      }
    } catch (const ModelError& error) {
      throw ModelError(fmt::format("{}: {}", describe(op), error.what()));
    }
  }
}

}  // namespace

std::optional<std::string> find_malformed_operator(const Model& model, Scrutiny scrutiny) {
  try {
    for (const Graph graph : model.graphs()) check_graph(graph, scrutiny);
    return std::nullopt;
  } catch (const ModelError& error) {
    return error.what();
  }
}

}  // namespace tflpipe
