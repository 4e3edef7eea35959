#include "verify/eval/resources.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "ops/definition.h"
#include "ops/variable_tensors.h"
#include "tflpipe/error.h"
#include "verify/eval/prepared_op.h"

namespace tflpipe::eval {
namespace {

Array handle_for(Tensor tensor, std::int32_t id) {
  const Shape shape = tensor.shape().element_count() == 1 ? tensor.shape().fixed() : Shape();
  Array handle = Array::zeros(tensor.dtype(), shape);
  const std::span<std::byte> bytes = handle.mutable_bytes();
  if (bytes.size() < sizeof id) throw ModelError("its result is not a resource");
  std::memcpy(bytes.data(), &id, sizeof id);
  return handle;
}

std::int32_t id_in(const Array& handle) {
  std::int32_t id = 0;
  if (handle.bytes().size() < sizeof id) throw ModelError("its first input is not a resource");
  std::memcpy(&id, handle.bytes().data(), sizeof id);
  return id;
}

std::vector<std::string> key_texts(const Array& keys) {
  if (keys.dtype() == DType::String) return keys.to_strings();
  std::vector<std::string> texts;
  for (const std::int64_t key : keys.to_ints()) texts.push_back(std::to_string(key));
  return texts;
}

}  // namespace

Array& Resources::variable(Tensor tensor) {
  Array& value = variable_tensors_[{tensor.graph().id(), tensor.id()}];
  if (value) return value;
  check_tensor_size(tensor.dtype(), tensor.shape());
  value = reset_value(tensor);
  return value;
}

bool Resources::runs(OpCode code) {
  switch (code) {
    case OpCode::VarHandle:
    case OpCode::ReadVariable:
    case OpCode::AssignVariable:
    case OpCode::Hashtable:
    case OpCode::HashtableImport:
    case OpCode::HashtableFind:
    case OpCode::HashtableSize: return true;
    default: return false;
  }
}

std::vector<Array> Resources::run(Op op, std::span<const Array> inputs) {
  const auto input = [&](std::size_t index) -> const Array& {
    if (index >= inputs.size() || !inputs[index]) throw ModelError(fmt::format("input {} is absent", index));
    return inputs[index];
  };
  if (!op.output() && !has_property(op, Property::WritesResource)) {
    throw ModelError("it has no output");
  }
  switch (op.code()) {
    case OpCode::VarHandle: return {handle_for(op.output(), id_of_variable(op))};
    case OpCode::ReadVariable: return {read_variable(input(0))};
    case OpCode::AssignVariable: {
      // A copy, since the value may lie in memory that the caller lent and goes on to reuse.
      const Array& value = input(1);
      variables_[id_in(input(0))] = Array(value.dtype(), value.shape(), Bytes::copy_of(value.bytes().span()));
      return {};
    }
    case OpCode::Hashtable: return {handle_for(op.output(), op.get(attr::table_id))};
    case OpCode::HashtableImport: import_table(input(0), input(1), input(2)); return {};
    case OpCode::HashtableFind: return {look_up(input(0), input(1), input(2))};
    default: {
      const std::array size{static_cast<std::int64_t>(table(input(0)).row_of_key.size())};
      return {Array::from_ints(DType::Int64, {1}, size)};
    }
  }
}

// The id follows from the name alone, so that a handle means the same to the evaluators of two versions of a model.
std::int32_t Resources::id_of_variable(Op var_handle) {
  const std::string name = var_handle.get(attr::container) + '\0' + var_handle.get(attr::shared_name);
  auto id = static_cast<std::int32_t>(content_hash(std::as_bytes(std::span(name))));
  while (variable_names_.try_emplace(id, name).first->second != name) id = static_cast<std::int32_t>(id + 1U);
  return id;
}

Array Resources::read_variable(const Array& handle) const {
  const auto found = variables_.find(id_in(handle));
  if (found == variables_.end()) throw ModelError("it reads a variable to which nothing has been assigned");
  return found->second;
}

void Resources::import_table(const Array& handle, const Array& keys, const Array& values) {
  if (keys.size() != values.size()) throw ModelError("it has not as many values as keys");
  const auto [entry, is_new] = tables_.try_emplace(id_in(handle));
  if (!is_new) return;
  Table& table = entry->second;
  table.values = values.reshaped({static_cast<std::int64_t>(values.size())});
  std::int64_t row = 0;
  for (std::string& key : key_texts(keys)) table.row_of_key.try_emplace(std::move(key), row++);
}

const Resources::Table& Resources::table(const Array& handle) const {
  const auto found = tables_.find(id_in(handle));
  if (found == tables_.end()) throw ModelError("it reads a table into which nothing has been imported");
  return found->second;
}

Array Resources::look_up(const Array& handle, const Array& keys, const Array& fallback) const {
  const Table& entries = table(handle);
  if (fallback.size() != 1 || fallback.dtype() != entries.values.dtype()) {
    throw ModelError("its default is not one value of the table's type");
  }
  std::vector<std::int64_t> rows;
  for (const std::string& key : key_texts(keys)) {
    const auto found = entries.row_of_key.find(key);
    rows.push_back(found == entries.row_of_key.end() ? entries.values.shape()[0] : found->second);
  }
  const std::array choices{entries.values, fallback.reshaped({1})};
  return Array::concatenated(choices, 0).gathered(0, rows).reshaped(keys.shape());
}

}  // namespace tflpipe::eval
