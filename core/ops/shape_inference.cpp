// Shapes through a graph. Small integer tensors are followed too, by their own kernels, since shapes are made of them.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "ops/definition.h"
#include "ops/releases.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe {
namespace {

/// Larger constants are weights: no shape depends on them, and reading one may mean unpacking it.
constexpr std::int64_t max_constant_elements = 4096;
/// Computed values are followed only if they could be sizes, bounds or margins: a few numbers for each axis.
constexpr std::int64_t max_followed_elements = 64;

/// What is known of a tensor before the model runs.
struct Knowledge {
  std::optional<Shape> shape{};
  /// At the present sizes.
  Array value{};
  /// Like `value`: 1 for each element that follows from a dynamic dimension. Absent if none does.
  Array varies{};
};

Knowledge stored_knowledge(Tensor tensor) {
  if (!tensor) return {.shape = Shape{}};
  if (!tensor.shape().has_rank()) return {};
  const bool is_small = tensor.is_constant() && tensor.shape().element_count() <= max_constant_elements;
  return {.shape = tensor.shape(), .value = is_small ? tensor.value() : Array{}};
}

const ShapeRule* shape_rule(Op op) {
  if (!op.is(OpCode::Custom)) {
    const OpDefinition* definition = find_definition(op.code());
    return definition != nullptr ? &definition->shapes : nullptr;
  }
  const CustomOperator* definition = op.graph().model().find_operator(op.custom_name());
  return definition != nullptr && definition->shapes ? &definition->shapes : nullptr;
}

/// Whether an element of one of the operator's size operands has a say in an axis of its result.
bool sets_axis(Op op, const Array& operand, int element, int axis) {
  switch (op.code()) {
    case OpCode::BroadcastTo:
    case OpCode::Conv3DTranspose:
    case OpCode::Fill:
    case OpCode::Slice:
    case OpCode::Tile:
    case OpCode::TransposeConv: return axis == element;
    case OpCode::Reshape: return axis == element || (axis < std::ssize(operand) && operand.to_ints()[axis] == -1);
    case OpCode::StridedSlice:
      return axis == element ||
             (op.get(attr::ellipsis_mask) | op.get(attr::new_axis_mask) | op.get(attr::shrink_axis_mask)) != 0;
    case OpCode::ResizeBilinear:
    case OpCode::ResizeNearestNeighbor: return axis == element + 1;
    case OpCode::MirrorPad:
    case OpCode::Pad:
    case OpCode::PadV2: return axis == element / 2;
    case OpCode::BatchToSpaceNd:
    case OpCode::SpaceToBatchNd: return operand.shape().rank() != 2 || axis == (element / 2) + 1;
    default: return true;
  }
}

/// Marks the dimensions that may change with an operand's varying elements.
Shape mark_dynamic(Op op, Shape shape, const Knowledge& operand) {
  const std::vector<std::int64_t> varies = operand.varies.to_ints();
  for (int element = 0; element < std::ssize(varies); ++element) {
    for (int axis = 0; varies[element] != 0 && axis < shape.rank(); ++axis) {
      if (sets_axis(op, operand.value, element, axis)) shape = shape.with(axis, {shape[axis], true});
    }
  }
  return shape;
}

std::optional<std::vector<Shape>> shapes_from(Op op, std::span<const Knowledge> inputs) {
  const ShapeRule* rule = shape_rule(op);
  if (rule == nullptr) return std::nullopt;
  std::vector<Shape> shapes;
  std::vector<Array> values;
  bool is_static = true;
  for (const Knowledge& input : inputs) {
    if (!input.shape) return std::nullopt;
    shapes.push_back(*input.shape);
    values.push_back(input.value);
    is_static = is_static && input.shape->is_static() && !input.varies;
  }

  std::optional<std::vector<Shape>> results;
  try {
    results = (*rule)({op, shapes, values});
  } catch (const NoKernelError&) {
    return std::nullopt;
  } catch (const ModelError&) {
    // The present size of a dynamic dimension is often a placeholder, which need not fit.
    if (is_static && !is_newer_than_known(op)) throw;
  }
  if (!results) return std::nullopt;
  if (std::ssize(*results) != op.output_count()) {
    if (is_newer_than_known(op)) return std::nullopt;
    throw ModelError(fmt::format("it has {} outputs, but gives {}", op.output_count(), results->size()));
  }

  const std::vector<int> data = data_inputs(op);
  for (int index = 0; index < std::ssize(inputs); ++index) {
    const bool sets_sizes = op.is(OpCode::Range) || std::ranges::find(data, index) == data.end();
    if (!inputs[index].varies || !sets_sizes) continue;
    for (Shape& shape : *results) shape = mark_dynamic(op, shape, inputs[index]);
  }
  return results;
}

bool is_followed(Tensor tensor, const Shape& shape) {
  const DType dtype = tensor.dtype();
  return (dtype == DType::Int32 || dtype == DType::Int64) && !tensor.type().is_quantized() && shape.has_rank() &&
         shape.element_count() <= max_followed_elements;
}

Array flags(DType dtype, const Shape& shape, const std::vector<std::int64_t>& values) {
  return std::ranges::count(values, 0) == std::ssize(values) ? Array{} : Array::from_ints(dtype, shape.fixed(), values);
}

Knowledge shape_as_value(const Shape& shape, DType dtype) {
  std::vector<std::int64_t> varies;
  for (const Dim dim : shape.dims()) varies.push_back(dim.dynamic ? 1 : 0);
  const Shape vector{shape.rank()};
  return {vector, Array::from_ints(dtype, vector, shape.sizes()), flags(dtype, vector, varies)};
}

std::vector<Array> run(const Kernel& kernel, Op op, std::span<const Array> inputs, std::span<const Knowledge> outputs) {
  std::vector<Array> results;
  results.reserve(outputs.size());
  for (int index = 0; index < op.output_count(); ++index) {
    results.push_back(Array::zeros(op.output(index).dtype(), outputs[index].shape->fixed()));
  }
  kernel(inputs, results);
  return results;
}

/// Which elements of a result vary, if each may depend on all of the operands, or on those at its own index alone.
Array spread_variation(Op op, std::span<const Knowledge> inputs, const Array& result) {
  std::vector<std::int64_t> varies(result.size());
  for (const Knowledge& input : inputs) {
    if (!input.varies) continue;
    const bool in_step = has_trait(op, Trait::Elementwise) && input.varies.size() == result.size();
    const std::vector<std::int64_t> own = input.varies.to_ints();
    for (std::size_t i = 0; i < varies.size(); ++i) varies[i] |= in_step ? own[i] : 1;
  }
  return flags(result.dtype(), result.shape(), varies);
}

/// Fills in the values of results whose shapes are known.
void follow_values(Op op, std::span<const Knowledge> inputs, std::span<Knowledge> outputs) {
  for (int index = 0; index < op.output_count(); ++index) {
    if (!outputs[index].shape || !is_followed(op.output(index), *outputs[index].shape)) return;
  }
  if (op.is(OpCode::Shape)) {
    outputs[0] = shape_as_value(*inputs[0].shape, op.output().dtype());
    return;
  }
  if (op.is(OpCode::Rank)) {
    outputs[0].value = Array::from_ints(op.output().dtype(), {}, std::vector<std::int64_t>{inputs[0].shape->rank()});
    return;
  }
  const OpDefinition* definition = find_definition(op.code());
  if (definition == nullptr || !definition->prepare || op.has_effects()) return;

  std::vector<Array> values;
  for (int index = 0; index < op.input_count(); ++index) {
    if (op.input(index) && !inputs[index].value) return;
    values.push_back(inputs[index].value);
  }
  const Kernel kernel = definition->prepare(op);
  const std::vector<Array> results = run(kernel, op, values, outputs);

  // An operator that only moves data moves the marks the same way, unless its indices vary too.
  auto varying = std::ranges::count_if(inputs, [](const Knowledge& input) { return static_cast<bool>(input.varies); });
  for (const int index : data_inputs(op)) {
    const Knowledge& input = inputs[index];
    values[index] = input.varies ? input.varies : Array::zeros(input.value.dtype(), input.value.shape());
    if (input.varies) --varying;
  }
  const bool moves_marks = varying == 0 && has_trait(op, Trait::MovesData);
  const std::vector<Array> marks = moves_marks ? run(kernel, op, values, outputs) : std::vector<Array>{};
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const Array& result = results[index];
    outputs[index].value = result;
    outputs[index].varies = moves_marks ? flags(result.dtype(), result.shape(), marks[index].to_ints())
                                        : spread_variation(op, inputs, result);
  }
}

std::vector<Knowledge> infer(Op op, std::span<const Knowledge> inputs) {
  std::vector<Knowledge> outputs(op.output_count());
  const auto shapes = shapes_from(op, inputs);
  if (!shapes) return outputs;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if ((*shapes)[index].has_rank()) outputs[index].shape = (*shapes)[index];
  }
  try {
    follow_values(op, inputs, outputs);
  } catch (const ModelError&) {
    // The shapes stand; a fault such as a division by zero is the evaluator's to report.
    for (Knowledge& output : outputs) output = {.shape = output.shape};
  }
  return outputs;
}

InferredTensor summarize(Tensor tensor, const Knowledge& known) {
  if (!known.value || !is_followed(tensor, *known.shape)) return {known.shape, std::nullopt};
  const std::vector<std::int64_t> values = known.value.to_ints();
  const std::vector<std::int64_t> varies =
      known.varies ? known.varies.to_ints() : std::vector<std::int64_t>(values.size());
  std::vector<Dim> elements;
  elements.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) elements.emplace_back(values[i], varies[i] != 0);
  // How many elements there are may itself vary, as after a RANGE.
  return {known.shape, known.shape->is_static() ? std::optional(std::move(elements)) : std::nullopt};
}

bool conforms(const std::optional<Shape>& shape, const Shape& stored) {
  return shape && stored.has_rank() &&
         std::ranges::equal(shape->dims(), stored.dims(), [](Dim a, Dim b) { return b.dynamic || a == b; });
}

/// Infers a graph together with those that it runs. The shape rule of a call believes what the callee stores, which
/// may hide a size that varies, so that is inferred too, once for each callee.
class Inference {
 public:
  /// By tensor id. Nothing is assumed of the inputs that `known_inputs` has as false.
  std::vector<Knowledge> of(Graph graph, const std::vector<bool>& known_inputs = {});

 private:
  void forget_unproven(Op call, std::span<Knowledge> results);
  std::vector<bool> prove_outputs(Graph callee, bool is_loop);

  /// By graph id and whether it is a loop's body: whether each output has its stored shape.
  std::map<std::pair<int, bool>, std::vector<bool>> proven_;
};

std::vector<Knowledge> Inference::of(Graph graph, const std::vector<bool>& known_inputs) {
  std::vector<Knowledge> known(graph.tensor_id_limit());
  for (const Tensor tensor : graph.tensors()) {
    if (!tensor.producer()) known[tensor.id()] = stored_knowledge(tensor);
  }
  const std::vector<Tensor> graph_inputs = graph.inputs();
  for (std::size_t index = 0; index < known_inputs.size(); ++index) {
    if (!known_inputs[index]) known[graph_inputs[index].id()] = {};
  }

  for (const Op op : graph.ops()) {
    std::vector<Knowledge> inputs;
    for (const Tensor input : op.inputs()) inputs.push_back(input ? known[input.id()] : stored_knowledge(input));
    try {
      std::vector<Knowledge> outputs = infer(op, inputs);
      if (op.is_any({OpCode::If, OpCode::While, OpCode::StablehloComposite})) forget_unproven(op, outputs);
      for (int index = 0; index < op.output_count(); ++index) {
        if (op.output(index)) known[op.output(index).id()] = std::move(outputs[index]);
      }
    } catch (const ModelError& error) {
      throw ModelError(fmt::format("{}: {}", describe(op), error.what()));
    }
  }
  return known;
}

void Inference::forget_unproven(Op call, std::span<Knowledge> results) {
  if (std::ranges::none_of(results, [](const Knowledge& result) { return result.shape.has_value(); })) return;
  const bool is_loop = call.is(OpCode::While);
  for (const Graph callee : is_loop ? std::vector{call.subgraph(attr::body_subgraph)} : call.subgraphs()) {
    // The entry is made first, so that a graph which runs itself finds nothing proven.
    const auto [entry, is_new] = proven_.try_emplace({callee.id(), is_loop});
    if (is_new) entry->second = prove_outputs(callee, is_loop);
    for (std::size_t index = 0; index < results.size(); ++index) {
      if (index >= entry->second.size() || !entry->second[index]) results[index] = {};
    }
  }
}

// A value that changes shape in one turn of a loop may change others in the next.
std::vector<bool> Inference::prove_outputs(Graph callee, bool is_loop) {
  const std::vector<Tensor> outputs = callee.outputs();
  const std::vector<Tensor> stored = is_loop ? callee.inputs() : outputs;
  if (stored.size() != outputs.size()) return {};
  std::vector<bool> holds(outputs.size(), true);
  try {
    for (std::vector<bool> assumed; assumed != holds;) {
      assumed = holds;
      const std::vector<Knowledge> known = of(callee, is_loop ? assumed : std::vector<bool>{});
      for (std::size_t index = 0; index < outputs.size(); ++index) {
        if (!conforms(known[outputs[index].id()].shape, stored[index].shape())) holds[index] = false;
      }
      if (!is_loop) break;
    }
  } catch (const ModelError&) {
    // The fault is reported to whoever asks for the callee's own shapes.
    return {};
  }
  return holds;
}

}  // namespace

std::optional<std::vector<Shape>> output_shapes(Op op) {
  std::vector<Knowledge> inputs;
  for (const Tensor input : op.inputs()) inputs.push_back(stored_knowledge(input));
  return shapes_from(op, inputs);
}

std::vector<InferredTensor> infer_shapes(Graph graph) {
  const std::vector<Knowledge> known = Inference().of(graph);
  std::vector<InferredTensor> results(known.size());
  for (const Tensor tensor : graph.tensors()) results[tensor.id()] = summarize(tensor, known[tensor.id()]);
  return results;
}

}  // namespace tflpipe
