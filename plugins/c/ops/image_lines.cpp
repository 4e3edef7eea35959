#include "ops/image_lines.h"

#include <fmt/core.h>

#include "ops/loops.h"

namespace tflpipe::c {

Node image_lines_node(Op op, Tensor input, const std::function<std::string(Places&)>& line_statement) {
  const Tensor output = op.output();
  if (input.dtype() != output.dtype()) throw Unsupported("its input and output differ in type");
  const std::int64_t height = output.shape()[1];
  const std::int64_t lines = output.shape()[0] * height;
  Node node{.op = op, .reads = {{input}}, .writes = {output}, .rows = lines > 1 ? rows_of(output) : 1};
  node.print = [=, type = c_type(input.dtype()), lines_in_row = lines / node.rows](Places& places) {
    return for_loop(
        "i", fmt::format("(int32_t)count * {}", lines_in_row),
        fmt::format("const int32_t number = (int32_t)first * {1} + i, y = number % {2};\n"
                    "const {0}* const image = {3} + number / {2} * {4};\n{0}* const line = {5} + i * {6};\n{7}",
                    type, lines_in_row, height, places.start(input), input.shape().element_count() / input.shape()[0],
                    places.rows(output), output.shape().element_count() / lines, line_statement(places)));
  };
  return node;
}

}  // namespace tflpipe::c
