#include "tflpipe/model.h"

#include <algorithm>
#include <unordered_map>

#include "ir/storage.h"
#include "tflpipe/error.h"

namespace tflpipe {

using detail::Access;
using detail::GraphData;
using detail::ModelData;
using detail::none;

namespace {

Graph copy_graph(Model& model, Graph source, std::unordered_map<int, int>& copied_ids) {
  const Graph graph = model.add_graph(source.name());
  copied_ids[source.id()] = graph.id();
  std::vector<Tensor> copies(source.tensor_id_limit());
  const auto copies_of = [&](std::vector<Tensor> tensors) {
    for (Tensor& tensor : tensors) {
      if (!tensor) continue;
      if (!copies[tensor.id()]) copies[tensor.id()] = graph.add_copy(tensor);
      tensor = copies[tensor.id()];
    }
    return tensors;
  };
  graph.set_inputs(copies_of(source.inputs()));
  for (const Op op : source.ops()) {
    const std::vector<Tensor> inputs = copies_of(op.inputs());
    detail::OpData& copy = Access::data(graph.add_copy(op, inputs, copies_of(op.outputs())));
    copy.attributes = detail::with_subgraphs_renumbered(copy, [&](int id) {
      return copied_ids.contains(id) ? copied_ids[id] : copy_graph(model, source.model().graph(id), copied_ids).id();
    });
  }
  graph.set_outputs(copies_of(source.outputs()));
  return graph;
}

}  // namespace

Model::Model() : data_(std::make_unique<ModelData>()) {
  data_->owner = this;
  add_graph("main");
}

Model::Model(const Model& other) : data_(std::make_unique<ModelData>()) {
  static_cast<detail::ModelFields&>(*data_) = *other.data_;
  data_->owner = this;
  for (const auto& graph : other.data_->graphs) {
    GraphData& copy = *data_->graphs.emplace_back(std::make_unique<GraphData>(*graph));
    copy.model = data_.get();
    copy.journal = nullptr;
  }
}

Model::Model(Model&& other) noexcept { *this = std::move(other); }

Model& Model::operator=(const Model& other) { return *this = Model(other); }

Model& Model::operator=(Model&& other) noexcept {
  data_ = std::move(other.data_);
  if (data_) data_->owner = this;
  return *this;
}

Model::~Model() = default;

Graph Model::main() const { return graph(data_->graph_order.front()); }

std::vector<Graph> Model::graphs() const {
  std::vector<Graph> result;
  for (const int id : data_->graph_order) result.push_back(graph(id));
  return result;
}

Graph Model::graph(int id) const {
  const bool exists = id >= 0 && id < std::ssize(data_->graphs) && data_->graphs[id]->alive;
  return exists ? Access::graph(data_->graphs[id].get()) : Graph{};
}

Tensor Model::counterpart(Tensor tensor) const {
  const Graph own = tensor ? graph(tensor.graph().id()) : Graph{};
  return own ? own.tensor(tensor.id()) : Tensor{};
}

Op Model::counterpart(Op op) const {
  const Graph own = op ? graph(op.graph().id()) : Graph{};
  return own ? own.op(op.id()) : Op{};
}

Graph Model::add_graph(std::string name) {
  const int id = static_cast<int>(data_->graphs.size());
  GraphData& graph = *data_->graphs.emplace_back(std::make_unique<GraphData>());
  graph.model = data_.get();
  graph.id = id;
  graph.name = std::move(name);
  data_->graph_order.push_back(id);
  graph.note_layout_change();
  return Access::graph(&graph);
}

Graph Model::add_copy(Graph source) {
  std::unordered_map<int, int> copied_ids;
  return copy_graph(*this, source, copied_ids);
}

int Model::remove_unused_graphs() {
  std::vector<bool> used(data_->graphs.size());
  std::vector<int> pending{data_->graph_order.front()};
  for (const auto& signature : data_->signatures) pending.push_back(signature.graph);
  while (!pending.empty()) {
    const int id = pending.back();
    pending.pop_back();
    if (!graph(id) || used[id]) continue;
    used[id] = true;
    for (const detail::OpData& op : data_->graphs[id]->ops) {
      if (!op.alive) continue;
      if (op.code == OpCode::Custom && find_operator(op.custom_name) == nullptr) return 0;
      std::ranges::copy(detail::subgraph_ids(op), std::back_inserter(pending));
    }
  }
  return static_cast<int>(std::erase_if(data_->graph_order, [&](int id) {
    if (used[id]) return false;
    data_->graphs[id]->alive = false;
    data_->graphs[id]->note_layout_change();
    return true;
  }));
}

void Model::set_main(Graph graph) {
  if (&graph.model() != this) throw Error("the new main graph belongs to another model");
  if (graph == main()) return;
  auto& order = data_->graph_order;
  const auto place = std::ranges::find(order, graph.id());
  std::rotate(order.begin(), place, place + 1);
  Access::data(graph).note_layout_change();
}

const std::vector<Metadata>& Model::metadata() const { return data_->metadata; }

void Model::set_metadata(std::vector<Metadata> metadata) {
  // The old list of metadata buffers must not bring back what an entry's removal dropped.
  if (data_->legacy_metadata) {
    std::erase_if(*data_->legacy_metadata, [&](const Bytes& listed) {
      return std::ranges::count(data_->metadata, listed, &Metadata::data) >
             std::ranges::count(metadata, listed, &Metadata::data);
    });
  }
  data_->metadata = std::move(metadata);
  ++data_->revision;
}

const std::string& Model::description() const { return data_->description; }

void Model::set_description(std::string description) {
  data_->description = std::move(description);
  ++data_->revision;
}

const Bytes& Model::appended_zip() const { return data_->appended_zip; }

void Model::set_appended_zip(Bytes zip) {
  data_->appended_zip = std::move(zip);
  ++data_->revision;
}

void Model::clear_debug_data() {
  for (const auto& graph : data_->graphs) {
    graph->debug_metadata = none;
    for (detail::OpData& op : graph->ops) op.debug_metadata = none;
    for (detail::TensorData& tensor : graph->tensors) {
      tensor.stores_quantization = false;
      if (!tensor.extras) continue;
      auto extras = std::make_shared<detail::TensorExtras>(*tensor.extras);
      extras->recorded_min.clear();
      extras->recorded_max.clear();
      tensor.extras = std::move(extras);
    }
  }
  ++data_->revision;
}

std::vector<ArenaOffset> Model::memory_plan() const {
  std::vector<ArenaOffset> plan;
  if (!data_->memory_plan) return plan;
  for (const Graph graph : graphs()) {
    for (const Tensor tensor : graph.tensors()) {
      const std::int32_t offset = Access::data(tensor).arena_offset;
      if (offset != none) plan.push_back({tensor, offset});
    }
  }
  return plan;
}

void Model::set_memory_plan(const std::vector<ArenaOffset>& plan) {
  for (const auto& graph : data_->graphs) {
    for (detail::TensorData& tensor : graph->tensors) tensor.arena_offset = none;
  }
  for (const auto& [tensor, offset] : plan) {
    if (&tensor.graph().model() != this) throw Error("a memory plan names a tensor of another model");
    Access::data(tensor).arena_offset = offset;
  }
  data_->memory_plan.reset();
  if (!plan.empty()) data_->memory_plan = {.position = data_->metadata.size()};
  ++data_->revision;
}

void Model::define_operator(std::string name, CustomOperator definition) {
  data_->custom_operators[std::move(name)] = std::make_shared<CustomOperator>(std::move(definition));
  // Whether the operator has effects bears on the order.
  for (const auto& graph : data_->graphs) graph->order.revision.reset();
}

const CustomOperator* Model::find_operator(std::string_view name) const {
  const auto found = data_->custom_operators.find(name);
  return found == data_->custom_operators.end() ? nullptr : found->second.get();
}

std::uint64_t Model::revision() const { return data_->revision; }

}  // namespace tflpipe
