#include "transform/exporting.h"

#include <fmt/format.h>

#include <algorithm>

#include "targets/problems.h"
#include "targets/source.h"
#include "tflpipe/error.h"
#include "tflpipe/eval.h"
#include "transform/legalize.h"

namespace tflpipe::targets {
namespace {

using lowering::refuse;

/// Far past any microcontroller's memory. Rewrites build constants as large as a result.
constexpr ByteSize largest_result{256 << 20};

/// A dynamic batch counts as its present size.
void require_fixed_sizes(Graph graph, std::string_view runtime) {
  for (const Tensor input : graph.inputs()) {
    const Shape& shape = input.shape();
    if (shape.has_rank() && (shape.rank() == 0 || shape.without(0).is_static())) continue;
    throw ModelError(fmt::format("{} needs fixed shapes, but input {} is {}; give its size with --set shapes=...",
                                 runtime, describe(input), to_string(shape)));
  }
  for (const Op op : graph.ops()) {
    if (!op.output() || op.output().type().byte_size() <= largest_result.bytes) continue;
    refuse(runtime, op, fmt::format("its result takes more than {}", to_string(largest_result)));
  }
}

/// A file holds each layer's weights as that layer reads them, so nothing is gained by storing them small.
void unpack_weights(Graph graph) {
  bool any = false;
  for (const Op op : graph.ops()) {
    if (!lowering::constant_behind(op.output()) || !op.input(0).is_constant()) continue;
    op.output().replace_reads_with(
        graph.add_constant(evaluate(op).at(0), op.output().quantization(), op.input(0).name()));
    any = true;
  }
  if (any) graph.remove_dead_code();
}

/// These passes have always had their own name for one lowering.
std::string_view listed_name(std::string_view name) {
  return name == "dense-as-convolution" ? "dense-to-convolution" : name;
}

}  // namespace

Pass lowering_pass(std::string name, std::string_view runtime,
                   const std::function<std::string(const PassContext&)>& profile) {
  return {.name = std::move(name),
          .summary = fmt::format("Rewrites operators into those that {} computes correctly, as legalize does", runtime),
          .fidelity = Fidelity::Close,
          .rewrites = listed_lowerings(listed_name),
          .run = [=](PassContext& context) {
            require_fixed_sizes(context.model().main(), runtime);
            unpack_weights(context.model().main());
            run_legalize(context, load_target(profile(context)), listed_name);
          }};
}

void require_accepted(Op op, const Target& target, std::string_view runtime) {
  std::vector<std::string> reasons;
  for (const Problem& problem : find_problems(op, target)) reasons.push_back(problem.reason);
  if (!reasons.empty()) refuse(runtime, op, fmt::to_string(fmt::join(reasons, ", and ")));
}

std::vector<Op> operators_to_print(Graph graph, const Target& target, std::string_view runtime) {
  require_fixed_sizes(graph, runtime);
  unpack_weights(graph);
  const std::vector<Lowering> of_weights = weight_lowerings();
  legalize(graph.model(), target, [&](std::string_view name) {
    return name == settle_shapes_name || std::ranges::count(of_weights, name, &Lowering::name) > 0;
  });
  const std::vector<InferredTensor> inferred = infer_shapes(graph);

  std::vector<bool> needed(graph.tensor_id_limit());
  const auto is_needed = [&](Tensor tensor) { return needed[tensor.id()] && !lowering::constant_behind(tensor); };
  for (const Tensor output : graph.outputs()) needed[output.id()] = true;

  std::vector<Op> ops = graph.ops();
  std::vector<Op> kept;
  std::ranges::reverse(ops);
  for (const Op op : ops) {
    if (op.has_effects()) refuse(runtime, op, "it has no operators with state, subgraphs or custom code");
    if (std::ranges::none_of(op.outputs(), is_needed)) continue;
    for (const Tensor result : op.outputs()) {
      const auto& shape = inferred[result.id()].shape;
      if (!shape) refuse(runtime, op, "its result's shape is only known at run time");
      if (shape->fixed() != result.shape().fixed()) {
        refuse(runtime, op,
               fmt::format("its result is stored as {} but works out as {}; fix the inputs with --set shapes=...",
                           to_string(result.shape()), to_string(*shape)));
      }
    }
    for (const int index : data_inputs(op)) needed[op.input(index).id()] = true;
    kept.push_back(op);
  }
  std::ranges::reverse(kept);
  for (const Op op : kept) require_accepted(op, target, runtime);
  return kept;
}

}  // namespace tflpipe::targets
