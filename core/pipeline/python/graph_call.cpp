#include "pipeline/python/graph_call.h"

#include <fmt/core.h>

#include <algorithm>

#include "tflpipe/error.h"

namespace tflpipe::python {
namespace {

int followed(const std::map<std::pair<int, int>, int>& links, int graph, int id) {
  const auto link = links.find({graph, id});
  return link == links.end() ? id : link->second;
}

template <class Handle>
Handle existing(Handle handle, std::string_view what) {
  if (!handle) throw Error(fmt::format("stale handle: this {} has been removed from its model", what));
  return handle;
}

}  // namespace

Graph GraphCall::graph() const { return existing(model.graph(static_cast<int>(request["graph"].as_int())), "graph"); }

Op GraphCall::op() const { return existing(graph().op(static_cast<int>(request["id"].as_int())), "operator"); }

Tensor GraphCall::tensor(const Value& id) const {
  if (id.is_null()) return {};
  return existing(graph().tensor(followed(successions.latest, graph().id(), static_cast<int>(id.as_int()))), "tensor");
}

std::vector<Tensor> GraphCall::tensors(std::string_view key) const {
  std::vector<Tensor> found;
  for (const Value& id : request[key].as_list()) found.push_back(tensor(id));
  return found;
}

Value GraphCall::id_of(Tensor tensor) const {
  return tensor ? Value(followed(successions.first, tensor.graph().id(), tensor.id())) : Value();
}

Value GraphCall::ids_of(const std::vector<Tensor>& tensors) const {
  Value::List ids;
  for (const Tensor tensor : tensors) ids.push_back(id_of(tensor));
  return ids;
}

Array in_type_of(Tensor tensor, const Array& given) {
  const DType wanted = tensor.dtype();
  if (given.dtype() == wanted) return given;
  const auto refusal = [&](std::string_view what) {
    return UsageError(fmt::format("{} holds {}, but was given {}", describe(tensor), to_string(wanted), what));
  };
  // Python's own integers are int64. Narrower ones are pixels or sound, which need scaling.
  if (is_float(wanted) && (is_float(given.dtype()) || given.dtype() == DType::Int64))
    return Array::from_floats(wanted, given.shape(), given.to_floats());
  if (!is_integer(wanted) || !is_integer(given.dtype())) throw refusal(to_string(given.dtype()));
  const std::vector<std::int64_t> integers = given.to_ints();
  const IntegerRange range = range_of(wanted);
  for (const std::int64_t integer : integers) {
    const bool has_wrapped = integer < 0 && given.dtype() == DType::UInt64;
    if (integer < range.min || integer > range.max || has_wrapped) throw refusal(fmt::format("{}", integer));
  }
  return Array::from_ints(wanted, given.shape(), integers);
}

Array encoded_for(Tensor tensor, const Array& reals) {
  if (!tensor.type().is_quantized() || reals.dtype() == tensor.dtype()) return in_type_of(tensor, reals);
  // The same values as a float model would take.
  if (!is_float(reals.dtype()) && reals.dtype() != DType::Int64) {
    throw UsageError(fmt::format("{} takes real values, or stored ones as {}, but not {}", describe(tensor),
                                 to_string(tensor.dtype()), to_string(reals.dtype())));
  }
  return quantize(Array::from_floats(DType::Float32, reals.shape(), reals.to_floats()), tensor.dtype(),
                  tensor.quantization());
}

}  // namespace tflpipe::python
