#include "ir/storage.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "tflpipe/error.h"

namespace tflpipe {
namespace detail {

void GraphData::note_tensor(int tensor) {
  ++model->revision;
  if (tensors[tensor].gives_effects()) any_tensor_gives_effects = true;
  if (journal != nullptr) journal->tensors.push_back(tensor);
}

void GraphData::note_op(int op) {
  note_layout_change();
  if (journal != nullptr) journal->ops.push_back(op);
}

void GraphData::note_layout_change() {
  ++model->revision;
  model->memory_plan.reset();
}

void Access::refuse(Tensor tensor) {
  // A null tensor nearly always comes from an operator that lacks an input, so the model is blamed.
  if (!tensor) throw ModelError("an operator lacks a required input or output (a null tensor was used)");
  throw Error(fmt::format("stale handle: the tensor '{}' was used after its removal",
                          printable(tensor.graph_->tensors[tensor.id_].name)));
}

void Access::refuse(Op op) {
  if (!op) throw Error("a null operator was used");
  throw Error(fmt::format("stale handle: a {} was used after its removal", to_string(op.graph_->ops[op.id_].code)));
}

void Access::refuse(Graph graph) {
  throw Error(graph ? "stale handle: a graph was used after its removal" : "a null graph was used");
}

int Access::id_in(const GraphData& graph, Tensor tensor) {
  data(tensor);
  if (tensor.graph_ != &graph) throw Error(describe(tensor) + " belongs to another graph");
  return tensor.id_;
}

std::vector<Tensor> Access::tensors(GraphData* graph, const std::vector<int>& ids) {
  std::vector<Tensor> handles;
  handles.reserve(ids.size());
  for (const int id : ids) handles.push_back(tensor(graph, id));
  return handles;
}

void reserve_name(ModelData& model, const std::string& name) {
  const std::size_t mark = name.rfind('#');
  if (mark == std::string::npos) return;
  std::uint32_t number = 0;
  std::from_chars(name.data() + mark + 1, name.data() + name.size(), number);
  model.next_name = std::max(model.next_name, std::uint64_t{number} + 1);
}

namespace {

struct SubgraphOption {
  std::string_view name;
  bool is_list = false;
};

std::vector<SubgraphOption> subgraph_options(OpCode code) {
  switch (code) {
    case OpCode::If: return {{attr::then_subgraph.name}, {attr::else_subgraph.name}};
    case OpCode::While:
    case OpCode::StablehloWhile: return {{attr::cond_subgraph.name}, {attr::body_subgraph.name}};
    case OpCode::CallOnce: return {{attr::init_subgraph.name}};
    case OpCode::Call: return {{"subgraph"}};
    case OpCode::StablehloComposite: return {{attr::decomposition_subgraph.name}};
    case OpCode::StablehloReduce:
    case OpCode::StablehloReduceWindow: return {{attr::body_subgraph.name}};
    case OpCode::StablehloSort: return {{"comparator_subgraph_index"}};
    case OpCode::StablehloScatter: return {{"update_computation_subgraph_index"}};
    case OpCode::StablehloCase: return {{"branch_subgraph_indices", true}};
    case OpCode::StablehloCustomCall: return {{"called_computations", true}};
    default: return {};
  }
}

}  // namespace

bool runs_subgraphs(OpCode code) { return !subgraph_options(code).empty(); }

std::vector<int> subgraph_ids(const OpData& op) {
  std::vector<int> ids;
  for (const SubgraphOption& option : subgraph_options(op.code)) {
    if (option.is_list)
      std::ranges::copy(op.attributes.get(Attr<std::vector<std::int64_t>>{option.name}), std::back_inserter(ids));
    else ids.push_back(op.attributes.get(Attr<int>{option.name}));
  }
  return ids;
}

Attributes with_subgraphs_renumbered(const OpData& op, const std::function<int(int)>& renumber) {
  Attributes result = op.attributes;
  for (const SubgraphOption& option : subgraph_options(op.code)) {
    if (!option.is_list) {
      result.set(option.name, renumber(result.get(Attr<int>{option.name})));
    } else if (auto ids = result.get(Attr<std::vector<std::int64_t>>{option.name}); !ids.empty()) {
      std::ranges::transform(ids, ids.begin(), renumber);
      result.set(option.name, ids);
    }
  }
  return result;
}

}  // namespace detail

Journal::Journal(Graph graph) : graph_(graph) {
  detail::GraphData& data = detail::Access::data(graph);
  if (data.journal != nullptr) throw Error("rewrites cannot be applied from inside a rewrite");
  data.journal = &edits_;
}

Journal::~Journal() { detail::Access::data(graph_).journal = nullptr; }

Journal::Edits Journal::take() { return std::exchange(edits_, {}); }

StoredVersion stored_version(Op op) { return detail::Access::data(op).version; }

}  // namespace tflpipe
