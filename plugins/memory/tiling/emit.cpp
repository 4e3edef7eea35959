#include "tiling/emit.h"

#include <map>

namespace tflpipe::memory {
namespace {

using Step = TileProgram::Step;
using Ints = std::vector<std::int64_t>;

class Emitter {
 public:
  Emitter(Model& model, const Network& network) : model_(model), graph_(model.main()), network_(network) {}

  void tile(const Stage& stage) {
    program_ = *write_program(network_, stage);
    pieces_.clear();
    before_ = first_op(stage.first);
    const std::span<const Step> steps = program_.steps;
    for (const Step& step : steps.first(steps.size() - program_.output_count)) pieces_.push_back(emit(step));

    remove_layers(stage);
    before_ = first_op(stage.last + 1);
    for (const Step& step : steps.last(program_.output_count)) join(step, tensor_of(step.image));
  }

  /// The tensors between the old layers, and the amounts of their PADs. Each would still take room in the tail.
  void remove_leftovers() {
    for (const Tensor tensor : leftovers_) {
      if (tensor.exists() && tensor.use_count() == 0 && !tensor.producer() && !tensor.is_graph_input()) {
        graph_.remove(tensor);
      }
    }
  }

 private:
  Tensor tensor_of(int image) const { return model_.counterpart(network_.images[image].tensor); }

  Op first_op(int index) const {
    if (index == std::ssize(network_.layers)) return {};
    const ImageOp& layer = network_.layers[index];
    return model_.counterpart(layer.pad ? layer.pad : layer.op);
  }

  void remove_layers(const Stage& stage) {
    for (int index = stage.first; index <= stage.last; ++index) {
      for (const Op original : {network_.layers[index].pad, network_.layers[index].op}) {
        if (!original) continue;
        const Op op = model_.counterpart(original);
        for (const Tensor input : op.inputs()) leftovers_.push_back(input);
        graph_.remove(op);
      }
    }
  }

  /// Equal lists share a tensor.
  Tensor constant(const Shape& shape, const Ints& values) {
    Tensor& tensor = constants_[values];
    if (!tensor) tensor = graph_.add_constant(Array::from_ints(DType::Int32, shape, values));
    return tensor;
  }

  Tensor emit(const Step& step) {
    if (step.kind == Step::Kind::Whole) return tensor_of(step.image);
    const int operand = program_.operands_of(step).front();
    if (step.kind == Step::Kind::Rename) return pieces_[operand];

    TensorType type = tensor_of(step.image).type();
    for (int i = 0; i < 2; ++i) type.shape = type.shape.with(network_.axes[i], step.region[i].size());
    const Tensor result = graph_.add_tensor(type);
    if (step.kind == Step::Kind::Slice) slice(step, operand, result);
    if (step.kind == Step::Kind::Pad) pad(step, operand, result);
    if (step.kind == Step::Kind::Run) run(step, result);
    if (step.kind == Step::Kind::Join) join(step, result);
    return result;
  }

  void slice(const Step& step, int source, Tensor result) {
    Ints begin(4);
    for (int i = 0; i < 2; ++i) begin[network_.axes[i]] = step.region[i].begin - program_.steps[source].region[i].begin;
    // -1 takes all that is left, so that slices of different images can share their sizes.
    Ints sizes(4, -1);
    for (int i = 0; i < 2; ++i) {
      if (step.region[i].end != program_.steps[source].region[i].end) sizes[network_.axes[i]] = step.region[i].size();
    }
    const Tensor inputs[] = {pieces_[source], constant({4}, begin), constant({4}, sizes)};
    graph_.add_op(OpCode::Slice, inputs, {&result, 1}, {}, before_);
  }

  void pad(const Step& step, int source, Tensor result) {
    Ints amounts(8);
    for (int i = 0; i < 2; ++i) {
      const Span inner = program_.steps[source].region[i];
      amounts[2 * network_.axes[i]] = inner.begin - step.region[i].begin;
      amounts[(2 * network_.axes[i]) + 1] = step.region[i].end - inner.end;
    }
    const Op original = first_op(step.layer);
    std::vector<Tensor> inputs = original.inputs();
    inputs[0] = pieces_[source];
    inputs[1] = constant({4, 2}, amounts);
    graph_.add_copy(original, inputs, {&result, 1}, before_);
  }

  void run(const Step& step, Tensor result) {
    const ImageOp& layer = network_.layers[step.layer];
    const Op original = model_.counterpart(layer.op);
    std::vector<Tensor> inputs = original.inputs();
    for (int i = 0; i < step.operand_count; ++i)
      inputs[layer.operands[i].input] = pieces_[program_.operands_of(step)[i]];
    if (layer.kind == ImageOp::Kind::Enlarge) inputs[1] = constant({2}, {result.shape()[1], result.shape()[2]});
    const Op copy = graph_.add_copy(original, inputs, {&result, 1}, before_);
    if (layer.kind == ImageOp::Kind::Sliding && copy.get(attr::padding) != step.padding)
      copy.set(attr::padding, step.padding);
  }

  void join(const Step& step, Tensor result) {
    std::vector<Tensor> parts;
    for (const int part : program_.operands_of(step)) parts.push_back(pieces_[part]);
    const bool joins_bands = program_.steps[program_.operands_of(step).front()].region[0] != step.region[0];
    const Attributes attributes = Attributes().set(attr::axis, network_.axes[joins_bands ? 0 : 1]);
    graph_.add_op(OpCode::Concatenation, parts, {&result, 1}, attributes, before_);
  }

  Model& model_;
  Graph graph_;
  const Network& network_;
  std::map<Ints, Tensor> constants_;
  std::vector<Tensor> leftovers_;
  /// Of the stage in hand.
  TileProgram program_;
  std::vector<Tensor> pieces_;
  Op before_;
};

}  // namespace

void tile_stages(Model& model, const Network& network, std::span<const Stage> stages) {
  Emitter emitter(model, network);
  for (const Stage& stage : stages) emitter.tile(stage);
  emitter.remove_leftovers();
}

}  // namespace tflpipe::memory
