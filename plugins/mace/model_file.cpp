#include <array>
#include <cstring>
#include <limits>

#include "files.h"
#include "records.h"
#include "tflpipe/error.h"

namespace tflpipe::mace {
namespace {

using List = Value::List;
using Map = Value::Map;

constexpr int float_type = 1;
constexpr int int32_type = 4;

Value shape_list(const Shape& shape) { return List{Value(Map{{"dims", shape.sizes()}})}; }

Value argument(const std::string& name, const Value& value) {
  const auto if_kind = [&](Value::Kind kind, const Value& otherwise) {
    return value.kind() == kind ? value : otherwise;
  };
  return Map{{"name", name},
             {"f", if_kind(Value::Kind::Real, 0.0)},
             {"i", if_kind(Value::Kind::Int, 0)},
             {"s", if_kind(Value::Kind::String, "")},
             {"floats", List()},
             {"ints", if_kind(Value::Kind::List, List())}};
}

Value operator_def(const Net& net, const Operator& op) {
  List inputs;
  for (const Reference input : op.inputs) inputs.emplace_back(net.name_of(input));
  List arguments{argument("T", float_type)};
  for (const auto& [name, value] : op.arguments) arguments.push_back(argument(name, value));
  return Map{{"inputs", inputs},
             {"outputs", std::vector{op.name}},
             {"name", op.name},
             {"type", op.kernel.type},
             {"device", 0},
             {"arguments", arguments},
             {"output_shapes", shape_list(op.shape)},
             {"output_types", std::vector{float_type}},
             {"quantization", List()},
             {"mem_offsets", std::vector{op.offset}}};
}

Value constant_def(const Constant& constant, std::size_t offset) {
  return Map{{"dims", constant.value.shape().sizes()},
             {"type", constant.value.dtype() == DType::Int32 ? int32_type : float_type},
             {"floats", List()},
             {"ints", List()},
             {"name", constant.name},
             {"offset", offset},
             {"element_count", constant.value.size()},
             {"scale", 0.0},
             {"zero_point", 0},
             {"min", 0.0},
             {"max", 0.0},
             {"quantized", 0},
             {"node_id", 0}};
}

Value port_infos(const std::vector<Port>& ports) {
  List infos;
  for (const Port& port : ports) {
    infos.emplace_back(Map{{"name", port.name},
                           {"node_id", 0},
                           {"dims", port.shape.sizes()},
                           {"max_bytes", port.shape.element_count() * 4},
                           {"type", float_type},
                           {"is_nhwc", 1},
                           {"scale", 0.0},
                           {"zero_point", 0}});
  }
  return infos;
}

std::string net_def(const Net& net, const List& constants) {
  List operators;
  for (const Operator& op : net.operators) operators.push_back(operator_def(net, op));
  return lay_out(Map{{"operators", operators},
                     {"arguments", List()},
                     {"constants", constants},
                     {"data_type", float_type},
                     {"inputs", port_infos(net.inputs)},
                     {"outputs", port_infos(net.outputs)}});
}

std::string graph(const Net& net) {
  List contexts;
  for (const Operator& op : net.operators) {
    List inputs;
    for (const Reference input : op.inputs) inputs.emplace_back(input.packed());
    contexts.emplace_back(
        Map{{"kernel", contexts.size()}, {"inputs", inputs}, {"output_shapes", shape_list(op.shape)}});
  }
  List outputs;
  for (const Port& output : net.outputs) outputs.emplace_back(output.source.packed());

  // For input n the runtime reads a list's worth of entries from entry n on. So the list goes round again past its
  // count, and every such window holds every reader.
  std::vector<int> readers = net.input_readers();
  const auto count = static_cast<std::uint32_t>(readers.size());
  for (std::size_t i = 0; count > 0 && i + 1 < net.inputs.size(); ++i) readers.push_back(readers[i]);
  std::string bytes = lay_out(Map{{"contexts", contexts}, {"input_op_idxs", readers}, {"outputs", outputs}});
  constexpr std::size_t count_field = 8;
  std::memcpy(&bytes[count_field], &count, sizeof count);
  return bytes;
}

}  // namespace

std::string model_file(const Net& net) {
  std::string weights;
  List constants;
  for (const Constant& constant : net.constants) {
    constants.push_back(constant_def(constant, weights.size()));
    weights += constant.value.bytes().text().substr(0, constant.value.size() * 4);
  }

  std::array<std::int64_t, 6> header{};
  std::string file(sizeof header, '\0');
  const auto append = [&](const std::string& part) {
    file.resize((file.size() + 7) / 8 * 8);
    file += part;
    return std::ssize(file) - std::ssize(part);
  };
  header = {append(net_def(net, constants)),
            append(graph(net)),
            append(weights),
            std::ssize(file),
            net.arena_bytes,
            net.scratch_bytes()};
  if (std::max(header[3], net.arena_bytes) > std::numeric_limits<std::int32_t>::max()) {
    throw ModelError("MACE Micro holds at most 2 GiB of model and 2 GiB of activations");
  }
  std::memcpy(file.data(), header.data(), sizeof header);
  return file;
}

}  // namespace tflpipe::mace
