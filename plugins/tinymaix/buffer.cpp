#include "buffer.h"

#include <algorithm>
#include <map>

#include "targets/placement/solve.h"
#include "targets/placement/validate.h"
#include "tflpipe/error.h"

namespace tflpipe::tinymaix {
namespace {

using placement::Buffer;
using placement::Placement;

/// The operands that a layer has read an element of before it writes that element of its result.
std::vector<int> overwritable_values(const TmdlLayer& layer) {
  if (layer.kind == LayerKind::Add) return {layer.input.value, layer.addend.value};
  const bool scalar_map = layer.kind == LayerKind::Convolution && layer.weights.size() == 1 &&
                          layer.input.dims.count() == layer.output.dims.count();
  return scalar_map ? std::vector{layer.input.value} : std::vector<int>{};
}

struct Storage {
  /// The first holds the input.
  std::vector<Buffer> buffers;
  std::map<int, int> buffer_of_value;
};

Storage storage_for(const Network& network) {
  const std::vector<TmdlLayer>& layers = network.layers;
  std::map<int, int> last_read;
  for (int step = 0; step < std::ssize(layers); ++step) {
    last_read[layers[step].input.value] = step;
    if (layers[step].kind == LayerKind::Add) last_read[layers[step].addend.value] = step;
  }

  const std::int64_t input_bytes = align8(layers.front().input.dims.count() * network.format.element_bytes());
  Storage storage{.buffers = {{input_bytes, {0, last_read[0]}}}, .buffer_of_value = {{0, 0}}};
  for (int step = 0; step < std::ssize(layers); ++step) {
    const int result = layers[step].output.value;
    for (const int value : overwritable_values(layers[step])) {
      if (last_read[value] == step) storage.buffer_of_value.emplace(result, storage.buffer_of_value.at(value));
    }
    if (storage.buffer_of_value.emplace(result, storage.buffers.size()).second)
      storage.buffers.push_back({0, {step, step}});
    Buffer& buffer = storage.buffers[storage.buffer_of_value.at(result)];
    buffer.size = std::max(buffer.size, written_bytes(layers[step], network.format));
    buffer.lifetime.last = std::max({buffer.lifetime.last, step, last_read[result]});
  }
  return storage;
}

// The tight solver cannot pin a buffer. But one that fills the rest of the arena before the first step drives the
// input to one end, and a placement is as good upside down.
Placement place_input_first(const std::vector<Buffer>& buffers) {
  std::vector<std::int64_t> fixed(buffers.size(), placement::unplaced);
  fixed.front() = 0;
  Placement greedy = placement::place_greedily(buffers, fixed);

  placement::Problem problem{buffers};
  const std::int64_t input_bytes = buffers.front().size;
  problem.buffers.push_back({placement::place_tightly(problem).size - input_bytes, {0, 0}});
  for (Buffer& buffer : std::span(problem.buffers).first(buffers.size())) {
    buffer.lifetime = {buffer.lifetime.first + 1, buffer.lifetime.last + 1};
  }
  problem.buffers.front().lifetime.first = 0;
  Placement tight = placement::place_tightly(problem);
  tight.offsets.pop_back();
  if (tight.offsets.front() + input_bytes == tight.size) {
    for (std::size_t i = 0; i < buffers.size(); ++i) tight.offsets[i] = tight.size - tight.offsets[i] - buffers[i].size;
  }
  return tight.offsets.front() == 0 && tight.size < greedy.size ? std::move(tight) : std::move(greedy);
}

}  // namespace

void plan_buffer(Network& network) {
  const Storage storage = storage_for(network);
  const Placement plan = place_input_first(storage.buffers);
  if (placement::find_collision({storage.buffers}, plan)) throw Error("the plan for TinyMaix's buffer has an overlap");
  network.buffer_bytes = plan.size;
  for (TmdlLayer& layer : network.layers) {
    for (Operand* operand : {&layer.input, &layer.addend, &layer.output}) {
      operand->offset = plan.offsets[storage.buffer_of_value.at(operand->value)];
    }
  }
}

}  // namespace tflpipe::tinymaix
