#include "transform/rewrite/firings.h"

#include "tflpipe/model.h"

namespace tflpipe {

int Firings::origin_of(Op op) const {
  if (found_.counterpart(op)) return op.id();
  if (const auto made = origins_.find({op.graph().id(), op.id()}); made != origins_.end()) return made->second;
  const Op earlier_writer = found_.counterpart(op.output()).producer();
  return earlier_writer ? earlier_writer.id() : -1;
}

void Firings::add(Firing firing) {
  const Graph found = found_.graph(firing.site.graph);
  for (const int id : firing.edited) {
    if (!found || !found.op(id)) origins_.try_emplace({firing.site.graph, id}, firing.site.origin);
  }
  all_.push_back(std::move(firing));
}

}  // namespace tflpipe
