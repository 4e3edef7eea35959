#include "transform/transplant.h"

#include "ir/storage.h"

namespace tflpipe {

Tensor Transplant::copy(Tensor source) {
  if (!source) return {};
  Tensor& known = copies_[source];
  if (!known) known = target_.add_copy(source);
  return known;
}

std::vector<Tensor> Transplant::copy(std::vector<Tensor> sources) {
  for (Tensor& tensor : sources) tensor = copy(tensor);
  return sources;
}

void Transplant::copy(Op source) {
  const std::vector<Tensor> outputs = copy(source.outputs());
  const Op op = target_.add_copy(source, copy(source.inputs()), outputs, before_);
  const Model& origin = source.graph().model();
  if (&origin == &target_.model() || source.subgraphs().empty()) return;
  op.set_attributes(detail::with_subgraphs_renumbered(
      detail::Access::data(source), [&](int id) { return target_.model().add_copy(origin.graph(id)).id(); }));
}

std::vector<Tensor> Transplant::inline_call(Graph callee, const std::vector<Tensor>& arguments) {
  for (std::size_t index = 0; const Tensor input : callee.inputs()) substitute(input, arguments.at(index++));
  for (const Op op : callee.ops()) copy(op);
  return copy(callee.outputs());
}

}  // namespace tflpipe
