#include "ops/network/families.h"

#include <algorithm>

#include "ops/network/operands.h"

namespace tflpipe {
namespace {

OpDefinition guarded(OpDefinition definition) {
  definition.shapes = [rule = std::move(definition.shapes)](const ShapeQuery& query) -> network::Shapes {
    if (!std::ranges::all_of(query.shapes, &Shape::has_rank)) return std::nullopt;
    return rule(query);
  };
  definition.prepare = [prepare = std::move(definition.prepare)](Op op) -> Kernel {
    return [kernel = prepare(op)](network::Inputs inputs, network::Outputs outputs) {
      if (outputs[0].size() > 0) kernel(inputs, outputs);
    };
  };
  return definition;
}

}  // namespace

void define_network_ops(const DefineOp& define) {
  using namespace network;
  for (const auto family :
       {define_convolutions, define_depthwise_convolution, define_transposed_convolutions, define_dense_layers,
        define_pools, define_resizing, define_softmax, define_normalizations, define_rnns, define_svdf, define_lstms}) {
    family([&](OpCode code, OpDefinition definition) { define(code, guarded(std::move(definition))); });
  }
}

}  // namespace tflpipe
