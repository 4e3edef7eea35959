// TRANSPOSE_CONV as ordinary convolutions.
//
// With a stride of s, the output's cells fall into s phases along each axis, and those of one phase see only every s-th
// tap. Each phase of the lines is a convolution, whose channels are all the phases along the line in turn.

#include <fmt/core.h>

#include <algorithm>

#include "operators.h"
#include "ops/copies.h"
#include "ops/image_lines.h"
#include "ops/stored_weights.h"
#include "plan/dataflow.h"

namespace tflpipe::c {
namespace {

/// How the convolution for `phase` slides over the input, where `scatter` is the transposed one's over the output.
/// Its place 0 gives the cells from `-scatter.pad` on.
AxisSliding gathering(const AxisSliding& scatter, std::int64_t phase, std::int64_t input_cells) {
  const std::int64_t taps = std::max<std::int64_t>((scatter.size - phase + scatter.stride - 1) / scatter.stride, 1);
  return {.size = taps,
          .cells = input_cells,
          .places = ((scatter.cells - 1 + scatter.pad) / scatter.stride) + 1,
          .pad = taps - 1};
}

template <class T>
std::vector<T> repeated(const std::vector<T>& values, std::int64_t times) {
  std::vector<T> all;
  for (std::int64_t time = 0; time < times; ++time) all.insert(all.end(), values.begin(), values.end());
  return all;
}

/// `whole` has the weights as the model has them.
WeightedLayer phase_layer(const WeightedLayer& whole, const Sliding& scatter, std::int64_t phase) {
  const Shape& input = whole.walk.data.shape();
  const std::int64_t outputs = whole.weights.shape()[0];
  const std::int64_t stride = scatter.width.stride;
  WeightedLayer layer = whole;
  layer.walk.y = gathering(scatter.height, phase, input[1]);
  layer.walk.x = gathering(scatter.width, 0, input[2]);

  // The last entry is for the taps that the filter lacks.
  const std::int64_t lacking = outputs * scatter.taps();
  const std::vector<Array> parts{whole.weights.reshaped({lacking, input[3]}),
                                 Array::zeros(whole.weights.dtype(), {1, input[3]})};
  std::vector<std::int64_t> taps;
  for (std::int64_t channel = 0; channel < stride * outputs; ++channel) {
    for (std::int64_t tap = 0; tap < layer.walk.taps(); ++tap) {
      const std::int64_t y = phase + (scatter.height.stride * (layer.walk.y.pad - (tap / layer.walk.x.size)));
      const std::int64_t x = (channel / outputs) + (stride * (layer.walk.x.pad - (tap % layer.walk.x.size)));
      const bool exists = y < scatter.height.size && x < scatter.width.size;
      taps.push_back(exists ? (channel % outputs * scatter.taps()) + (y * scatter.width.size) + x : lacking);
    }
  }
  layer.weights =
      Array::concatenated(parts, 0).gathered(0, taps).reshaped({stride * outputs, layer.walk.taps() * input[3]});
  layer.weight_scales = repeated(whole.weight_scales, stride);
  layer.numbers.output.multipliers =
      repeated(whole.numbers.output.multipliers, whole.numbers.output.multipliers.size() > 1 ? stride : 1);
  if (whole.bias) layer.bias = Array::concatenated(std::vector(stride, whole.bias), 0);
  return layer;
}

void translate_transposed(Op op, Program& program) {
  const ResolvedLayer numbers = resolve_layer(op);
  const Sliding scatter = resolve_sliding(op);
  const Tensor data = op.input(numbers.layout.data);
  if (data.is_constant()) throw Unsupported("its data is a constant");
  WeightedLayer whole{{.data = data, .channels = data.shape()[3]}, numbers, {}};
  whole.output_type = op.output().dtype();
  stack_weights(whole, {op.input(numbers.layout.weights)}, {op.input(numbers.layout.bias)});

  std::vector<std::pair<ImageWalk, LayerKernel>> phases;
  std::int64_t kernel_scratch = 0;
  std::int64_t overread = 0;
  for (std::int64_t phase = 0; phase < scatter.height.stride; ++phase) {
    const WeightedLayer layer = phase_layer(whole, scatter, phase);
    const LayerKernel& kernel = phases.emplace_back(layer.walk, kernel_for(layer, program.family())).second;
    kernel_scratch = std::max(kernel_scratch, rounded_up(kernel.scratch));
    overread = std::max(overread, kernel.overread);
  }
  // A line with more cells than the output's goes by way of scratch memory.
  const std::int64_t pixel = op.output().shape()[3] * whole.walk.element_bytes();
  const std::int64_t cells = phases[0].first.x.places * scatter.width.stride;
  const bool crops = cells != scatter.width.cells;

  Node node = image_lines_node(op, data, [=](Places& places) {
    const std::string target = crops ? fmt::format("{} + {}", places.scratch(), kernel_scratch) : "(uint8_t*)line";
    std::string text = fmt::format("const int32_t place = (y + {0}) / {1};\nswitch ((y + {0}) % {1}) {{\n",
                                   scatter.height.pad, scatter.height.stride);
    for (std::size_t phase = 0; phase < phases.size(); ++phase) {
      text += fmt::format("  case {}: {}(const uint8_t*)image, {}, {}, place, 1); break;\n", phase,
                          phases[phase].second.opening(places, phases[phase].first), target, places.scratch());
    }
    if (!crops) return text + "}";
    return text + "}\n" +
           move_statement(places.source(), "line", fmt::format("{} + {}", target, scatter.width.pad * pixel),
                          scatter.width.cells * pixel);
  });
  node.scratch = kernel_scratch + (crops ? cells * pixel : 0);
  node.overread = overread;
  program.add(std::move(node));
}

}  // namespace

void add_transposed_convolution(Translations& table) { table[OpCode::TransposeConv] = translate_transposed; }

}  // namespace tflpipe::c
