// A fusion into a custom operator. The plugin also says what that operator computes, so the fusion is verified.

#include <tflpipe/plugin.h>

#include <algorithm>
#include <cmath>

using namespace tflpipe;

namespace {

// x * logistic(x) -> Swish(x)
Outcome fuse_swish(Op product, Rewriter& rewriter) {
  const int gate_side = product.input(1).producer().is(OpCode::Logistic) ? 1 : 0;
  const Op gate = product.input(gate_side).producer();
  const Tensor x = product.input(1 - gate_side);
  if (!gate.is(OpCode::Logistic) || gate.input(0) != x) return no_match();
  if (x.dtype() != DType::Float32) return decline("Swish has only a float kernel");
  if (product.get(attr::activation) != Activation::None) return decline("the product has a fused activation");

  return rewriter.replace(product, rewriter.custom("Swish", {x}, x.type()));
}

std::optional<std::vector<Shape>> same_shape(const ShapeQuery& query) {
  if (query.shapes.size() != 1 || query.op.output_count() != 1)
    throw ModelError("Swish takes one input and gives one output");
  return std::vector{query.shapes[0]};
}

void swish(std::span<const Array> inputs, std::span<Array> outputs) {
  std::ranges::transform(inputs[0].view<float>(), outputs[0].mutable_view<float>().begin(),
                         [](float x) { return x / (1 + std::exp(-x)); });
}

}  // namespace

TFLPIPE_PLUGIN(registry) {
  registry.add_operator("Swish", {.shapes = same_shape, .prepare = [](Op) { return swish; }});
  registry.add({
      .name = "fuse-swish",
      .summary = "Fuses x * logistic(x) into the custom operator Swish",
      .fidelity = Fidelity::Close,
      .rewrites = {{"fuse-swish", "x * logistic(x) -> Swish(x)", {OpCode::Mul}, fuse_swish}},
  });
}
