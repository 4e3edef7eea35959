#include "layers/channel_sums.h"

#include <fmt/core.h>

#include "plan/dataflow.h"

namespace tflpipe::c {

Node channel_sums_node(Op op, bool takes_maximum, const std::function<std::string(Source&)>& result) {
  const Tensor data = op.input(0);
  const std::int64_t channels = data.shape()[-1];
  const int bits = bit_width(data.dtype());
  const bool has_floats = is_float(data.dtype());
  Node node = row_node(op, rows_of(data), {data}, [=](Places& places) {
    places.source().use("channel_sums.h");
    const std::string pixels = fmt::format("{} / {}", places.elements(data), channels);
    return fmt::format(
        "{0}* const sums = ({0}*)(void*){1};\n{2}, {3}, {4}, first == 0, {9:d}, sums);\n"
        "for (int32_t i = 0; first + count == {5} && i < {3}; ++i) {{\n"
        "  const {0} sum = sums[i];\n  {6}[i] = ({7})({8});\n}}",
        has_floats ? "float" : "int32_t", places.scratch(),
        has_floats ? "tp_sum_float_channels(" + places.rows(data)
                   : fmt::format("tp_sum_channels({}, {}", places.rows(data), bits),
        channels, pixels, rows_of(data), places.start(op.output()), c_type(op.output().dtype()),
        result(places.source()), takes_maximum);
  });
  node.accumulates = true;
  node.scratch = 4 * rounded_up(channels, 4);
  node.overread = has_floats ? 0 : (rounded_up(channels, 4) - channels) * bits / 8;
  return node;
}

}  // namespace tflpipe::c
