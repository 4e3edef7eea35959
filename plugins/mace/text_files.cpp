#include <fmt/core.h>

#include <array>
#include <set>

#include "files.h"
#include "support/ctext.h"

namespace tflpipe::mace {
namespace {

Value describe(const Net& net, Reference reference) {
  constexpr std::array kinds{"operator", "input", "constant"};
  return Value::Map{{kinds.at(static_cast<std::size_t>(reference.kind)), reference.index},
                    {"packed", reference.packed()},
                    {"name", net.name_of(reference)}};
}

Value describe(const Net& net, const std::vector<Port>& ports) {
  Value::List list;
  for (const Port& port : ports) {
    list.emplace_back(
        Value::Map{{"name", port.name}, {"shape", port.shape.sizes()}, {"source", describe(net, port.source)}});
  }
  return list;
}

}  // namespace

std::string kernel_source(const Net& net, std::string_view stem) {
  std::set<std::string_view> headers;
  std::string objects;
  std::string array;
  for (std::size_t index = 0; index < net.operators.size(); ++index) {
    const Operator& op = net.operators[index];
    headers.insert(op.kernel.header);
    const std::string type = fmt::format("::micro::ops::{}", op.kernel.class_name);
    objects += fmt::format("{} op{};  // {}\n", op.kernel.needs_restart ? "Restarted<" + type + ">" : type, index,
                           ctext::literal(op.name));
    array += fmt::format("    &op{},\n", index);
  }
  std::string includes;
  for (const std::string_view header : headers) includes += fmt::format("#include \"micro/ops/{}\"\n", header);

  return fmt::format(
      R"(// The kernels of the MACE Micro model {file}, written by tflpipe.

#include "micro/base/types.h"
#include "micro/include/public/micro.h"
{includes}
namespace {{

using ::micro::mifloat;

// For a kernel that is only right on the first run after its set-up.
template <class Kernel>
struct Restarted : Kernel {{
  ::micro::MaceStatus Run() {{
    const ::micro::MaceStatus status = Kernel::OnInit();
    return status == ::micro::MACE_SUCCESS ? Kernel::Run() : status;
  }}
}};

// Kernels keep state, so each operator has its own.
{objects}
}}  // namespace

namespace {name}_mace {{

::micro::framework::Operator *kOpsArray[{count}] = {{
{array}}};

// `model` is the whole file, in RAM and aligned to 8 bytes. The runtime edits it, so each copy serves one call.
::micro::MaceStatus CreateEngine(uint8_t *model, uint32_t size, ::micro::MaceMicroEngine **engine) {{
  return ::micro::CreateMaceMicroEngineFromBinary(model, size, kOpsArray, {inputs}, engine);
}}

}}  // namespace {name}_mace
)",
      fmt::arg("file", ctext::literal(fmt::format("{}.mace", stem))), fmt::arg("includes", includes),
      fmt::arg("objects", objects), fmt::arg("name", ctext::identifier(stem)), fmt::arg("count", net.operators.size()),
      fmt::arg("array", array), fmt::arg("inputs", net.inputs.size()));
}

Value graph_description(const Net& net) {
  Value::List operators;
  for (const Operator& op : net.operators) {
    Value::List inputs;
    for (const Reference input : op.inputs) inputs.push_back(describe(net, input));
    operators.emplace_back(Value::Map{{"op_idx", operators.size()},
                                      {"name", op.name},
                                      {"type", op.kernel.type},
                                      {"kernel", op.kernel.class_name},
                                      {"inputs", inputs},
                                      {"arguments", op.arguments},
                                      {"output_shapes", Value::List{Value(op.shape.sizes())}},
                                      {"mem_offset", op.offset}});
  }
  Value::List constants;
  for (const Constant& constant : net.constants) {
    constants.emplace_back(Value::Map{{"name", constant.name},
                                      {"type", to_string(constant.value.dtype())},
                                      {"shape", constant.value.shape().sizes()}});
  }
  return Value::Map{{"inputs", describe(net, net.inputs)},
                    {"outputs", describe(net, net.outputs)},
                    {"input_op_idxs", net.input_readers()},
                    {"arena_bytes", net.arena_bytes},
                    {"scratch_bytes", net.scratch_bytes()},
                    {"operators", operators},
                    {"constants", constants}};
}

}  // namespace tflpipe::mace
