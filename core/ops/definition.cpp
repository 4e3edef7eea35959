#include "ops/definition.h"

#include <unordered_map>

namespace tflpipe {
namespace {

std::unordered_map<OpCode, OpDefinition> all_definitions() {
  std::unordered_map<OpCode, OpDefinition> definitions;
  const DefineOp define = [&](OpCode code, OpDefinition definition) { definitions[code] = std::move(definition); };
  define_network_ops(define);
  define_tensor_ops(define);
  return definitions;
}

}  // namespace

const OpDefinition* find_definition(OpCode code) {
  static const auto definitions = all_definitions();
  const auto found = definitions.find(code);
  return found == definitions.end() ? nullptr : &found->second;
}

}  // namespace tflpipe
