#include "layers/image_walk.h"

#include <fmt/format.h>

#include "ops/resolved/layers.h"

namespace tflpipe::c {
namespace {

/// Those of a PAD that only puts real zeros around an image.
std::optional<std::vector<std::int64_t>> spatial_margins(Op pad) {
  if (!pad.is(OpCode::Pad) || !pad.input(1).is_constant() || !pad.input(0).type().same_encoding(pad.output().type()))
    return std::nullopt;
  std::vector<std::int64_t> margins = pad.input(1).value().to_ints();
  if (margins.size() != 8 || margins[0] + margins[1] + margins[6] + margins[7] != 0) return std::nullopt;
  return margins;
}

std::string axis_initializer(const AxisSliding& axis) {
  return fmt::format("{{{}, {}, {}, {}, {}, {}}}", axis.cells, axis.places, axis.size, axis.stride, axis.dilation,
                     axis.pad);
}

}  // namespace

ImageWalk ImageWalk::of_window(Op op, bool absorbs_pad) {
  const Sliding sliding = resolve_sliding(op);
  const Tensor data = op.input(0);
  ImageWalk walk{data, data.shape()[0], sliding.height, sliding.width, data.shape()[-1]};
  if (const auto margins = spatial_margins(data.producer()); margins && absorbs_pad) {
    walk.data = data.producer().input(0);
    walk.y.cells = walk.data.shape()[1];
    walk.x.cells = walk.data.shape()[2];
    walk.y.pad += (*margins)[2];
    walk.x.pad += (*margins)[4];
  }
  // A sequence is an image of one line; its steps make the better rows.
  if (walk.y.cells == 1 && walk.y.places == 1 && walk.y.size == 1 && walk.y.pad == 0)
    walk.y = std::exchange(walk.x, {});
  return walk;
}

ImageWalk ImageWalk::of_dense(Op op, std::int64_t depth) {
  const std::int64_t rows = rows_of(op.output());
  const std::int64_t width = op.input(0).shape().element_count() / depth / rows;
  return {op.input(0), 1, {.cells = rows, .places = rows}, {.cells = width, .places = width}, depth};
}

bool ImageWalk::is_padded() const {
  const auto leaves = [](const AxisSliding& axis) {
    return axis.pad > 0 || axis.cell(axis.places - 1, axis.size - 1) >= axis.cells;
  };
  return leaves(y) || leaves(x);
}

Node ImageWalk::node(Op op) const {
  if (data.is_constant()) throw Unsupported("its data is a constant");
  if (data.shape().element_count() == 0 || op.output().shape().element_count() == 0)
    throw Unsupported("one of its tensors is empty");
  if (images != 1) return {.op = op, .reads = {{data}}, .writes = op.outputs()};
  const Read read{data, y.cells, ((y.size - 1) * y.dilation) + 1, y.stride, y.pad};
  return {.op = op, .reads = {read}, .writes = op.outputs(), .rows = y.places};
}

std::string ImageWalk::window(Places& places, std::int64_t tap_channels) const {
  return fmt::format(
      ".window = {{.y = {}, .x = {},\n                 .pixel_bytes = {}, .tap_bytes = {}, .slots = {}, .is_padded = "
      "{:d}, .fill = {}}}",
      axis_initializer(y), axis_initializer(x), channels * element_bytes(), tap_channels * element_bytes(),
      places.slots(data), is_padded(),
      is_padded() && data.type().is_quantized() ? data.quantization().zero_point() : 0);
}

std::string ImageWalk::call(Places& places, Tensor output, const std::string& routine_and_leading,
                            const std::string& in_offset, const std::string& out_offset) const {
  const std::string in = "(const uint8_t*)" + places.start(data) + in_offset;
  const std::string out = "(uint8_t*)" + places.rows(output) + out_offset;
  if (images == 1) return fmt::format("{}{}, {}, {}, first, count);", routine_and_leading, in, out, places.scratch());
  return fmt::format("for (int32_t image = 0; image < {}; ++image)\n  {}{} + image * {}, {} + image * {}, {}, 0, {});",
                     images, routine_and_leading, in, data.type().byte_size() / images, out,
                     output.type().byte_size() / images, places.scratch(), y.places);
}

}  // namespace tflpipe::c
