#include <tflpipe/plugin.h>

using namespace tflpipe;

namespace {

// mul(x, x) -> square(x)
Outcome square_self_products(Op product, Rewriter& rewriter) {
  const Tensor x = product.input(0);
  if (product.input(1) != x) return no_match();
  if (x.dtype() != DType::Float32) return decline("SQUARE has only a float kernel");
  if (product.get(attr::activation) != Activation::None) return decline("SQUARE has no fused activation");

  return rewriter.replace(product, rewriter.op(OpCode::Square, {x}));
}

}  // namespace

TFLPIPE_PLUGIN(registry) {
  registry.add({
      .name = "@PASS@",
      .summary = "Turns x * x into SQUARE",
      .fidelity = Fidelity::Exact,
      .rewrites = {{"square-self-products", "mul(x, x) -> square(x)", {OpCode::Mul}, square_self_products}},
  });
}
