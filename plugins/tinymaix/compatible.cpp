#include "compatible.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "targets/source.h"
#include "tflpipe/builder.h"

namespace tflpipe::tinymaix {
namespace {

[[noreturn]] void give_up(Op op, std::string_view limit) {
  lowering::refuse("TinyMaix's own converter", op, fmt::format("{}; try without compatible=true", limit));
}

class OriginalConverter {
 public:
  OriginalConverter(Graph graph, const Format& format) : ops_(graph.ops()), result_{.network = {.format = format}} {
    values_[graph.inputs().front().id()] = 0;
  }

  CompatibleNetwork convert() && {
    for (int index = 0; index < std::ssize(ops_); ++index) translate(index);
    if (std::ranges::none_of(layers(), &TmdlLayer::is_output)) give_up(ops_.back(), "no layer writes the output");
    size_buffer();
    assign_offsets();
    find_misread_operands();
    for (const TmdlLayer& layer : layers()) find_faults(layer);
    return std::move(result_);
  }

 private:
  std::vector<TmdlLayer>& layers() { return result_.network.layers; }
  const Format& format() const { return result_.network.format; }
  void fault(Op op, std::string_view what) { result_.faults.push_back(fmt::format("{}: {}", describe(op), what)); }
  int value_of(Tensor tensor) const { return values_.contains(tensor.id()) ? values_.at(tensor.id()) : -1; }

  void translate(int index) {
    const Op op = ops_[index];
    if (op.is_any({OpCode::Shape, OpCode::StridedSlice, OpCode::Pack})) return;
    if (op.is(OpCode::Pad)) {
      const Op next = index + 1 < std::ssize(ops_) ? ops_[index + 1] : Op();
      const bool fuses = pads_image(op) && next.is_any({OpCode::Conv2D, OpCode::DepthwiseConv2D}) &&
                         next.input(0) == op.output() && next.get(attr::padding) == Padding::Valid;
      if (!fuses) give_up(op, "a PAD must be of rows and columns, and come just before a VALID convolution");
      return;
    }
    TmdlLayer layer = layer_for(op);
    const bool padded = index > 0 && ops_[index - 1].is(OpCode::Pad);
    if (padded) absorb_padding(layer, ops_[index - 1]);
    layer.input.value = value_of(ops_[padded ? index - 1 : index].input(0));
    if (op.is(OpCode::Add)) keep_farther_operand(layer, index);

    const int own_value = static_cast<int>(layers().size()) + 1;
    layer.output.value = own_value;
    layer.is_output = op.output().is_graph_output();
    values_[op.output().id()] = own_value;
    layers().push_back(std::move(layer));
  }

  TmdlLayer layer_for(Op op) {
    if (op.is_any({OpCode::Conv2D, OpCode::DepthwiseConv2D, OpCode::FullyConnected})) return weighted(op);
    const std::map<OpCode, LayerKind> kinds{{OpCode::Mean, LayerKind::Mean},
                                            {OpCode::Softmax, LayerKind::Softmax},
                                            {OpCode::Reshape, LayerKind::Reshape},
                                            {OpCode::Add, LayerKind::Add}};
    if (!kinds.contains(op.code())) give_up(op, "it has no such layer");
    if (op.is(OpCode::Mean) && constant_ints(op.input(1)) != std::vector<std::int64_t>{1, 2}) {
      give_up(op, "the axes must be [1,2]");
    }
    return {.kind = kinds.at(op.code()),
            .origin = op,
            .input = Operand::of(op.input(0)),
            .output = Operand::of(op.output())};
  }

  TmdlLayer weighted(Op op) {
    TmdlLayer layer = weighted_layer(op, format());
    if (layer.kind == LayerKind::Depthwise) layer.depth_multiplier = op.get(attr::depth_multiplier);
    if (layer.kind == LayerKind::Dense && format().is_fp8()) {
      for (double& bias : layer.bias) bias = static_cast<std::uint8_t>(static_cast<std::int64_t>(bias));
      fault(op, "its bias is cut to an unsigned byte before it becomes fp8");
    }
    return layer;
  }

  // The original measures from the index of the operator to those of the layers, which count fewer things.
  void keep_farther_operand(TmdlLayer& add, int op_index) {
    add.addend = Operand::of(add.origin.input(1));
    add.addend.value = value_of(add.origin.input(1));
    if (add.input.value <= 0 || add.addend.value <= 0) give_up(add.origin, "both operands must come from layers");
    const int first = add.input.value - 1;
    const int second = add.addend.value - 1;
    kept_.insert(std::abs(op_index - first) > std::abs(op_index - second) ? first : second);
  }

  void size_buffer() {
    std::int64_t keep_bytes = 0;
    for (int index = 0; index < std::ssize(layers()); ++index) {
      const TmdlLayer& layer = layers()[index];
      const std::int64_t read =
          layer.kind == LayerKind::Reshape ? 0 : align8(layer.input.dims.count() * format().element_bytes());
      result_.ping_pong_bytes = std::max(result_.ping_pong_bytes, read + written_bytes(layer, format()));
      if (!kept_.contains(index)) continue;
      if (layer.kind == LayerKind::Softmax) give_up(layer.origin, "its result cannot be kept for an ADD");
      keep_bytes = std::max(keep_bytes, written_bytes(layer, format()));
    }
    result_.network.buffer_bytes = result_.ping_pong_bytes + keep_bytes;
    if (keep_bytes > 0) {
      result_.faults.push_back(fmt::format("MDL_BUF_LEN is {}, but a static buffer needs {} bytes",
                                           result_.ping_pong_bytes, result_.network.buffer_bytes));
    }
  }

  void assign_offsets() {
    const std::int64_t keep_area = result_.ping_pong_bytes;
    std::int64_t previous = 0;
    // Where the previous result would lie if it were not kept.
    std::int64_t turn = 0;
    for (int index = 0; index < std::ssize(layers()); ++index) {
      TmdlLayer& layer = layers()[index];
      layer.input.offset = previous;
      layer.addend.offset = keep_area;
      if (layer.kind != LayerKind::Reshape) {
        turn = turn != 0 ? 0 : keep_area - written_bytes(layer, format());
        previous = kept_.contains(index) && previous != keep_area ? keep_area : turn;
      }
      layer.output.offset = previous;
    }
  }

  // Each layer is made to read its predecessor, and an ADD the keep area too, whatever the graph says.
  void find_misread_operands() {
    int previous = 0;
    int in_keep_area = -1;
    for (const TmdlLayer& layer : layers()) {
      const bool is_add = layer.kind == LayerKind::Add;
      const bool straight = layer.input.value == previous && (!is_add || layer.addend.value == in_keep_area);
      const bool swapped = is_add && layer.addend.value == previous && layer.input.value == in_keep_area;
      if (!straight && !swapped) fault(layer.origin, "it reads the wrong tensor, as the graph is not a chain");
      if (!straight && swapped && !layer.input.is_read_like(layer.addend)) {
        fault(layer.origin, "the scales of its operands are swapped");
      }
      if (layer.output.offset + written_bytes(layer, format()) > result_.network.buffer_bytes) {
        fault(layer.origin, "its result runs past the end of the buffer");
      }
      previous = layer.output.value;
      if (layer.output.offset == result_.ping_pong_bytes) in_keep_area = previous;
    }
  }

  void find_faults(const TmdlLayer& layer) {
    const Op op = layer.origin;
    const Activation activation = op.get(attr::activation);
    const bool clamps = format().is_int8() || format().is_fp8();
    const bool honoured = activation == Activation::Relu || (activation == Activation::Relu6 && clamps);
    if (activation != Activation::None && !(layer.is_convolution() && honoured)) {
      const bool as_relu = layer.is_convolution() && activation == Activation::Relu6;
      fault(op, as_relu ? "its RELU6 runs as RELU" : "its activation is dropped");
    }
    if (layer.is_convolution()) {
      const bool padded = layer.vertical.is_padded() || layer.horizontal.is_padded();
      const bool dilated = layer.vertical.dilation > 1 || layer.horizontal.dilation > 1;
      if (dilated || (layer.taps() == 1 && (padded || layer.kind == LayerKind::Depthwise))) {
        fault(op, "the runtime has no dilated, 1x1 depthwise or padded 1x1 convolution");
      }
      if (layer.scales.size() == 1 && layer.bias.size() > 1) fault(op, "all channels but the first get a scale of 0");
    }
    const bool many_rows = layer.input.dims.count() != layer.input.dims.channels;
    if (many_rows && (layer.kind == LayerKind::Dense || layer.kind == LayerKind::Softmax)) {
      fault(op, "only the first row of its input is read");
    }
    if (layer.kind == LayerKind::Dense && layer.scales.size() > 1) fault(op, "only its first weight scale is used");
    if (layer.kind == LayerKind::Softmax && op.get(attr::beta) != 1) fault(op, "its beta is dropped");
    if (layer.kind == LayerKind::Add && layer.input.dims != layer.addend.dims) fault(op, "it does not broadcast");
  }

  std::vector<Op> ops_;
  CompatibleNetwork result_;
  /// `Operand::value` by tensor id.
  std::map<int, int> values_;
  /// The layers whose results an ADD needs later.
  std::set<int> kept_;
};

}  // namespace

CompatibleNetwork convert_like_original(Graph graph, const Format& format) {
  return OriginalConverter(graph, format).convert();
}

std::string original_c_header(const CompatibleNetwork& converted, const Tmdl& file) {
  std::string text = fmt::format(
      "#ifndef __MODEL_FILE__H\r\n#define __MODEL_FILE__H\r\n\r\n#include <stdint.h>\r\n"
      "#define MDL_BUF_LEN ({})\r\n#define LBUF_LEN ({})\r\nconst uint8_t mdl_data[{}]={{\\\r\n\t",
      converted.ping_pong_bytes, file.layer_buffer_bytes, file.bytes.size());
  for (std::size_t i = 0; i < file.bytes.size(); ++i) {
    text += fmt::format("0x{:02x}, ", static_cast<unsigned char>(file.bytes[i]));
    if (i % 16 == 15) text += "\r\n\t";
  }
  return text + "\r};\r\n\r\n#endif\r\n";
}

}  // namespace tflpipe::tinymaix
