#include "integer/interface_ranges.h"

#include "convert/conversions.h"
#include "format/metadata/descriptions.h"

namespace tflpipe::quantizer {

InterfaceRanges::InterfaceRanges(const Model& model, const Statistics& statistics,
                                 std::span<const metrics::Feedback> fed_back)
    : statistics_(statistics) {
  for (const auto [from, to] : fed_back) {
    const Tensor output = model.main().outputs().at(from);
    const Tensor input = model.main().inputs().at(to);
    const std::optional<Range> going = (*this)(output);
    const std::optional<Range> coming = (*this)(input);
    if (going && coming) state_[output] = state_[input] = going->joined(*coming);
  }
}

std::optional<Range> InterfaceRanges::operator()(Tensor tensor) const {
  if (const auto shared = state_.find(tensor); shared != state_.end()) return shared->second;
  if (has_encoding(tensor)) return Encoding::of(tensor.type()).range();
  const TensorStatistics* seen = is_float32(tensor) ? statistics_.find(tensor) : nullptr;
  return seen != nullptr && !seen->unbounded ? std::optional(seen->range) : std::nullopt;
}

std::map<DType, std::set<TensorId>> integer_ports(const Model& model, const Settings& settings) {
  std::map<DType, std::set<TensorId>> ports;
  for (const Tensor port : ports_of(model)) {
    if (settings.io_for(port) != DType::Float32) ports[settings.io_for(port)].insert(port);
  }
  return ports;
}

void share_state_scales(PassContext& context, std::span<const metrics::Feedback> fed_back) {
  const Graph graph = context.model().main();
  metadata::Descriptions descriptions(context.model());
  for (const auto [from, to] : fed_back) {
    const Tensor output = graph.outputs().at(from);
    const Tensor input = graph.inputs().at(to);
    if (!has_encoding(output) || !has_encoding(input) || output.type().same_encoding(input.type())) continue;
    const Encoding going = Encoding::of(output.type());
    const Encoding coming = Encoding::of(input.type());
    if (coming.range().width() > going.range().width()) {
      const Tensor successor = add_successor(output, coming.type(output.shape()), "own_scale");
      add_conversion(output, successor);
      descriptions.hand_over(metadata::Side::Output, output, successor);
      graph.replace_output(static_cast<int>(from), successor);
    } else {
      const Tensor successor = add_successor(input, going.type(input.shape()), "own_scale");
      graph.replace_input(static_cast<int>(to), successor);
      add_conversion(successor, input);
      descriptions.hand_over(metadata::Side::Input, input, successor);
      context.relate(input, successor, [from = input.type(), to = successor.type()](const Array& value) {
        return metrics::recoded(value, from, to);
      });
    }
  }
  descriptions.write(context);
}

}  // namespace tflpipe::quantizer
