#include "transplant.h"

#include <fmt/core.h>

#include "tflpipe/error.h"
#include "tflpipe/kernel.h"

namespace tflpipe::edit {
namespace {

std::vector<Attr<int>> subgraph_options(Op op) {
  switch (op.code()) {
    case OpCode::CallOnce: return {attr::init_subgraph};
    case OpCode::If: return {attr::then_subgraph, attr::else_subgraph};
    case OpCode::While: return {attr::cond_subgraph, attr::body_subgraph};
    case OpCode::StablehloComposite: return {attr::decomposition_subgraph};
    default:
      if (!op.subgraphs().empty()) throw ModelError(fmt::format("{} cannot be copied to another model", describe(op)));
      return {};
  }
}

}  // namespace

Tensor Transplant::copy(Tensor source) {
  if (!source) return {};
  Tensor& known = copies_[source];
  if (!known) known = target_.add_copy(source);
  return known;
}

Tensors Transplant::copy(Tensors sources) {
  for (Tensor& tensor : sources) tensor = copy(tensor);
  return sources;
}

void Transplant::copy(Op source) {
  const Tensors inputs = copy(source.inputs());
  const Op op = target_.add_copy(source, inputs, copy(source.outputs()));
  for (const Attr<int> key : subgraph_options(source)) op.set(key, target_.model().add_copy(source.subgraph(key)).id());
}

void share_custom_operators(const Model& known, Model& model) {
  for (const Graph graph : model.graphs()) {
    for (const Op op : graph.ops()) {
      const CustomOperator* definition = op.is(OpCode::Custom) ? known.find_operator(op.custom_name()) : nullptr;
      if (definition != nullptr) model.define_operator(op.custom_name(), *definition);
    }
  }
}

}  // namespace tflpipe::edit
