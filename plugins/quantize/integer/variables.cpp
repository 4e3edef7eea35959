#include "integer/variables.h"

#include <algorithm>

namespace tflpipe::quantizer {

Tensor variable_value(Op op) {
  if (op.is(OpCode::ReadVariable)) return op.output();
  return op.is(OpCode::AssignVariable) ? op.input(1) : Tensor();
}

std::vector<VariableOps> float_variables(const Model& model) {
  std::map<std::pair<std::string, std::string>, VariableOps> by_name;
  for (const Op op : all_ops(model)) {
    if (!variable_value(op)) continue;
    const Op handle = op.input(0).producer();
    if (!handle.is(OpCode::VarHandle)) return {};
    by_name[{handle.get(attr::container), handle.get(attr::shared_name)}].push_back(op);
  }
  std::vector<VariableOps> variables;
  for (const auto& [name, ops] : by_name) {
    if (std::ranges::all_of(ops, [](Op op) { return is_float32(variable_value(op)); })) variables.push_back(ops);
  }
  return variables;
}

}  // namespace tflpipe::quantizer
