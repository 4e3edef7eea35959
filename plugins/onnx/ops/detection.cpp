#include <cmath>
#include <limits>

#include "format/custom_options.h"
#include "ops/families.h"
#include "ops/suppression.h"
#include "tflpipe/builder.h"

namespace tflpipe::onnx {
namespace {

/// One column of a matrix, as a vector.
Wire column(Network& net, Wire matrix, int index) {
  return net.add("Gather", {matrix, net.scalar(index, DType::Int64)}, {{"axis", 1}});
}

/// TFLite's results have a fixed length, with zeros after the boxes that were found.
Wire fill_up(Network& net, Wire list, int rank, Wire missing) {
  return net.add("Pad",
                 {list, net.add("Concat", {net.ints(Ints(rank)), missing, net.ints(Ints(rank - 1))}, {{"axis", 0}})});
}

void non_max_suppression(Converter& c, Op op) {
  Network& net = c.net;
  const bool gives_scores = op.is(OpCode::NonMaxSuppressionV5);
  if (gives_scores && uniform_value(op.input(5)) != 0.0F) unsupported("it has no soft suppression");
  const Wire scores = c.real(op.input(1));
  const Wire most = net.reshape(c.indices(op.input(2)), {1});
  const auto scalar = [&](Wire x) { return Term(net, net.reshape(x, {})); };
  const Wire boxes = suppress({{net, c.real(op.input(0))},
                               {net, scores},
                               scalar(most),
                               scalar(c.real(op.input(3))),
                               scalar(c.real(op.input(4)))});
  const Wire count = net.add("Shape", {boxes});
  const Wire missing = net.add("Sub", {most, count});
  c.define(op.output(0), net.cast(fill_up(net, boxes, 1, missing), DType::Int32));
  if (gives_scores) c.define(op.output(1), fill_up(net, net.add("Gather", {scores, boxes}), 1, missing));
  c.define(op.output(gives_scores ? 2 : 1), net.cast(net.reshape(count, {}), DType::Int32));
}

/// Corners [1, anchors, 4], from offsets of the anchors' centres and logarithms of their sizes.
Wire decode_boxes(Converter& c, Op op, const custom_ops::Detection& options) {
  Network& net = c.net;
  const std::vector scales{options.y_scale, options.x_scale, options.height_scale, options.width_scale};
  const Wire codes = net.add(
      "Div", {net.slice(c.real(op.input(0)), 2, 0, 4), net.constant(Array::from_floats(DType::Float32, {4}, scales))});
  const std::vector<Wire> code = net.add(2, "Split", {codes}, {{"axis", 2}});
  const std::vector<Wire> anchor = net.add(2, "Split", {c.real(op.input(2))}, {{"axis", 1}});
  const Wire centre = net.add("Add", {net.add("Mul", {code[0], anchor[1]}), anchor[0]});
  const Wire half = net.add("Mul", {net.add("Mul", {net.add("Exp", {code[1]}), anchor[1]}), net.scalar(0.5)});
  return net.add("Concat", {net.add("Sub", {centre, half}), net.add("Add", {centre, half})}, {{"axis", 2}});
}

// The regular form suppresses within each class. The fast one gives each anchor its best class and suppresses once.
void detection_postprocess(Converter& c, Op op) {
  Network& net = c.net;
  const auto options = custom_ops::Detection::of(op);
  if (op.output_count() != 4) unsupported("it must have four results");
  if (options.classes_per_detection != 1) unsupported("it gives one class for each detection");
  const bool by_class = options.suppresses_per_class;
  const std::int64_t most = options.max_detections;

  const Wire corners = decode_boxes(c, op, options);
  const std::int64_t columns = op.input(1).shape()[2];
  const Wire class_scores = net.slice(c.real(op.input(1), {0, 2, 1}), 1, columns - options.classes, columns);
  const Wire scores = by_class ? class_scores : net.add("ReduceMax", {class_scores}, {{"axes", Ints{1}}});
  // TFLite keeps a score that equals the threshold.
  const float least_score = std::nextafter(options.min_score, -std::numeric_limits<float>::infinity());
  const Wire found =
      net.add("NonMaxSuppression", {corners, scores, net.ints({by_class ? options.detections_per_class : most}),
                                    net.scalar(options.max_overlap), net.scalar(least_score)});

  const Wire found_scores = net.add("GatherND", {scores, found});
  const Wire count = net.add("Min", {net.add("Shape", {found_scores}), net.ints({most})});
  const std::vector<Wire> best = net.add(2, "TopK", {found_scores, count});
  const Wire chosen = net.add("Gather", {found, best[1]});
  const Wire anchors = column(net, chosen, 2);
  const Wire best_classes = net.reshape(net.add("ArgMax", {class_scores}, {{"axis", 1}}), {-1});
  const Wire classes = by_class ? column(net, chosen, 1) : net.add("Gather", {best_classes, anchors});

  const Wire missing = net.add("Sub", {net.ints({most}), count});
  const auto define = [&](int index, Wire list, const Shape& shape) {
    op.output(index).set_shape(shape);
    c.define(op.output(index), net.reshape(fill_up(net, list, shape.rank() - 1, missing), shape.sizes()));
  };
  define(0, net.add("Gather", {net.squeeze(corners, {0}), anchors}), {1, most, 4});
  define(1, net.cast(classes, DType::Float32), {1, most});
  define(2, best[0], {1, most});
  op.output(3).set_shape({1});
  c.define(op.output(3), net.cast(count, DType::Float32));
}

}  // namespace

bool convert_detection(Converter& c, Op op) {
  if (op.is_any({OpCode::NonMaxSuppressionV4, OpCode::NonMaxSuppressionV5})) non_max_suppression(c, op);
  else if (op.custom_name() == custom_ops::Detection::name) detection_postprocess(c, op);
  else return false;
  return true;
}

}  // namespace tflpipe::onnx
