// What Python can read of a model.

#include "pipeline/python/graph_call.h"
#include "tflpipe/format.h"

namespace tflpipe::python {
namespace {

template <class Handle>
Value own_ids(const std::vector<Handle>& handles) {
  Value::List ids;
  for (const Handle handle : handles) ids.emplace_back(handle.id());
  return ids;
}

Value list_signatures(const GraphCall& call) {
  const auto entries_of = [&](const std::vector<Signature::Entry>& entries) {
    Value::List pairs;
    for (const auto& [name, tensor] : entries) pairs.emplace_back(Value::List{name, call.id_of(tensor)});
    return pairs;
  };
  Value::List signatures;
  for (const auto& [key, graph, inputs, outputs] : call.model.signatures())
    signatures.emplace_back(Value::List{key, graph.id(), entries_of(inputs), entries_of(outputs)});
  return signatures;
}

Value list_metadata(const GraphCall& call) {
  Value::List pairs;
  for (const auto& [name, data] : call.model.metadata()) pairs.emplace_back(Value::List{name, call.reply.attach(data)});
  return pairs;
}

Value list_sizes(const GraphCall& call) {
  const Shape& shape = call.tensor().shape();
  Value::List sizes;
  for (const Dim dim : shape.dims()) sizes.push_back(dim.dynamic ? Value() : Value(dim.size));
  return shape.has_rank() ? Value(sizes) : Value();
}

Value list_scales(const GraphCall& call) {
  if (!call.tensor().type().is_quantized()) return {};
  const auto& [scales, zero_points, axis] = call.tensor().quantization();
  return Value::List{call.reply.attach(Array::from_floats(DType::Float32, {std::ssize(scales)}, scales)),
                     call.reply.attach(Array::from_ints(DType::Int64, {std::ssize(zero_points)}, zero_points)), axis};
}

Value list_readers(const GraphCall& call) {
  std::map<int, Op> readers;
  for (const Use& use : call.tensor().uses()) readers.emplace(use.op.id(), use.op);
  Value::List ids;
  for (const auto& [id, op] : readers) ids.emplace_back(id);
  return ids;
}

Value list_options(const GraphCall& call) {
  const Op op = call.op();
  const Value options = op.is(OpCode::Custom) ? read_flexbuffer(op.custom_options()) : all_options(op);
  return options.kind() == Value::Kind::Map ? to_json(options) : "{}";
}

}  // namespace

const GraphCalls& graph_questions() {
  using Call = const GraphCall&;
  static const GraphCalls calls{
      {"model.graphs", [](Call call) { return own_ids(call.model.graphs()); }},
      {"model.signatures", list_signatures},
      {"model.metadata", list_metadata},
      {"model.description", [](Call call) { return Value(call.model.description()); }},
      {"model.text", [](Call call) { return Value(to_text(call.model)); }},
      {"graph.name", [](Call call) { return Value(call.graph().name()); }},
      {"graph.inputs", [](Call call) { return call.ids_of(call.graph().inputs()); }},
      {"graph.outputs", [](Call call) { return call.ids_of(call.graph().outputs()); }},
      {"graph.tensors", [](Call call) { return call.ids_of(call.graph().tensors()); }},
      {"graph.ops", [](Call call) { return own_ids(call.graph().ops()); }},
      {"graph.find",
       [](Call call) { return call.id_of(find_tensor(call.graph().tensors(), call["name"].as_string(), "tensor")); }},
      {"graph.find_input",
       [](Call call) { return call.id_of(find_tensor(call.graph().inputs(), call["name"].as_string(), "input")); }},
      {"tensor.describe",
       [](Call call) {
         const Tensor tensor = call.tensor();
         return Value(describe(tensor) + ' ' + to_string(TensorType{tensor.dtype(), tensor.shape()}));
       }},
      {"tensor.name", [](Call call) { return Value(call.tensor().name()); }},
      {"tensor.dtype", [](Call call) { return Value(to_string(call.tensor().dtype())); }},
      {"tensor.shape", list_sizes},
      {"tensor.quantization", list_scales},
      {"tensor.is_constant", [](Call call) { return Value(call.tensor().is_constant()); }},
      {"tensor.is_variable", [](Call call) { return Value(call.tensor().is_variable()); }},
      {"tensor.value", [](Call call) { return call.reply.attach(call.tensor().value()); }},
      {"tensor.real_value", [](Call call) { return call.reply.attach(call.tensor().real_value()); }},
      {"tensor.producer",
       [](Call call) { return call.tensor().producer() ? Value(call.tensor().producer().id()) : Value(); }},
      {"tensor.readers", list_readers},
      {"tensor.use_count", [](Call call) { return Value(call.tensor().use_count()); }},
      {"op.describe", [](Call call) { return Value(describe(call.op())); }},
      {"op.kind", [](Call call) { return Value(call.op().kind()); }},
      {"op.inputs", [](Call call) { return call.ids_of(call.op().inputs()); }},
      {"op.outputs", [](Call call) { return call.ids_of(call.op().outputs()); }},
      {"op.options", list_options},
      {"op.has_effects", [](Call call) { return Value(call.op().has_effects()); }},
  };
  return calls;
}

}  // namespace tflpipe::python
