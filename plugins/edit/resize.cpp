#include "resize.h"

#include <fmt/core.h>

#include <unordered_map>
#include <unordered_set>

#include "targets/source.h"
#include "tflpipe/error.h"
#include "tflpipe/eval.h"
#include "tflpipe/facts.h"

namespace tflpipe::edit {
namespace {

bool is_small_integers(Tensor tensor) {
  constexpr std::int64_t most = 64;
  return (tensor.dtype() == DType::Int32 || tensor.dtype() == DType::Int64) && tensor.shape().is_static() &&
         tensor.shape().element_count() <= most;
}

/// Follows new input shapes through a graph in its order. It works on a copy of the model, in which arithmetic on
/// shapes is folded as soon as it is known, so that each operator's own rule can give its results.
class Walk {
 public:
  /// With no `context`, nothing is mended.
  Walk(Model& model, PassContext* context, const Resizing& resizing)
      : model_(model), old_(model), trial_(model), context_(context), resizing_(resizing) {}

  void through(int graph_id, const std::vector<Shape>& input_shapes) {
    const Graph graph = trial_.graph(graph_id);
    const Tensors inputs = graph.inputs();
    if (inputs.size() != input_shapes.size()) throw ModelError("its subgraph has another number of inputs");
    std::unordered_set<Tensor> changed;
    for (std::size_t i = 0; i < inputs.size(); ++i) set_shape(inputs[i], input_shapes[i], changed);
    for (const Op op : graph.ops()) {
      try {
        visit(op, changed);
      } catch (const ModelError& error) {
        throw ModelError(fmt::format("{} blocks the new shape: {}", describe(op), error.what()));
      }
    }
  }

  void store_shapes() const {
    for (const Graph graph : old_.graphs()) {
      for (const Tensor tensor : graph.tensors()) {
        const Shape& shape = trial_.counterpart(tensor).shape();
        if (shape != tensor.shape()) model_.counterpart(tensor).set_shape(shape);
      }
    }
  }

 private:
  static void set_shape(Tensor tensor, const Shape& shape, std::unordered_set<Tensor>& changed) {
    if (tensor.shape() == shape) return;
    tensor.set_shape(shape);
    changed.insert(tensor);
  }

  void visit(Op op, std::unordered_set<Tensor>& changed) {
    const Op old = old_.counterpart(op);
    bool is_affected = std::ranges::any_of(op.inputs(), [&](Tensor input) { return changed.contains(input); });
    if (context_ != nullptr) {
      const Mend mend = mend_for(old, op, resizing_);
      if (!mend.warning.empty()) context_->warn(fmt::format("{}: {}", describe(op), mend.warning));
      if (mend.apply) {
        mend.apply(op);
        mend.apply(model_.counterpart(op));
        is_affected = true;
      }
    }
    if (is_affected) {
      resize_state(op, old);
      resize_subgraphs(op);
      const std::vector<Shape> shapes = result_shapes(op);
      for (int index = 0; index < op.output_count(); ++index) {
        if (shapes[index].element_count() == 0 && old.output(index).shape().element_count() > 0 &&
            shapes[index].is_static()) {
          throw ModelError(fmt::format("its input is too small, and leaves a result of {}", to_string(shapes[index])));
        }
        set_shape(op.output(index), shapes[index], changed);
      }
    }
    fold(op, is_affected, changed);
  }

  std::vector<Shape> result_shapes(Op op) const {
    std::optional<std::vector<Shape>> shapes = output_shapes(op);
    if (!shapes && context_ != nullptr && op.is(OpCode::Custom) &&
        op.graph().model().find_operator(op.custom_name()) == nullptr) {
      throw ModelError("no plugin says what shapes this custom operator gives");
    }
    if (!shapes) shapes.emplace(op.output_count(), Shape::unranked());
    for (int index = 0; index < op.output_count(); ++index) {
      if (!(*shapes)[index].has_rank()) (*shapes)[index] = lowering::all_dynamic(op.output(index).shape());
    }
    return *shapes;
  }

  /// A recurrent layer keeps a row of state for each sample.
  void resize_state(Op op, Op old) const {
    for (const Tensor state : op.inputs()) {
      if (!state || !state.is_variable() || state.shape().rank() != 2 || !resizing_.batch) continue;
      if (resizing_.is_open) throw ModelError("its state has a fixed size, which cannot follow a dynamic dimension");
      const int axis = op.get(attr::time_major) ? 1 : 0;
      if (old_.counterpart(state).shape()[0] == old.input(0).shape()[axis])
        state.set_shape(state.shape().with(0, op.input(0).shape()[axis]));
    }
  }

  void resize_subgraphs(Op op) {
    std::vector<Shape> arguments;
    for (const Tensor input : op.inputs()) arguments.push_back(input ? input.shape() : Shape{});
    if (op.is(OpCode::If)) arguments.erase(arguments.begin());
    for (const Graph callee : op.subgraphs()) {
      const auto [entry, is_first] = resized_.emplace(callee.id(), arguments);
      if (is_first) through(callee.id(), arguments);
      else if (entry->second != arguments) throw ModelError("its subgraph is also called with other shapes");
    }
  }

  static void fold(Op op, bool is_affected, std::unordered_set<Tensor>& changed) {
    if (op.has_effects() || op.output_count() == 0 || !std::ranges::all_of(op.outputs(), is_small_integers)) return;
    std::vector<Array> values;
    if (op.is(OpCode::Shape) && op.input(0).shape().is_static()) {
      values = {Array::from_ints(op.output().dtype(), op.output().shape(), op.input(0).shape().sizes())};
    } else if (std::ranges::all_of(op.inputs(), [](Tensor input) { return !input || input.is_constant(); })) {
      try {
        values = evaluate(op);
      } catch (const NoKernelError&) {
        values.clear();
      }
    }
    for (int index = 0; index < op.output_count(); ++index) {
      const Tensor result = op.output(index);
      const Tensor value = values.empty() ? result : op.graph().add_constant(values[index]);
      if (value != result) result.replace_reads_with(value);
      if (is_affected) changed.insert(value);
    }
  }

  Model& model_;
  const Model old_;
  Model trial_;
  PassContext* context_;
  Resizing resizing_;
  /// The arguments of each subgraph that has been walked, by its id.
  std::unordered_map<int, std::vector<Shape>> resized_;
};

}  // namespace

void resize(PassContext& context, Graph graph, const std::vector<Shape>& inputs, const Resizing& resizing) {
  if (std::ranges::equal(graph.inputs(), inputs, {}, &Tensor::shape)) return;
  Walk walk(graph.model(), &context, resizing);
  walk.through(graph.id(), inputs);
  if (!resizing.is_open) walk.store_shapes();
}

void set_shapes(Graph graph, const std::vector<Shape>& inputs) {
  Walk walk(graph.model(), nullptr, {});
  walk.through(graph.id(), inputs);
  walk.store_shapes();
  // The walk gives up on a shape that is computed from a dynamic one; inference can tell which of its sizes vary.
  const std::vector<InferredTensor> inferred = infer_shapes(graph);
  for (const Tensor tensor : graph.tensors()) {
    const std::optional<Shape>& shape = inferred[tensor.id()].shape;
    if (shape && *shape != tensor.shape()) tensor.set_shape(*shape);
  }
}

}  // namespace tflpipe::edit
