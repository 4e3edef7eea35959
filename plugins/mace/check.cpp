#include "check.h"

#include "engine.h"
#include "targets/operands.h"
#include "tflpipe/facts.h"
#include "tflpipe/product_check.h"

namespace tflpipe::mace {
namespace {

/// The runtime has no scalars. A value of another size stays as it is, for the comparison to find.
Array shaped_like(const Array& value, Tensor tensor) {
  return value.size() == 1 && tensor.shape().rank() == 0 ? value.reshaped({}) : value;
}

// LiteRT rounds the data of a layer with int8 weights to 8 bits, and the file does not. A sum over several axes is
// taken in another order.
Leeway leeway_of(Tensor result) {
  const Op op = result.producer();
  return {.relative = op && targets::is_hybrid(op) ? 0.25 : has_trait(op, Trait::Reduces) ? 1e-2 : 0};
}

}  // namespace

void check_mace(PassContext& context, const std::string& file, const Net& net) {
  const Graph graph = context.model().main();
  const std::vector<Tensor> outputs = graph.outputs();
  std::vector<Tensor> inner;
  std::vector<int> positions;
  for (const auto& [result, position] : net.results) {
    if (!graph.tensor(result.id())) continue;
    inner.push_back(graph.tensor(result.id()));
    positions.push_back(position);
  }
  const auto run = [&](Calls calls) {
    const Bytes bytes = Bytes::copy_of(file);
    for (std::vector<Array>& values : calls) {
      const EngineRun ran = run_engine(bytes, values);
      values = ran.outputs;
      for (std::size_t index = 0; index < std::min(values.size(), outputs.size()); ++index)
        values[index] = shaped_like(values[index], outputs[index]);
      for (std::size_t index = 0; index < inner.size(); ++index)
        values.push_back(shaped_like(ran.results.at(positions[index]), inner[index]));
    }
    return calls;
  };
  context.check_product({".mace", "read back and run as MACE Micro would", run, inner, leeway_of});
}

}  // namespace tflpipe::mace
