// What Python can change in a model. A call that is refused has changed nothing that the model uses.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "format/tflite/option_check.h"
#include "ir/storage.h"
#include "ops/result_types.h"
#include "pipeline/python/graph_call.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"
#include "tflpipe/format.h"

namespace tflpipe::python {
namespace {

DType dtype_named(const Value& name) {
  const std::optional<DType> dtype = parse_dtype(name.as_string());
  if (!dtype) throw Error(fmt::format("there is no element type '{}'", printable(name.as_string())));
  return *dtype;
}

Shape shape_listed(const Value& sizes) {
  std::vector<Dim> dims;
  for (const Value& size : sizes.as_list()) dims.push_back(size.is_null() ? Dim(1, true) : Dim(size.as_int()));
  return Shape(std::move(dims));
}

/// `type` with the scales that the call gives, if any.
TensorType with_given_scales(const GraphCall& call, TensorType type) {
  if (call["quantization"].is_null()) return type;
  const Value::List& parts = call["quantization"].as_list();
  Quantization& given = type.quantization;
  given = {call.request.array(parts.at(0)).to_floats(), call.request.array(parts.at(1)).to_ints()};
  if (!is_integer(type.dtype)) throw Error(fmt::format("a tensor of {} has no scales", to_string(type.dtype)));
  if (given.empty() ||
      !std::ranges::all_of(given.scales, [](float scale) { return std::isfinite(scale) && scale > 0; }))
    throw Error("scales must be finite and above 0");
  if (given.zero_points.size() == 1) given.zero_points.resize(given.scales.size(), given.zero_point());
  if (given.is_per_axis()) given.axis = type.shape.normalize(parts.at(2).as_int());
  if (given.zero_points.size() != given.scales.size() ||
      (given.is_per_axis() && type.shape[given.axis] != std::ssize(given.scales))) {
    throw Error(fmt::format("{} scales and {} zero points do not fit axis {} of the shape {}", given.scales.size(),
                            given.zero_points.size(), given.axis, to_string(type.shape)));
  }
  return type;
}

/// Has the results of an edited operator, and all that follows from them, take their new shapes. Between two edits the
/// operands may not fit, which is judged when the model is run or written.
void follow_shapes(Graph graph, std::unordered_set<Op> outdated) {
  const auto renew_shapes = [&](Op op) {
    std::optional<std::vector<Shape>> shapes;
    try {
      shapes = output_shapes(op);
    } catch (const ModelError&) {
      return;
    }
    for (int index = 0; shapes && index < std::min<int>(op.output_count(), std::ssize(*shapes)); ++index) {
      if (op.output(index).shape() == (*shapes)[index]) continue;
      op.output(index).set_shape((*shapes)[index]);
      for (const Use& use : op.output(index).uses()) outdated.insert(use.op);
    }
  };
  // Most edits change no shape, and then cost no walk over the graph.
  for (const Op op : std::exchange(outdated, {})) renew_shapes(op);
  for (const Op op : outdated.empty() ? std::vector<Op>() : graph.ops()) {
    if (outdated.contains(op)) renew_shapes(op);
  }
}

std::unordered_set<Op> readers_of(Tensor tensor) {
  std::unordered_set<Op> readers;
  for (const Use& use : tensor.uses()) readers.insert(use.op);
  return readers;
}

void apply_options(Op op, const Value& options) {
  const Value known = all_options(op);
  Attributes before = op.attributes();
  Attributes after = before;
  for (const auto& [name, value] : options.as_map()) {
    std::vector<std::string> names;
    for (const auto& option : known.as_map()) names.push_back(option.first);
    if (std::ranges::count(names, name) == 0)
      throw Error(fmt::format("{} has no option '{}'{}", op.kind(), printable(name), did_you_mean(name, names)));
    if ((known[name].kind() == Value::Kind::List) != (value.kind() == Value::Kind::List))
      throw Error(fmt::format("the option {} takes a value such as {}", name, to_json(known[name])));
    after.set(name, value);
  }
  op.set_attributes(std::move(after));
  try {
    tflite::check_options(op);
  } catch (const Error& error) {
    op.set_attributes(std::move(before));
    throw Error(fmt::format("{} cannot have the options {}: {}", op.kind(), to_json(options), error.what()));
  }
}

/// As the call gives it, or else as the operands imply.
TensorType result_type(const GraphCall& call, Op op, int index) {
  const auto encoding = call["dtype"].is_null() ? result_encoding(op, index) : TensorType{dtype_named(call["dtype"])};
  if (!encoding) throw Error("the result's type does not follow from the operands; give its dtype");
  TensorType type = *encoding;
  if (const auto shapes = call["shape"].is_null() ? output_shapes(op) : std::nullopt) type.shape = shapes->at(index);
  else if (call["shape"].is_null()) throw Error("the result's shape is not known before the model runs; give it");
  else type.shape = shape_listed(call["shape"]);
  return with_given_scales(call, type);
}

Value add_op(const GraphCall& call) {
  constexpr std::int64_t most_results = 4096;
  const Graph graph = call.graph();
  const std::optional<OpCode> code = parse_op_code(call["kind"].as_string());
  if (!code || code == OpCode::Custom)
    throw Error(fmt::format("there is no built-in operator '{}'", printable(call["kind"].as_string())));
  const std::int64_t count = call["results"].as_int();
  if (count < 1 || count > most_results) throw Error(fmt::format("an operator cannot have {} results", count));
  const std::vector<Tensor> inputs = call.tensors("inputs");
  std::vector<Tensor> results(count);
  for (Tensor& result : results) result = graph.add_tensor({});
  const bool is_at_offer = call.offered.exists() && call.offered.graph() == graph;
  const Op op = graph.add_op(*code, inputs, results, {}, is_at_offer ? call.offered : Op());
  try {
    apply_options(op, call["options"]);
    for (int index = 0; index < count; ++index) results[index].set_type(result_type(call, op, index));
    complete_type_option(op);
  } catch (const std::exception& error) {
    graph.remove(op);
    for (const Tensor result : results) graph.remove(result);
    throw Error(fmt::format("cannot add {}: {}", to_string(*code), error.what()));
  }
  return op.id();
}

Value add_constant(const GraphCall& call) {
  const Array value = call.request.array(call["value"]);
  const TensorType type = with_given_scales(call, {value.dtype(), value.shape()});
  return call.id_of(call.graph().add_constant(value, type.quantization, call["name"].as_string()));
}

Value add_input(const GraphCall& call) {
  const TensorType type = with_given_scales(call, {dtype_named(call["dtype"]), shape_listed(call["shape"])});
  const Tensor input = call.graph().add_tensor(type, call["name"].as_string());
  call.graph().add_input(input);
  return call.id_of(input);
}

/// The copy of a constant that takes its place, so that it may be changed.
Tensor successor_of(const GraphCall& call, Tensor constant) {
  if (constant.is_sparse()) throw Error(describe(constant) + " is stored sparsely; add a new constant for its readers");
  if (detail::Access::data(constant).pins > 0) throw Error(describe(constant) + " holds another tensor's scales");
  const Graph graph = constant.graph();
  const int first = static_cast<int>(call.id_of(constant).as_int());
  const Tensor successor = graph.add_copy(constant);
  constant.replace_uses_with(successor);
  graph.remove(constant);
  call.successions.latest[{graph.id(), first}] = successor.id();
  call.successions.first[{graph.id(), successor.id()}] = first;
  return successor;
}

Value set_value(const GraphCall& call) {
  const Tensor tensor = call.tensor();
  const Array given = call.request.array(call["value"]);
  if (!tensor.is_constant()) throw Error(describe(tensor) + " is not a constant");
  if (given.shape() != tensor.shape().fixed()) {
    throw UsageError(fmt::format("{} has the shape {}, but was given {}; for another shape, add a new constant",
                                 describe(tensor), to_string(tensor.shape()), to_string(given.shape())));
  }
  const bool is_real = call["real"].as_bool();
  if (is_real && tensor.block_quantization()) throw Error(describe(tensor) + " has block scales; set its value");
  const Array value = is_real ? encoded_for(tensor, tensor.type().is_quantized() ? dequantize(given, {}) : given)
                              : in_type_of(tensor, given);
  if (value == tensor.value()) return {};
  const Tensor successor = successor_of(call, tensor);
  detail::Access::data(successor).data = value.bytes();
  // Paddings, permutations and the like decide shapes.
  follow_shapes(call.graph(), readers_of(successor));
  return {};
}

Value set_scales(const GraphCall& call) {
  const Tensor tensor = call.tensor();
  const TensorType type = with_given_scales(call, {tensor.dtype(), tensor.shape()});
  if (type != tensor.type()) (tensor.is_constant() ? successor_of(call, tensor) : tensor).set_type(type);
  return {};
}

Value set_shape(const GraphCall& call) {
  const Tensor tensor = call.tensor();
  if (!tensor.is_graph_input()) throw Error(describe(tensor) + " is no input, so its shape follows from others");
  tensor.set_shape(shape_listed(call["shape"]));
  follow_shapes(call.graph(), readers_of(tensor));
  return {};
}

void require_fit(Tensor place, Tensor value) {
  const auto agree = [](Dim a, Dim b) { return a.dynamic || b.dynamic || a.size == b.size; };
  const bool has_shape = !place.shape().has_rank() || !value.shape().has_rank() ||
                         std::ranges::equal(place.shape().dims(), value.shape().dims(), agree);
  if (has_shape && place.type().same_encoding(value.type())) return;
  throw Error(fmt::format("{} is {}, so a value of type {} cannot replace it", describe(place), to_string(place.type()),
                          to_string(value.type())));
}

Value replace_uses(const GraphCall& call) {
  const Tensor tensor = call.tensor();
  const Tensor other = call.tensor(call["other"]);
  require_fit(tensor, other);
  // What is computed from the tensor goes on reading it.
  std::unordered_set<Op> ancestors;
  for (std::vector<Op> pending{other.producer()}; !pending.empty();) {
    const Op op = pending.back();
    pending.pop_back();
    if (!op || op == tensor.producer() || !ancestors.insert(op).second) continue;
    for (const Tensor input : op.inputs()) pending.push_back(input.producer());
  }
  std::vector<Use> kept = tensor.uses();
  std::erase_if(kept, [&](const Use& use) { return !ancestors.contains(use.op); });
  tensor.replace_uses_with(other);
  for (const auto& [op, index] : kept) op.set_input(index, tensor);
  return {};
}

/// The reason, if it is declined.
Value replace_op(const GraphCall& call) {
  const Op op = call.op();
  const std::vector<Tensor> values = call.tensors("values");
  for (int index = 0; index < std::min<int>(op.output_count(), std::ssize(values)); ++index) {
    if (values[index]) require_fit(op.output(index), values[index]);
  }
  const Outcome outcome = (op == call.offered ? *call.rewriter : Rewriter(op, call.context)).replace(op, values);
  return outcome.kind == Outcome::Kind::Declined ? Value(outcome.reason) : Value();
}

Value set_input(const GraphCall& call) {
  const Op op = call.op();
  const std::int64_t index = call["index"].as_int();
  if (index < 0 || index > op.input_count()) throw Error(fmt::format("{} has no input {}", describe(op), index));
  op.set_input(static_cast<int>(index), call.tensor(call["tensor"]));
  follow_shapes(op.graph(), {op});
  return {};
}

Value set_options(const GraphCall& call) {
  if (call.op().is(OpCode::Custom)) throw Error(describe(call.op()) + " is custom, so its options cannot be checked");
  apply_options(call.op(), call["options"]);
  follow_shapes(call.graph(), {call.op()});
  return {};
}

Value remove_op(const GraphCall& call) {
  for (const Tensor result : call.op().outputs()) {
    if (result.use_count() > 0) throw Error(describe(result) + " is still in use; replace_with gives it another value");
  }
  call.graph().remove(call.op());
  return {};
}

Value set_metadata(const GraphCall& call) {
  std::vector<Metadata> entries = call.model.metadata();
  const std::string& name = call["name"].as_string();
  std::erase_if(entries, [&](const Metadata& entry) { return entry.name == name; });
  if (!call["data"].is_null()) entries.push_back({name, call.request.bytes(call["data"])});
  call.model.set_metadata(std::move(entries));
  return {};
}

}  // namespace

const GraphCalls& graph_additions() {
  static const GraphCalls calls{{"graph.add_op", add_op}, {"graph.add_constant", add_constant}};
  return calls;
}

const GraphCalls& graph_edits() {
  using Call = const GraphCall&;
  static const GraphCalls calls{
      {"model.set_metadata", set_metadata},
      {"model.set_description",
       [](Call call) {
         call.model.set_description(call["text"].as_string());
         return Value();
       }},
      {"graph.add_input", add_input},
      {"graph.set_inputs",
       [](Call call) {
         call.graph().set_inputs(call.tensors("tensors"));
         return Value();
       }},
      {"graph.set_outputs",
       [](Call call) {
         call.graph().set_outputs(call.tensors("tensors"));
         return Value();
       }},
      {"tensor.set_name",
       [](Call call) {
         call.tensor().set_name(call["name"].as_string());
         return Value();
       }},
      {"tensor.set_value", set_value},
      {"tensor.set_quantization", set_scales},
      {"tensor.set_shape", set_shape},
      {"tensor.replace_uses", replace_uses},
      {"tensor.renew", [](Call call) { return call.id_of(renew(call.tensor())); }},
      {"op.set_input", set_input},
      {"op.set_options", set_options},
      {"op.replace", replace_op},
      {"op.remove", remove_op},
  };
  return calls;
}

}  // namespace tflpipe::python
