#include "view/description.h"

#include "ops/call_sizes.h"
#include "ops/shapes.h"
#include "tflpipe/facts.h"
#include "tflpipe/format.h"
#include "view/metadata_view.h"
#include "view/statistics.h"

namespace tflpipe::view {
namespace {

Value describe_quantization(Tensor tensor) {
  if (const auto blocks = tensor.block_quantization()) {
    return Value::Map{{"block_size", blocks->block_size},
                      {"scales_tensor", blocks->scales.id()},
                      {"zero_points_tensor", blocks->zero_points ? Value(blocks->zero_points.id()) : Value()}};
  }
  const Quantization& quantization = tensor.quantization();
  if (quantization.empty()) return {};
  return Value::Map{
      {"scales", quantization.scales}, {"zero_points", quantization.zero_points}, {"axis", quantization.axis}};
}

Value describe_tensor(Tensor tensor) {
  if (!tensor) return {};
  return Value::Map{{"index", tensor.id()},
                    {"name", tensor.name()},
                    {"dtype", to_string(tensor.dtype())},
                    {"shape", tensor.shape().sizes()},
                    {"shape_signature", tensor.shape().has_rank() ? Value(open_sizes(tensor.shape())) : Value()},
                    {"quantization", describe_quantization(tensor)},
                    {"is_constant", tensor.is_constant()},
                    {"is_variable", tensor.is_variable()}};
}

template <class Item, class Describe>
Value each(const std::vector<Item>& items, const Describe& describe_item) {
  Value::List list;
  list.reserve(items.size());
  for (const Item& item : items) list.push_back(describe_item(item));
  return list;
}

Value describe_operator(Op op, const Model& sized) {
  const bool custom = op.is(OpCode::Custom);
  return Value::Map{{"type", to_string(op.code())},
                    {"custom_type", custom ? Value(op.custom_name()) : Value()},
                    {"version", operator_version(op)},
                    {"options", options_of(op)},
                    {"macs", macs(sized.counterpart(op))},
                    {"inputs", each(op.inputs(), describe_tensor)},
                    {"outputs", each(op.outputs(), describe_tensor)}};
}

Value describe_graph(Graph graph, const Model& sized) {
  return Value::Map{{"name", graph.name()},
                    {"inputs", each(graph.inputs(), describe_tensor)},
                    {"outputs", each(graph.outputs(), describe_tensor)},
                    {"operators", each(graph.ops(), [&](Op op) { return describe_operator(op, sized); })}};
}

Value describe_signature(const Signature& signature) {
  const auto describe_entry = [](const Signature::Entry& entry) -> Value {
    return Value::Map{{"name", entry.name}, {"tensor", describe_tensor(entry.tensor)}};
  };
  return Value::Map{{"key", signature.key},
                    {"subgraph", index_of(signature.graph)},
                    {"inputs", each(signature.inputs, describe_entry)},
                    {"outputs", each(signature.outputs, describe_entry)}};
}

Value describe_attachment(const Attachment& attachment) {
  Value entry = Value::Map{{"name", attachment.name}, {"bytes", attachment.size}};
  if (!attachment.text.empty()) entry.set("text", attachment.text);
  return entry;
}

}  // namespace

Value options_of(Op op) {
  const Value options = op.is(OpCode::Custom) ? read_flexbuffer(op.custom_options()) : all_options(op);
  return options.kind() == Value::Kind::Map ? options : Value::Map{};
}

Value describe_arena(const Model& model) {
  const auto bytes = micro_arena_of(model);
  return bytes ? Value::Map{{"bytes", *bytes}} : Value();
}

Value describe_model(const Model& model, std::int64_t file_bytes) {
  const Model sized = at_call_sizes(model);
  const Statistics totals = statistics_of(sized);
  return Value::Map{{"description", model.description()},
                    {"bytes", file_bytes},
                    {"ops", totals.ops},
                    {"parameters", totals.parameters},
                    {"macs", totals.macs},
                    {"arena_bytes", totals.arena_bytes},
                    {"arena", describe_arena(model)},
                    {"runtime_version", totals.runtime_version},
                    {"inputs", each(model.main().inputs(), describe_tensor)},
                    {"outputs", each(model.main().outputs(), describe_tensor)},
                    {"signatures", each(model.signatures(), describe_signature)},
                    {"metadata", each(metadata_of(model), describe_attachment)},
                    {"tflite_metadata", describe_metadata(model)},
                    {"files", each(attached_files(model), describe_attachment)},
                    {"subgraphs", each(model.graphs(), [&](Graph graph) { return describe_graph(graph, sized); })}};
}

}  // namespace tflpipe::view
