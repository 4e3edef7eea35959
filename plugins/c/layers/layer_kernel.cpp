#include <fmt/format.h>

#include <algorithm>

#include "layers/folded_layer.h"
#include "layers/packing.h"
#include "layers/weighted.h"
#include "plan/dataflow.h"

namespace tflpipe::c {
namespace {

/// With fewer terms, taking the sums of a composite tile apart costs what its loop saves.
constexpr std::int64_t least_composite_depth = 12;
/// A depthwise kernel sums in 32 bits, which hold this many products of 16 and 8 bits.
constexpr std::int64_t most_wide_taps = 511;
/// With more outputs of each input channel, it pays to gather that channel's taps, and to run a convolution on them.
constexpr std::int64_t most_multiplier = 4;
constexpr std::int64_t most_helium_multiplier = 8;

struct Choice {
  std::string name;
  Tiling tiling;
  int weight_bits = 8;
  bool is_depthwise = false;
  bool is_vector = false;
};

template <class T>
std::vector<T> part_of(const std::vector<T>& values, std::int64_t part, std::int64_t parts) {
  const std::int64_t size = std::ssize(values) / parts;
  return {values.begin() + (part * size), values.begin() + ((part + 1) * size)};
}

bool is_one_pixel(const ImageWalk& walk) { return walk.x.places == 1 && walk.y.places == 1; }

bool suits_depthwise(const WeightedLayer& layer, Family family) {
  const std::int64_t most = family == Family::Helium ? most_helium_multiplier : most_multiplier;
  return layer.groups > 1 && layer.groups == layer.walk.channels && layer.weights.shape()[0] <= most * layer.groups;
}

Choice choose_for_integers(const WeightedLayer& layer, const FoldedLayer& folded, Family family) {
  using enum Tiling::Order;
  const auto [lowest, highest] = std::ranges::minmax(folded.weights);
  const bool is_int8 = layer.walk.data.dtype() == DType::Int8;
  const int bits = lowest < -128 || highest > 127 ? 16 : lowest < -8 || highest > 7 ? 8 : 4;
  const bool is_for_helium = family == Family::Helium && !folded.needs_wide_sums;
  if (suits_depthwise(layer, family) && bits <= 8 && (is_int8 || layer.walk.taps() <= most_wide_taps)) {
    if (is_for_helium) return {"depthwise_helium", {8, 8, 1, ByChannel, true}, 8, true, true};
    return {"depthwise_integer", {4, 4, 1}, 8, true};
  }
  if (family == Family::Portable || bits == 16 || (bits == 4 && !is_int8)) return {"conv_integer", {2, 2, 4}, bits};
  if (is_for_helium) return {"conv_helium", {2, 4, is_int8 ? 16 : 8}, bits, false, true};
  if (is_int8 && is_one_pixel(layer.walk)) return {"conv_dsp", {4, 4, 4, Dsp}, bits};
  if (!folded.needs_wide_sums && !is_one_pixel(layer.walk)) return {"conv_dsp", {2, 2, 4, Dsp}, bits};
  return {"conv_integer", family == Family::Helium ? Tiling{2, 2, 8} : Tiling{2, 2, 2, Alternating}};
}

/// Memory for the gathered patches or the list of taps, as kernels/patches.h, conv_dsp.h and taps.h use it.
void size_memory(const WeightedLayer& layer, const Choice& choice, LayerKernel& kernel) {
  const ImageWalk& walk = layer.walk;
  const std::int64_t depth = layer.weights.shape()[1];
  const std::int64_t unit = choice.is_depthwise ? choice.tiling.lanes : choice.tiling.block;
  const std::int64_t length = choice.is_depthwise ? walk.channels : depth;
  kernel.overread = (rounded_up(length, unit) - length) * walk.element_bytes();
  if (choice.is_depthwise) {
    kernel.scratch = (4 * walk.taps()) + (walk.is_padded() ? rounded_up(length, unit) * walk.element_bytes() : 0);
    return;
  }
  kernel.takes_pairs = !is_one_pixel(walk);
  const bool is_unbroken = walk.x.size == 1 || (walk.x.dilation == 1 && layer.groups == 1);
  if (walk.is_padded() || walk.y.size > 1 || !is_unbroken)
    kernel.scratch = ((kernel.takes_pairs ? 2 : 1) * depth * walk.element_bytes()) + kernel.overread;
  if (choice.name == "conv_dsp" && kernel.takes_pairs)
    kernel.scratch =
        std::max(((4 - walk.element_bytes()) * rounded_up(depth, 4)) + kernel.scratch, 4 * rounded_up(depth, 4));
}

LayerKernel assemble(const WeightedLayer& layer, const Choice& choice, const std::string& fields,
                     const std::vector<Array>& weights, const std::vector<Array>& scales) {
  const std::int64_t outputs = layer.weights.shape()[0];
  const int output_bits = bit_width(layer.output_type);
  LayerKernel kernel{choice.name, "", Array::concatenated(weights, 0), Array::concatenated(scales, 0)};
  kernel.fields = fmt::format(
      ".depth = {}, .outputs = {}, .output_pixel_bytes = {}, .data_bits = {}, .weight_bits = {}, .output_bits = {},\n"
      "      .block = {}, .lanes = {}, {}",
      layer.weights.shape()[1], outputs / std::ssize(weights), outputs * output_bits / 8,
      bit_width(layer.walk.data.dtype()), choice.weight_bits, output_bits, choice.tiling.block, choice.tiling.lanes,
      fields);
  size_memory(layer, choice, kernel);
  return kernel;
}

LayerKernel float_kernel(const WeightedLayer& layer, Family family) {
  const bool is_depthwise = suits_depthwise(layer, family);
  const bool has_bytes = !layer.weight_scales.empty();
  const Choice choice{is_depthwise ? "depthwise_float" : "conv_float", {4, 4, 1}, has_bytes ? 8 : 32, is_depthwise};
  const std::int64_t outputs = layer.weights.shape()[0];
  const std::int64_t depth = layer.weights.shape()[1];
  const std::vector<float> values = layer.weights.to_floats();
  const std::vector<float> biases = layer.bias ? layer.bias.to_floats() : std::vector<float>(outputs);

  const std::int64_t parts = is_depthwise ? 1 : layer.groups;
  std::vector<Array> weights;
  std::vector<Array> scales;
  for (std::int64_t part = 0; part < parts; ++part) {
    const Array packed =
        pack_weights(Filters<float>{outputs / parts, depth, part_of(values, part, parts)}, choice.tiling);
    weights.push_back(has_bytes ? Array::from_floats(DType::Int8, packed.shape(), packed.view<float>()) : packed);
    scales.push_back(pack_scales(part_of(biases, part, parts), part_of(layer.weight_scales, part, parts)));
  }
  const auto [min, max] = layer.numbers.real_clamp;
  return assemble(layer, choice, fmt::format(".min_float = {}, .max_float = {}", c_float(min), c_float(max)), weights,
                  scales);
}

LayerKernel integer_kernel(const WeightedLayer& layer, Family family) {
  const FoldedLayer folded(layer);
  const Choice choice = choose_for_integers(layer, folded, family);
  Rescaling form = choice.is_vector ? Rescaling::Shrinking : Rescaling::Doubled;
  if (std::ranges::max(folded.multipliers, {}, &Multiplier::exponent).exponent >= 0) form = Rescaling::AnyFactor;
  if (layer.numbers.sum_type == DType::Int64) form = folded.needs_wide_sums ? Rescaling::Wide : Rescaling::Narrowed;
  const Multiplier first = folded.multipliers.front();
  const bool per_channel = std::ranges::any_of(folded.multipliers, [&](const Multiplier& each) {
    return each.fraction != first.fraction || each.exponent != first.exponent;
  });

  const std::int64_t parts = choice.is_depthwise ? 1 : layer.groups;
  std::vector<Filters<std::int64_t>> filters;
  filters.reserve(parts);
  for (std::int64_t part = 0; part < parts; ++part)
    filters.push_back(
        {std::ssize(folded.biases) / parts, layer.weights.shape()[1], part_of(folded.weights, part, parts)});
  const bool is_composite = choice.name == "conv_dsp" && choice.weight_bits == 8 && layer.walk.element_bytes() == 1 &&
                            filters.front().depth >= least_composite_depth &&
                            std::ranges::all_of(filters, can_be_composite);
  std::vector<Array> weights;
  std::vector<Array> scales;
  for (std::int64_t part = 0; part < parts; ++part) {
    weights.push_back(pack_weights(filters[part], choice.tiling, choice.weight_bits, is_composite));
    scales.push_back(pack_scales(part_of(folded.biases, part, parts),
                                 per_channel ? part_of(folded.multipliers, part, parts) : std::vector<Multiplier>(),
                                 choice.tiling, form));
  }

  constexpr std::string_view forms[] = {"TP_ANY_FACTOR", "TP_SHRINKING", "TP_DOUBLED", "TP_WIDE", "TP_NARROWED"};
  const Multiplier shared = per_channel ? Multiplier{} : encoded(first, form);
  const Requantization& output = layer.numbers.output;
  const std::vector<std::int64_t> numbers{shared.fraction, shared.exponent, output.zero_point};
  const auto number = [&](int index) {
    return layer.is_repeated ? fmt::format("own[{}]", index) : fmt::to_string(numbers[index]);
  };
  LayerKernel kernel =
      assemble(layer, choice,
               fmt::format(".is_composite = {:d}, .form = {}, .per_channel = {:d}, .fraction = {}, .exponent = {},\n"
                           "      .zero_point = {}, .min = {}, .max = {}",
                           is_composite, forms[static_cast<int>(form)], per_channel, number(0), number(1), number(2),
                           output.clamp.min, output.clamp.max),
               weights, scales);
  if (layer.is_repeated) kernel.own = numbers;
  return kernel;
}

}  // namespace

LayerKernel kernel_for(const WeightedLayer& layer, Family family) {
  if (layer.weights.size() == 0) throw Unsupported("it has no weights");
  if (layer.numbers.sum_type == DType::Float32) return float_kernel(layer, family);
  if (layer.walk.data.dtype() == DType::UInt8) throw Unsupported("its data is uint8");
  return integer_kernel(layer, family);
}

std::string LayerKernel::opening(Places& places, const ImageWalk& walk, std::int64_t groups) const {
  Source& source = places.source();
  source.use(file + ".h");
  const std::string routine = source.routine(
      "tp_" + file, own.empty() ? "TP_LAYER_PARAMETERS" : "const int32_t* own, TP_LAYER_PARAMETERS",
      fmt::format("  {}const tp_layer layer = {{\n      {},\n      {}}};\n"
                  "  tp_{}(&layer, weights, scales, in, out, scratch, first, count);\n",
                  own.empty() ? "static " : "", walk.window(places, walk.channels / groups), fields, file));
  const auto part = [&](const Array& values) {
    return source.constant(values) + (groups > 1 ? fmt::format(" + group * {}", values.size() / groups) : "");
  };
  std::string first = own.empty() ? "" : source.integers(own) + ", ";
  first += part(weights);
  return fmt::format("{}({}, {}, ", routine, first, part(scales));
}

}  // namespace tflpipe::c
