// AVERAGE_POOL_2D, MAX_POOL_2D and L2_POOL_2D.

#include <fmt/core.h>

#include "layers/channel_sums.h"
#include "layers/image_walk.h"
#include "operators.h"
#include "ops/resolved/layers.h"

namespace tflpipe::c {
namespace {

/// The two limits of its activation, in C.
std::pair<std::string, std::string> pool_limits(Op op) {
  if (is_float(op.output().dtype())) {
    const auto [min, max] = float_clamp(op.get(attr::activation));
    return {c_float(min), c_float(max)};
  }
  const auto [min, max] = quantized_clamp(op.get(attr::activation), op.output().type());
  return {fmt::to_string(min), fmt::to_string(max)};
}

bool covers_the_image(const ImageWalk& walk) {
  const auto covers = [](const AxisSliding& axis) { return axis.places == 1 && axis.taps(0).count() == axis.cells; };
  return walk.images == 1 && covers(walk.y) && covers(walk.x);
}

void translate_pool(Op op, Program& program) {
  const DType dtype = op.output().dtype();
  if (dtype != DType::Float32 && dtype != DType::Int8 && dtype != DType::Int16)
    throw Unsupported(fmt::format("its data is {}", to_string(dtype)));
  const ImageWalk walk = ImageWalk::of_window(op, false);
  const auto limits = pool_limits(op);
  if (!op.is(OpCode::L2Pool2D) && covers_the_image(walk)) {
    const bool takes_maximum = op.is(OpCode::MaxPool2D);
    const std::string mean =
        fmt::format(fmt::runtime(is_float(dtype) ? "sum / {}" : "tp_average(sum, {})"), walk.y.cells * walk.x.cells);
    return program.add(channel_sums_node(op, takes_maximum, [=](Source& source) {
      source.use("pool.h");
      return fmt::format("tp_clamp{}({}, {}, {})", is_float(dtype) ? "_float" : "", takes_maximum ? "sum" : mean,
                         limits.first, limits.second);
    }));
  }
  Node node = walk.node(op);
  node.scratch = 4 * walk.taps();
  node.overread = is_float(dtype) ? 0 : dtype == DType::Int8 ? 15 : 6;
  node.print = [=](Places& places) {
    const std::string_view kind = op.is(OpCode::MaxPool2D)       ? "TP_MAXIMUM"
                                  : op.is(OpCode::AveragePool2D) ? "TP_AVERAGE"
                                                                 : "TP_ROOT_MEAN_SQUARE";
    places.source().use("pool.h");
    const std::string routine = places.source().routine(
        "tp_pool", "const uint8_t* in, uint8_t* out, uint8_t* scratch, int32_t first, int32_t count",
        fmt::format("  static const tp_pool pool = {{\n      {0},\n"
                    "      .kind = {1}, .bits = {2}, .channels = {3}, .min{4} = {5}, .max{4} = {6}}};\n"
                    "  tp_pool_rows(&pool, in, out, scratch, first, count);\n",
                    walk.window(places, walk.channels), kind, bit_width(dtype), walk.channels,
                    is_float(dtype) ? "_float" : "", limits.first, limits.second));
    return walk.call(places, op.output(), routine + "(");
  };
  program.add(std::move(node));
}

}  // namespace

void add_pools(Translations& table) {
  for (const OpCode code : {OpCode::AveragePool2D, OpCode::MaxPool2D, OpCode::L2Pool2D}) table[code] = translate_pool;
}

}  // namespace tflpipe::c
