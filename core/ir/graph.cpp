// Adding and removing a graph's tensors and operators.

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "ir/storage.h"
#include "tflpipe/error.h"

namespace tflpipe {

using detail::Access;
using detail::GraphData;
using detail::none;
using detail::OpData;
using detail::TensorData;

namespace {

std::string fresh_name(detail::ModelData& model, std::string_view stem) {
  std::string name(stem);
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  return fmt::format("{}#{}", name, model.next_name++);
}

void link_before(GraphData& graph, int id, int before) {
  OpData& op = graph.ops[id];
  op.next = before;
  op.previous = before == none ? graph.last_op : graph.ops[before].previous;
  (op.previous == none ? graph.first_op : graph.ops[op.previous].next) = id;
  (op.next == none ? graph.last_op : graph.ops[op.next].previous) = id;
}

void unlink(GraphData& graph, int id) {
  const OpData& op = graph.ops[id];
  (op.previous == none ? graph.first_op : graph.ops[op.previous].next) = op.next;
  (op.next == none ? graph.last_op : graph.ops[op.next].previous) = op.previous;
}

bool is_unused(Tensor tensor) { return tensor.use_count() == 0; }

}  // namespace

int Graph::id() const { return Access::data(*this).id; }

Model& Graph::model() const { return *Access::data(*this).model->owner; }

const std::string& Graph::name() const { return Access::data(*this).name; }

void Graph::set_name(std::string name) const {
  Access::data(*this).name = std::move(name);
  ++data_->model->revision;
}

std::vector<Tensor> Graph::tensors() const {
  std::vector<Tensor> result;
  for (int id = 0; const TensorData& tensor : Access::data(*this).tensors) {
    if (tensor.alive) result.push_back(Access::tensor(data_, id));
    ++id;
  }
  return result;
}

int Graph::op_count() const { return Access::data(*this).op_count; }

Tensor Graph::tensor(int id) const {
  return id >= 0 && id < tensor_id_limit() && data_->tensors[id].alive ? Access::tensor(data_, id) : Tensor{};
}

Op Graph::op(int id) const {
  return id >= 0 && id < op_id_limit() && data_->ops[id].alive ? Access::op(data_, id) : Op{};
}

int Graph::tensor_id_limit() const { return static_cast<int>(Access::data(*this).tensors.size()); }

int Graph::op_id_limit() const { return static_cast<int>(Access::data(*this).ops.size()); }

Tensor Graph::add_tensor(TensorType type, std::string name) const {
  const int id = tensor_id_limit();
  TensorData& tensor = data_->tensors.emplace_back();
  tensor.type = std::move(type);
  tensor.provisional_name = name.empty();
  detail::reserve_name(*data_->model, name);
  tensor.name = name.empty() ? fresh_name(*data_->model, "t") : std::move(name);
  data_->note_tensor(id);
  return Access::tensor(data_, id);
}

Tensor Graph::add_constant(const Array& value, Quantization quantization, std::string name) const {
  if (!value) throw Error("a constant needs a value");
  if (name.empty()) name = fresh_name(*Access::data(*this).model, "const");
  const Tensor tensor = add_tensor({value.dtype(), value.shape(), std::move(quantization)}, std::move(name));
  TensorData& data = Access::data(tensor);
  data.constant = true;
  data.data = value.bytes();
  return tensor;
}

Tensor Graph::add_variable(TensorType type, std::string name) const {
  const Tensor tensor = add_tensor(std::move(type), std::move(name));
  Access::data(tensor).variable = true;
  return tensor;
}

Tensor Graph::add_copy(Tensor source) const {
  TensorData copy = Access::data(source);
  copy.constant = source.is_constant();
  copy.reads.clear();
  copy.blocks.reset();
  copy.producer = copy.arena_offset = none;
  copy.as_input = copy.as_output = copy.pins = 0;
  copy.provisional_name = false;
  const Tensor tensor = add_tensor({}, copy.name);
  Access::data(tensor) = std::move(copy);
  if (auto blocks = source.block_quantization()) {
    blocks->scales = add_copy(blocks->scales);
    if (blocks->zero_points) blocks->zero_points = add_copy(blocks->zero_points);
    tensor.set_block_quantization(blocks);
  }
  return tensor;
}

Op Graph::add_op(OpCode code, std::span<const Tensor> inputs, std::span<const Tensor> outputs, Attributes attributes,
                 Op before) const {
  GraphData& graph = Access::data(*this);
  if (before && (!before.exists() || before.graph() != *this))
    throw Error("an operator is to go before one that is not in its graph");
  for (const Tensor input : inputs) {
    if (input) Access::id_in(graph, input);
  }
  const int id = op_id_limit();
  OpData& data = graph.ops.emplace_back();
  data.code = code;
  data.attributes = std::move(attributes);
  link_before(graph, id, before.id());
  ++graph.op_count;

  const Op op = Access::op(data_, id);
  data.inputs.reserve(inputs.size());
  for (const Tensor input : inputs) op.append_input(input);
  for (const Tensor output : outputs) {
    TensorData& tensor = graph.tensors[Access::id_in(graph, output)];
    if (tensor.producer != none) throw Error(describe(output) + " is written by two operators");
    tensor.producer = id;
    if (tensor.provisional_name) output.set_name(fresh_name(*graph.model, to_string(code)));
    data.outputs.push_back(output.id());
    graph.note_tensor(output.id());
  }
  graph.note_op(id);
  return op;
}

Op Graph::add_copy(Op source, std::span<const Tensor> inputs, std::span<const Tensor> outputs, Op before) const {
  const OpData& original = Access::data(source);
  const Op op = add_op(original.code, inputs, outputs, original.attributes, before);
  OpData& copy = Access::data(op);
  copy.custom_name = original.custom_name;
  copy.custom_options = original.custom_options;
  copy.options_tag = original.options_tag;
  if (inputs.size() == original.mutating_inputs.size()) copy.mutating_inputs = original.mutating_inputs;
  const auto same_type = [](Tensor a, Tensor b) {
    return a && b ? a.type() == b.type() && a.is_constant() == b.is_constant() : !a && !b;
  };
  const bool alike = std::ranges::equal(inputs, source.inputs(), same_type) &&
                     std::ranges::equal(outputs, source.outputs(), same_type);
  copy.version = {original.version.version, original.version.outdated || !alike};
  std::vector<Tensor> intermediates;
  for (const Tensor intermediate : source.intermediates()) intermediates.push_back(add_copy(intermediate));
  op.set_intermediates(intermediates);
  return op;
}

void Graph::remove(Op op) const {
  OpData& data = Access::data(op);
  if (op.graph() != *this) throw Error(describe(op) + " belongs to another graph");
  for (int index = 0; index < op.input_count(); ++index) op.set_input(index, {});
  op.set_intermediates({});
  for (const int output : data.outputs) {
    data_->tensors[output].producer = none;
    data_->note_tensor(output);
  }
  unlink(*data_, op.id());
  --data_->op_count;
  const OpCode code = data.code;
  data = {};
  data.code = code;
  data.alive = false;
  data_->note_layout_change();
}

void Graph::remove(Tensor tensor) const {
  TensorData& data = data_->tensors[Access::id_in(Access::data(*this), tensor)];
  if (!is_unused(tensor) || tensor.producer() || tensor.is_graph_input()) {
    throw Error(describe(tensor) + " cannot be removed while it is in use");
  }
  tensor.set_block_quantization(std::nullopt);
  data.type = {};
  data.data = {};
  data.extras.reset();
  data.alive = false;
  ++data_->model->revision;
}

int Graph::remove_dead_code() const {
  int removed = 0;
  std::vector<Op> order = ops();
  std::ranges::reverse(order);
  for (const Op op : order) {
    if (!std::ranges::all_of(op.outputs(), is_unused) || op.has_effects()) continue;
    remove(op);
    ++removed;
  }
  // Twice, since removing weights frees their block scales.
  for (int round = 0; round < 2; ++round) {
    for (const Tensor tensor : tensors()) {
      if (!is_unused(tensor) || tensor.producer() || tensor.is_graph_input()) continue;
      remove(tensor);
      ++removed;
    }
  }
  return removed;
}

void Graph::set_order(std::span<const Op> order) const {
  const std::vector<Op> old_order = ops();
  if (std::ranges::equal(order, old_order)) return;
  std::vector<bool> seen(op_id_limit());
  for (const Op op : order) {
    if (op.exists() && op.graph() == *this) seen[op.id()] = true;
  }
  if (std::ssize(order) != op_count() || std::ranges::count(seen, true) != op_count()) {
    throw Error("an order must hold each of the graph's operators once");
  }
  const auto effects_of = [](std::span<const Op> all) {
    std::vector<Op> effects;
    std::ranges::copy_if(all, std::back_inserter(effects), &Op::has_effects);
    return effects;
  };
  if (effects_of(order) != effects_of(old_order)) throw Error("the new order swaps operators that have effects");
  for (const Op op : order) {
    unlink(*data_, op.id());
    link_before(*data_, op.id(), none);
  }
  data_->note_layout_change();
}

}  // namespace tflpipe
