#include "tiling/network.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "ops/axis_map.h"
#include "sharing.h"
#include "targets/operands.h"
#include "targets/placement/arena.h"
#include "targets/placement/operands.h"
#include "targets/target.h"
#include "tflpipe/builder.h"

namespace tflpipe::memory {
namespace {

using enum ImageOp::Kind;

/// Whether TFLite Micro's SLICE and CONCATENATION can take it apart and put it together.
bool can_be_cut(Tensor tensor) {
  if (placement::rank_of(tensor) != 4 || tensor.is_variable() || tensor.quantization().is_per_axis()) return false;
  const Shape& shape = tensor.shape();
  const DType dtype = tensor.dtype();
  return (dtype == DType::Float32 || dtype == DType::Int8 || dtype == DType::Int16) && shape.element_count() > 0 &&
         shape[1] * shape[2] > 1 && !shape.dim(1).dynamic && !shape.dim(2).dynamic && !shape.dim(3).dynamic;
}

bool is_same_at_each_pixel(Tensor tensor) {
  const Shape shape = tensor.shape().rank() < 4 ? tensor.shape().padded_to(4) : tensor.shape();
  return tensor.shape().has_rank() && shape.rank() == 4 && shape.dim(1) == Dim(1) && shape.dim(2) == Dim(1);
}

bool has_pixels_of(Tensor tensor, Tensor result) {
  return can_be_cut(tensor) && tensor.shape()[1] == result.shape()[1] && tensor.shape()[2] == result.shape()[2];
}

/// Only by powers of two is the kernel's float arithmetic the same wherever a tile starts.
bool repeats_pixels(Op op) {
  if (!op.is(OpCode::ResizeNearestNeighbor) || op.get(attr::align_corners)) return false;
  const Shape& from = op.input(0).shape();
  const Shape& to = op.output().shape();
  const auto is_repeated = [&](int axis) {
    return to[axis] % from[axis] == 0 && std::has_single_bit(static_cast<std::uint64_t>(to[axis] / from[axis]));
  };
  return constant_ints(op.input(1)) == std::vector{to[1], to[2]} && is_repeated(1) && is_repeated(2);
}

/// A tile may be a single row, and Helium's kernel for one is wrong for many strides and short rows.
bool could_be_uneven_row(Op op, placement::Kernels kernels) {
  const auto [height, width] = window_of(op).value();
  return std::ranges::count(libraries_in(kernels), placement::Kernels::CmsisNnHelium) > 0 && weight_layout(op.code()) &&
         op.input(0).dtype() == DType::Int8 && height.size == 1 && width.size > 1 &&
         (width.stride > 1 || op.input(0).shape()[2] < width.size);
}

ImageOp::Kind kind_of(Op op, placement::Kernels kernels) {
  if (op.output_count() != 1 || !can_be_cut(op.output()) || op.has_effects()) return Opaque;
  const Tensor result = op.output();
  const std::vector<Tensor> inputs = op.inputs();
  const auto has_pixels = [&](Tensor input) { return has_pixels_of(input, result); };

  if (op.is(OpCode::Concatenation))
    return axis_of(op) == 3 && std::ranges::all_of(inputs, has_pixels) ? Pointwise : Opaque;
  if (has_trait(op, Trait::Elementwise)) {
    const auto is_local = [&](Tensor input) { return !input || has_pixels(input) || is_same_at_each_pixel(input); };
    return std::ranges::all_of(inputs, is_local) && std::ranges::any_of(inputs, has_pixels) ? Pointwise : Opaque;
  }
  const auto is_fixed = [](Tensor input) { return !input || input.is_constant(); };
  if (!can_be_cut(op.input(0)) || !std::all_of(inputs.begin() + 1, inputs.end(), is_fixed)) return Opaque;
  if (repeats_pixels(op)) return Enlarge;
  if (!sweep_of(op)) return Opaque;
  // A dynamic-range convolution quantises its input by the range of the whole of it, which no tile sees.
  if (window_of(op)) return targets::is_hybrid(op) || could_be_uneven_row(op, kernels) ? Opaque : Sliding;
  if (has_pixels(op.input(0))) return Pointwise;
  return op.input(0).shape()[3] == result.shape()[3] ? Border : Opaque;
}

/// Zeros from a PAD are to a convolution what its own padding is.
bool is_padding_of(const ImageOp& border, const ImageOp& layer) {
  return border.kind == Border && border.op.is(OpCode::Pad) && layer.kind == Sliding &&
         targets::is_convolution(layer.op) && layer.op.get(attr::padding) == Padding::Valid &&
         border.op.output().only_reader() == layer.op &&
         border.op.input(0).type().same_encoding(layer.op.input(0).type());
}

struct Load {
  std::int64_t before = 0;
  std::int64_t during = 0;
};

/// By operator id, counting on each operator's result to share what it may with its operands.
std::vector<Load> loads_of(const Model& model, const Rules& rules) {
  const placement::Head head = placement::describe_head(model, rules.kernels);
  std::vector<std::int64_t> live = placement::live_bytes(head.buffers);
  live.resize(head.op_at_step.size());
  std::vector<std::int64_t> born(live.size());
  for (const auto& [size, lifetime] : head.buffers) {
    if (lifetime.first >= 0) born[lifetime.first] += size;
  }
  std::vector<std::int64_t> saved(live.size());
  for (const auto& [kind, guest_index, host_index, offset] : find_sharings(model.main(), head, rules)) {
    const placement::Buffer& guest = head.buffers[guest_index];
    const placement::Buffer& host = head.buffers[host_index];
    const int step = std::max({guest.lifetime.first, host.lifetime.first, 0});
    if (kind == placement::Sharing::Kind::Inside) saved[step] += guest.size;
    else saved[step] = std::max(saved[step], std::min(guest.size + offset, host.size));
  }

  std::vector<Load> loads(model.main().op_id_limit());
  for (std::size_t step = live.size() - 1; step > 0; --step) {
    Load& load = loads[head.op_at_step[step].id()];
    load = {live[step] - born[step], std::max(load.during, live[step] - saved[step])};
  }
  return loads;
}

ImageOp describe_layer(Op op, const Load& load, const Rules& rules) {
  ImageOp layer{.kind = kind_of(op, rules.kernels), .op = op, .bytes_before = load.before, .bytes_during = load.during};
  if (layer.kind == Opaque) return layer;
  const Shape& shape = op.output().shape();
  if (layer.kind == Sliding || layer.kind == Border) layer.sweep = *sweep_of(op);
  layer.works_in_place = rules.in_place && has_trait(op, Trait::InPlace);
  layer.macs_per_pixel = macs(op) / (shape[1] * shape[2]);
  const std::vector<std::int64_t> scratch = kernel_needs(op, rules.kernels).scratch;
  layer.scratch_bytes = std::accumulate(scratch.begin(), scratch.end(), std::int64_t{0});
  layer.tail_bytes = tail_bytes(op, rules.kernels) + placement::tail_bytes_per_tensor;
  return layer;
}

void absorb(ImageOp& layer, const ImageOp& border) {
  layer.pad = border.op;
  for (int axis = 0; axis < 2; ++axis) {
    layer.sweep.axes[axis].input = border.sweep.axes[axis].input;
    layer.sweep.axes[axis].pad = border.sweep.axes[axis].pad;
  }
  layer.bytes_before = border.bytes_before;
  layer.bytes_during = std::max(layer.bytes_during, border.bytes_during);
}

void connect(Network& network, Graph graph) {
  std::vector<int> layer_of(graph.op_id_limit());
  for (int index = 0; index < std::ssize(network.layers); ++index) {
    const ImageOp& layer = network.layers[index];
    layer_of[layer.op.id()] = index;
    if (layer.pad) layer_of[layer.pad.id()] = index;
  }
  std::vector<int> image_of(graph.tensor_id_limit(), -1);
  const auto image_for = [&](Tensor tensor) {
    int& index = image_of[tensor.id()];
    if (index >= 0) return index;
    const Shape& shape = tensor.shape();
    Image image{.tensor = tensor, .size = {shape[network.axes[0]], shape[network.axes[1]]}};
    image.pixel_bytes = tensor.type().byte_size() / (shape[1] * shape[2]);
    image.has_views = network.rules.in_place && shape[0] == 1 && !tensor.is_constant() &&
                      image.size[1] * image.pixel_bytes % placement::arena_alignment == 0;
    if (tensor.producer()) image.writer = layer_of[tensor.producer().id()];
    const std::vector<Use> uses = tensor.uses();
    for (const Use& use : uses) image.last_reader = std::max(image.last_reader, layer_of[use.op.id()]);
    if (uses.empty() || tensor.use_count() > std::ssize(uses))
      image.last_reader = static_cast<int>(network.layers.size());
    network.images.push_back(image);
    return index = static_cast<int>(network.images.size()) - 1;
  };

  for (ImageOp& layer : network.layers) {
    if (layer.kind == Opaque) continue;
    if (layer.kind != Pointwise) layer.operands = {{0, image_for((layer.pad ? layer.pad : layer.op).input(0))}};
    for (int input = 0; layer.kind == Pointwise && input < layer.op.input_count(); ++input) {
      const Tensor operand = layer.op.input(input);
      if (has_pixels_of(operand, layer.op.output())) layer.operands.push_back({input, image_for(operand)});
    }
    layer.result = image_for(layer.op.output());
  }
}

}  // namespace

Network::Network(const Model& model, const Rules& rules)
    : rules(rules),
      max_parts(targets::load_target("tflite-micro").operators.at("CONCATENATION").value().max_inputs.value()) {
  const std::vector<Load> loads = loads_of(model, rules);
  for (const Op op : model.main().ops()) {
    ImageOp layer = describe_layer(op, loads[op.id()], rules);
    if (!layers.empty() && is_padding_of(layers.back(), layer)) {
      absorb(layer, layers.back());
      layers.pop_back();
    }
    layers.push_back(std::move(layer));
  }
  const auto has_rows = [](const ImageOp& layer) { return layer.kind != Opaque && layer.op.output().shape()[1] > 1; };
  if (std::ranges::none_of(layers, has_rows)) {
    std::swap(axes[0], axes[1]);
    for (ImageOp& layer : layers) std::swap(layer.sweep.axes[0], layer.sweep.axes[1]);
  }
  connect(*this, model.main());
}

bool Network::can_tile(int first, int last) const {
  if (first < 0 || first > last || last >= std::ssize(layers)) return false;
  return std::none_of(&layers[first], &layers[last] + 1, [](const ImageOp& layer) { return layer.kind == Opaque; });
}

}  // namespace tflpipe::memory
