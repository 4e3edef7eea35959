#include "pipeline/malformed.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "ir/storage.h"
#include "ops/definition.h"
#include "ops/operand_error.h"
#include "ops/releases.h"
#include "ops/result_types.h"
#include "tflpipe/builder.h"
#include "tflpipe/facts.h"
#include "verify/model_change.h"

namespace tflpipe {
namespace {

using detail::Access;
using Inferred = std::vector<InferredTensor>;

// Runtimes gain kernels for the rarer encodings with no new version. A float with a scale is a tensor whose type the
// file left out, and LiteRT then works it out.
bool has_settled_rules(Tensor tensor) {
  using enum DType;
  if (!tensor) return true;
  const detail::TensorData& data = Access::data(tensor);
  if (data.blocks || (data.extras && (data.extras->custom_quantization || data.extras->sparsity))) return false;
  if (data.type.dtype == Float32) return data.type.quantization.empty();
  return std::ranges::count(std::array{Int8, UInt8, Int16, Int32, Int64, Bool, String, Resource}, data.type.dtype) > 0;
}

const OpDefinition* known_definition(Op op) { return is_newer_than_known(op) ? nullptr : find_definition(op.code()); }

void check_encoding(Tensor tensor) {
  if (!tensor || !tensor.type().is_quantized()) return;
  const Quantization& quantization = tensor.quantization();
  const IntegerRange range = range_of(tensor.dtype());
  const auto is_scale = [](float scale) { return std::isfinite(scale) && scale >= 0; };
  const auto is_in_range = [&](std::int64_t zero_point) { return zero_point >= range.min && zero_point <= range.max; };
  if (!std::ranges::all_of(quantization.scales, is_scale) ||
      !std::ranges::all_of(quantization.zero_points, is_in_range))
    throw ModelError(describe(tensor) + " has an impossible scale or zero point");
}

void check_counts(Op op) {
  using enum OpCode;
  const auto require = [](std::string_view what, std::size_t count, std::size_t wanted) {
    if (count != wanted) throw ModelError(fmt::format("it has {} {}, but takes {}", count, what, wanted));
  };
  if (has_trait(op.code(), Trait::Elementwise) && !op.is(AddN)) {
    const std::size_t operands = has_trait(op.code(), Trait::Broadcasts) || op.is(Atan2) ? 2 : 1;
    require("inputs", op.input_count(), op.is_any({Select, SelectV2}) ? 3 : operands);
    require("outputs", op.output_count(), 1);
  }
  if (!op.is_any({If, While, StablehloComposite})) return;
  for (const Graph callee : op.subgraphs()) require("inputs", op.input_count(), callee.inputs().size() + op.is(If));
  if (op.is(While)) require("outputs", op.output_count(), op.input_count());
  for (const Graph callee : op.is(While) ? std::vector{op.subgraph(attr::body_subgraph)} : op.subgraphs())
    require("outputs", op.output_count(), callee.outputs().size());
}

// Rules that the evaluator's kernels either do without, or meet only as they run.
void check_types(Op op) {
  using enum OpCode;
  const auto require = [](std::string_view what, Tensor tensor, DType dtype) {
    if (tensor && tensor.dtype() != dtype) throw ModelError(fmt::format("its {} must be {}", what, to_string(dtype)));
  };
  if (op.is_any({Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual})) require("result", op.output(), DType::Bool);
  if (op.is_any({If, Select, SelectV2})) require("condition", op.input(0), DType::Bool);
  if (op.is(VarHandle)) require("result", op.output(), DType::Resource);
  if (op.is(Quantize) && op.output() && !op.output().type().is_quantized()) throw ModelError("its result has no scale");
  const Tensor indices = op.is(EmbeddingLookup) ? op.input(0) : op.is_any({Gather, GatherNd}) ? op.input(1) : Tensor{};
  if (indices && !is_integer(indices.dtype())) throw ModelError("its indices must be integers");
}

// These hold for the rarer encodings too.
void check_float_result(Op op) {
  if (!op.output()) return;
  const DType result = op.output().dtype();
  if (op.is(OpCode::Dequantize) && !is_float(result)) throw ModelError("its result must be a float");
  if (!has_trait(op.code(), Trait::Elementwise) || op.is(OpCode::Cast) || has_property(op, Property::Converts)) return;
  const auto is_plain_float = [](Tensor input) {
    return input && input.dtype() == DType::Float32 && has_settled_rules(input);
  };
  const std::optional<TensorType> expected = result_encoding(op, 0);
  if (std::ranges::all_of(op.inputs(), is_plain_float) && expected && !has_settled_rules(op.output()) &&
      result != expected->dtype && result != DType::Float32)
    throw ModelError(fmt::format("its result must be {}", to_string(expected->dtype)));
}

void check_operands(Op op) {
  const OpDefinition* definition = known_definition(op);
  if (definition == nullptr) return;
  check_counts(op);
  check_float_result(op);
  const std::vector<Tensor> inputs = op.inputs();
  const std::vector<Tensor> outputs = op.outputs();
  if (!std::ranges::all_of(inputs, has_settled_rules) || !std::ranges::all_of(outputs, has_settled_rules)) return;
  for (const Tensor input : inputs) {
    if (input && Access::data(input).unfed) throw ModelError(describe(input) + " has no value");
  }
  check_types(op);
  std::ranges::for_each(inputs, check_encoding);
  std::ranges::for_each(outputs, check_encoding);
  try {
    if (definition->prepare) definition->prepare(op);
  } catch (const OperandError&) {
    throw;
  } catch (const ModelError&) {
    // Such as scales that integer kernels cannot hold, which a pass may yet replace.
    return;
  }
}

// Inference forgives an operator with a dynamic size, as another size may fit. These fit at a size of 1 or at none.
void check_open_shapes(Op op, const OpDefinition& definition, const Inferred& inferred) {
  using enum OpCode;
  const bool broadcasts = has_trait(op.code(), Trait::Broadcasts);
  const bool takes_any_size = broadcasts || has_trait(op.code(), Trait::Reduces) ||
                              op.is_any({Conv2D, DepthwiseConv2D, FullyConnected, AveragePool2D, MaxPool2D, Transpose});
  const auto is_known = [&](Tensor input) { return !input || inferred[input.id()].shape; };
  const auto is_open = [&](Tensor input) { return input && !inferred[input.id()].shape.value().is_static(); };
  const std::vector<Tensor> inputs = op.inputs();
  if (!takes_any_size || !std::ranges::all_of(inputs, is_known) || std::ranges::none_of(inputs, is_open)) return;

  std::vector<tflpipe::Shape> shapes;
  std::vector<Array> values;
  for (const Tensor input : inputs) {
    std::vector<Dim> dims = input ? inferred[input.id()].shape.value().dims() : std::vector<Dim>{};
    const bool has_open_channels = is_open(input) && (dims.back().dynamic || !shapes.empty());
    if (has_open_channels && !broadcasts) return;
    for (Dim& dim : dims) dim.size = dim.dynamic ? 1 : dim.size;
    shapes.emplace_back(std::move(dims));
    values.push_back(input.is_constant() && inferred[input.id()].elements ? input.value() : Array{});
  }
  definition.shapes({op, shapes, values});
}

void check_constant_indices(Op op, const Inferred& inferred) {
  if (!op.is_any({OpCode::Gather, OpCode::EmbeddingLookup})) return;
  const Tensor table = op.input(op.is(OpCode::Gather) ? 0 : 1);
  const auto indices = constant_ints(op.input(op.is(OpCode::Gather) ? 1 : 0));
  if (!indices || !table) return;
  const std::optional<Shape>& shape = inferred[table.id()].shape;
  if (!shape || !shape->is_static()) return;
  const std::int64_t size = (*shape)[op.get(attr::axis)];
  for (const std::int64_t index : *indices) {
    if (index < -size || index >= size)
      throw ModelError(fmt::format("index {} is out of range for a size of {}", index, size));
  }
}

// Older files cannot tell a scalar from a value of unknown rank.
bool may_hide_ranks(Graph graph) {
  return std::ranges::any_of(graph.tensors(), [](Tensor tensor) {
    return (tensor.is_graph_input() || tensor.producer().is(OpCode::ReadVariable)) && tensor.shape().has_rank() &&
           tensor.shape().rank() == 0 && !Access::data(tensor).stores_has_rank;
  });
}

// A subgraph takes the shapes of its arguments, whatever it stores.
bool gets_stored_shapes(Graph callee, Op call, const Inferred& inferred) {
  std::vector<Tensor> arguments = call.inputs();
  if (call.is(OpCode::If)) arguments.erase(arguments.begin());
  return std::ranges::equal(arguments, callee.inputs(), [&](Tensor argument, Tensor input) {
    return argument && inferred[argument.id()].shape == input.shape();
  });
}

template <class Check>
void check_each(Graph graph, const Check& check) {
  for (const Op op : graph.ops()) {
    try {
      check(op);
    } catch (const ModelError& error) {
      throw ModelError(fmt::format("{}: {}", describe(op), error.what()));
    }
  }
}

// The stored shapes of results are not judged: LiteRT works them out again, and many converters leave them wrong.
void check_shapes(const Model& model) {
  std::vector<Graph> pending = entry_graphs(model);
  std::erase_if(pending, may_hide_ranks);
  for (std::set<int> seen; !pending.empty();) {
    const Graph graph = pending.back();
    pending.pop_back();
    if (!seen.insert(graph.id()).second) continue;
    const Inferred inferred = infer_shapes(graph);
    check_each(graph, [&](Op op) {
      const OpDefinition* definition = known_definition(op);
      if (definition == nullptr) return;
      check_open_shapes(op, *definition, inferred);
      check_constant_indices(op, inferred);
      for (const Graph callee : op.subgraphs()) {
        if (gets_stored_shapes(callee, op, inferred)) pending.push_back(callee);
      }
    });
  }
}

}  // namespace

void refuse_malformed_operators(const Model& model) {
  try {
    for (const Graph graph : model.graphs()) check_each(graph, check_operands);
    check_shapes(model);
  } catch (const ModelError& error) {
    throw ModelError(fmt::format("the model is malformed: {}; convert it again from its source", error.what()));
  }
}

}  // namespace tflpipe
