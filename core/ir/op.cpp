#include <fmt/core.h>

#include <algorithm>

#include "ir/effects.h"
#include "ir/storage.h"
#include "tflpipe/error.h"

namespace tflpipe {

using detail::Access;
using detail::none;
using detail::OpData;

namespace {

// Whether the version rules could tell the two apart.
bool versions_alike(Tensor a, Tensor b) {
  if (!a || !b) return a == b;
  if (a.is_constant() != b.is_constant() || a.is_sparse() != b.is_sparse()) return false;
  return a.type().same_encoding(b.type()) && a.shape() == b.shape();
}

void require_index(int index, int count, const char* what, Op op) {
  if (index < 0 || index >= count) throw Error(fmt::format("{} has no {} {}", describe(op), what, index));
}

}  // namespace

bool Op::exists() const { return graph_ != nullptr && graph_->alive && graph_->ops[id_].alive; }

Graph Op::graph() const { return Access::graph(graph_); }

OpCode Op::code() const { return Access::data(*this).code; }

bool Op::is(OpCode code) const { return *this && this->code() == code; }

bool Op::is_any(std::initializer_list<OpCode> codes) const { return *this && std::ranges::count(codes, code()) > 0; }

std::string Op::kind() const { return is(OpCode::Custom) ? custom_name() : std::string(to_string(code())); }

const std::string& Op::custom_name() const { return Access::data(*this).custom_name; }

const Bytes& Op::custom_options() const { return Access::data(*this).custom_options; }

bool Op::has_effects() const {
  const OpData& data = Access::data(*this);
  if (always_has_effects(data.code) || detail::runs_subgraphs(data.code)) return true;
  if (data.code == OpCode::Custom) {
    const CustomOperator* definition = graph().model().find_operator(data.custom_name);
    if (definition == nullptr || definition->has_effects) return true;
  }
  if (!graph_->any_tensor_gives_effects) return false;
  const auto gives_effects = [&](int id) { return id != none && graph_->tensors[id].gives_effects(); };
  return std::ranges::any_of(data.inputs, gives_effects, &OpData::Operand::tensor) ||
         std::ranges::any_of(data.outputs, gives_effects);
}

int Op::input_count() const { return static_cast<int>(Access::data(*this).inputs.size()); }

int Op::output_count() const { return static_cast<int>(Access::data(*this).outputs.size()); }

Tensor Op::input(int index) const {
  const auto& inputs = Access::data(*this).inputs;
  return static_cast<std::size_t>(index) < inputs.size() ? Access::tensor(graph_, inputs[index].tensor) : Tensor{};
}

Tensor Op::output(int index) const {
  const auto& outputs = Access::data(*this).outputs;
  return static_cast<std::size_t>(index) < outputs.size() ? Access::tensor(graph_, outputs[index]) : Tensor{};
}

std::vector<Tensor> Op::inputs() const {
  const auto& operands = Access::data(*this).inputs;
  std::vector<Tensor> result;
  result.reserve(operands.size());
  for (const OpData::Operand& operand : operands) result.push_back(Access::tensor(graph_, operand.tensor));
  return result;
}

std::vector<Tensor> Op::outputs() const { return Access::tensors(graph_, Access::data(*this).outputs); }

std::vector<Tensor> Op::intermediates() const { return Access::tensors(graph_, Access::data(*this).intermediates); }

const Attributes& Op::attributes() const { return Access::data(*this).attributes; }

Graph Op::subgraph(Attr<int> key) const { return graph().model().graph(get(key)); }

std::vector<Graph> Op::subgraphs() const {
  std::vector<Graph> result;
  for (const int id : detail::subgraph_ids(Access::data(*this))) result.push_back(graph().model().graph(id));
  return result;
}

void Op::set_attributes(Attributes attributes) const {
  OpData& data = Access::data(*this);
  if (attributes == data.attributes) return;
  data.attributes = std::move(attributes);
  data.version.outdated = true;
  data.options_tag.reset();
  graph_->note_op(id_);
}

void Op::set_input(int index, Tensor tensor) const {
  OpData& data = Access::data(*this);
  require_index(index, index + 1, "input", *this);
  const int id = tensor ? Access::id_in(*graph_, tensor) : none;
  if (index >= input_count()) {
    data.inputs.resize(index + 1);
    if (!data.mutating_inputs.empty()) data.mutating_inputs.resize(index + 1);
    data.version.outdated = true;
  } else if (data.inputs[index].tensor == id) {
    return;
  }
  if (!versions_alike(input(index), tensor)) data.version.outdated = true;

  OpData::Operand& operand = data.inputs[index];
  if (operand.tensor != none) {
    auto& reads = graph_->tensors[operand.tensor].reads;
    const detail::TensorData::Read moved = reads[operand.slot] = reads.back();
    graph_->ops[moved.op].inputs[moved.index].slot = operand.slot;
    reads.pop_back();
    graph_->note_tensor(operand.tensor);
  }
  operand.tensor = id;
  if (id != none) {
    auto& reads = graph_->tensors[id].reads;
    operand.slot = static_cast<int>(reads.size());
    reads.push_back({id_, index});
    graph_->note_tensor(id);
  }
  graph_->note_op(id_);
}

void Op::append_input(Tensor tensor) const { set_input(input_count(), tensor); }

void Op::remove_input(int index) const {
  OpData& data = Access::data(*this);
  require_index(index, input_count(), "input", *this);
  for (int place = index; place < input_count(); ++place) set_input(place, input(place + 1));
  data.inputs.pop_back();
  if (index < std::ssize(data.mutating_inputs)) data.mutating_inputs.erase(data.mutating_inputs.begin() + index);
  data.version.outdated = true;
  graph_->note_op(id_);
}

void Op::set_output(int index, Tensor tensor) const {
  OpData& data = Access::data(*this);
  require_index(index, output_count(), "output", *this);
  const int id = Access::id_in(*graph_, tensor);
  const int old = data.outputs[index];
  if (old == id) return;
  if (tensor.producer())
    throw Error(fmt::format("{} is already written by a {}", describe(tensor), printable(tensor.producer().kind())));
  if (!versions_alike(output(index), tensor)) data.version.outdated = true;
  graph_->tensors[old].producer = none;
  graph_->tensors[id].producer = id_;
  data.outputs[index] = id;
  graph_->note_tensor(old);
  graph_->note_tensor(id);
  graph_->note_op(id_);
}

void Op::set_intermediates(std::span<const Tensor> tensors) const {
  std::vector<int> ids;
  for (const Tensor tensor : tensors) ids.push_back(Access::id_in(*graph_, tensor));
  OpData& data = Access::data(*this);
  if (ids == data.intermediates) return;
  for (const int id : ids) ++graph_->tensors[id].pins;
  for (const int id : data.intermediates) {
    --graph_->tensors[id].pins;
    graph_->note_tensor(id);
  }
  data.intermediates = std::move(ids);
  graph_->note_op(id_);
}

void Op::set_custom(std::string name, Bytes options) const {
  if (!is(OpCode::Custom)) throw Error(describe(*this) + " is not a custom operator");
  OpData& data = Access::data(*this);
  data.custom_name = std::move(name);
  data.custom_options = std::move(options);
  graph_->note_op(id_);
}

void Op::set_version(int version) const {
  Access::data(*this).version = {version, false};
  ++graph_->model->revision;
}

std::string describe(Op op) {
  if (!op) return "no operator";
  const std::string kind = printable(op.kind());
  if (!op.output() || op.output().name().empty()) return fmt::format("{} (operator {})", kind, op.id());
  return kind + describe(op.output()).substr(std::string_view("tensor").size());
}

}  // namespace tflpipe
