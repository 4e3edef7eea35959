#include "check.h"

#include <algorithm>
#include <optional>

#include "leeway.h"
#include "reader/session.h"
#include "tflpipe/product_check.h"

namespace tflpipe::onnx {
namespace {

/// A value of the wrong rank stays as it is, for the comparison to find.
Array reordered(const Array& value, const Permutation& order) {
  return order.rank() == value.shape().rank() ? value.transposed(order) : value;
}

}  // namespace

void check_onnx(PassContext& context, const OnnxFile& file, const MainGraph& main, const ConversionOptions& options) {
  const auto layout_of = [&](const Port& port) { return options.channels_first ? port.layout : Layout(); };
  const std::size_t output_count = main.body.outputs.size() - main.state.size();
  std::vector<Layout> layouts(output_count);
  std::ranges::transform(std::span(main.body.outputs).first(output_count), layouts.begin(), layout_of);
  std::vector<Tensor> inner;
  std::vector<std::string> names;
  for (const auto& [result, held] : main.results) {
    const Tensor own = context.model().counterpart(result);
    // The handle of a variable has another type in the file, and no meaning.
    if (!own || own.dtype() != result.dtype() || own.is_graph_output() || file.names[held.stored.id].empty()) continue;
    inner.push_back(own);
    names.push_back(file.names[held.stored.id]);
    layouts.push_back(held.layout);
  }

  std::optional<reader::Session> session;
  const auto run = [&](Calls calls) {
    if (!session) session.emplace(file.bytes);
    std::vector<Array> state;
    std::ranges::transform(main.state, std::back_inserter(state), &StatePair::initial);
    for (std::vector<Array>& values : calls) {
      for (std::size_t index = 0; index < values.size(); ++index)
        values[index] = reordered(values[index], layout_of(main.body.inputs[index]));
      values.insert(values.end(), state.begin(), state.end());
      values = session->run(values, names);
      reader::require(values.size() == layouts.size() + state.size(), "it has other outputs than the model");
      const auto next_state = values.begin() + static_cast<std::ptrdiff_t>(output_count);
      std::copy_n(next_state, state.size(), state.begin());
      values.erase(next_state, next_state + std::ssize(state));
      for (std::size_t index = 0; index < values.size(); ++index)
        values[index] = reordered(values[index], layouts[index].inverse());
    }
    return calls;
  };
  context.check_product({.product = ".onnx",
                         .method = "read back and run by ONNX's specification",
                         .run = run,
                         .inner = inner,
                         .leeway = [&](Tensor tensor) { return leeway_of(tensor, options.round_hybrid_inputs); },
                         .takes_any_size = true});
}

}  // namespace tflpipe::onnx
