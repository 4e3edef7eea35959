#include "convert/interface.h"

#include <array>
#include <map>

#include "convert/conversions.h"
#include "convert/pictures.h"
#include "plan.h"

namespace tflpipe::quantizer {
namespace {

/// The tensor itself if it is quantised, else one that holds its values in integers of the given width.
Tensor integer_neighbour(Tensor tensor, int bits) {
  if (has_encoding(tensor) && bit_width(tensor.dtype()) == bits) return tensor;
  std::vector<Tensor> candidates;
  if (tensor.producer().is(OpCode::Dequantize)) candidates.push_back(tensor.producer().input(0));
  for (const auto& [reader, index] : tensor.producer() ? std::vector<Use>() : tensor.uses()) {
    if (reader.is(OpCode::Quantize)) candidates.push_back(reader.output());
  }
  Tensor widest;
  for (const Tensor candidate : candidates) {
    if (!has_encoding(candidate) || bit_width(candidate.dtype()) != bits) continue;
    if (!widest || candidate.quantization().scale() > widest.quantization().scale()) widest = candidate;
  }
  return widest;
}

TensorType interface_type(Tensor old, DType dtype, Range range) {
  if (dtype == DType::Float32) return {dtype, old.shape()};
  const Tensor neighbour = integer_neighbour(old, bit_width(dtype));
  return (neighbour ? Encoding::of(neighbour.type()).shifted_to(dtype) : Encoding::covering(range, dtype))
      .type(old.shape());
}

struct Succession {
  Tensor old;
  Tensor successor;
};

std::vector<Succession> retype(const Model& model, DType dtype, const InterfaceRange& range_of_tensor) {
  const auto range_for = [&](Tensor tensor) {
    return tensor.dtype() == dtype ? std::nullopt : range_of_tensor(tensor);
  };
  std::vector<Succession> successions;
  std::map<TensorId, Tensor> successors;
  const auto succeed = [&](Tensor old, Range range) {
    successions.push_back({old, add_successor(old, interface_type(old, dtype, range), "inner")});
    return successors[old] = successions.back().successor;
  };
  for (const Graph graph : entry_graphs(model)) {
    const std::vector<Tensor> inputs = graph.inputs();
    for (int index = 0; index < std::ssize(inputs); ++index) {
      const Tensor old = inputs[index];
      const auto range = range_for(old);
      if (!range) continue;
      const Tensor successor = succeed(old, *range);
      graph.replace_input(index, successor);
      add_conversion(successor, old);
    }
    const std::vector<Tensor> outputs = graph.outputs();
    for (int index = 0; index < std::ssize(outputs); ++index) {
      const Tensor old = outputs[index];
      const auto range = range_for(old);
      if (!range) continue;
      if (!successors.contains(old)) add_conversion(old, succeed(old, *range));
      graph.replace_output(index, successors[old]);
    }
  }
  return successions;
}

}  // namespace

void retype_interface(PassContext& context, DType dtype, const InterfaceRange& range_of_tensor,
                      const PictureScaling& scaling, std::span<const metrics::Feedback> fed_back) {
  metadata::Descriptions descriptions(context.model());
  std::set<TensorId> state;
  for (const auto [from, to] : fed_back) state.insert(context.model().main().inputs().at(to));
  const auto range_unless_state = [&](Tensor input) {
    return state.contains(input) ? std::nullopt : range_of_tensor(input);
  };
  if (dtype == DType::UInt8) take_raw_pixels(context, descriptions, range_unless_state, scaling);
  for (const auto& [old, successor] : retype(context.model(), dtype, range_of_tensor)) {
    for (const metadata::Side side : metadata::both_sides) descriptions.hand_over(side, old, successor);
    context.relate(old, successor, [type = successor.type(), scales = old.quantization()](const Array& value) {
      return quantize(dequantize(value, scales), type.dtype, type.quantization);
    });
  }
  descriptions.write(context);
  context.apply(std::array{merge_conversions()});
}

void round_interface(Model& model, DType dtype, const InterfaceRange& range_of_tensor) {
  std::set<TensorId> rounded;
  const auto range_if_float = [&](Tensor tensor) {
    return is_float32(tensor) ? range_of_tensor(tensor) : std::nullopt;
  };
  for (const Succession& succession : retype(model, dtype, range_if_float)) rounded.insert(succession.successor);
  retype(model, DType::Float32,
         [&](Tensor tensor) { return rounded.contains(tensor) ? std::optional(Range()) : std::nullopt; });
}

}  // namespace tflpipe::quantizer
