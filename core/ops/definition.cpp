#include "ops/definition.h"

namespace tflpipe {

#define TFLPIPE_DEFINITIONS(family, name) \
  namespace family {                      \
  void define_##name(const DefineOp&);    \
  }
#include "definition_files.inc"
#undef TFLPIPE_DEFINITIONS

namespace {

/// Indexed by the operator's number. One more, which is empty, stands for all other numbers.
const std::vector<OpDefinition>& all_definitions() {
  static const std::vector<OpDefinition> definitions = [] {
    std::vector<OpDefinition> by_code;
    const DefineOp define(by_code);
#define TFLPIPE_DEFINITIONS(family, name) family::define_##name(define);
#include "definition_files.inc"
    by_code.emplace_back();
    return by_code;
  }();
  return definitions;
}

}  // namespace

void OpDefinition::add(Trait trait) {
  traits.insert(trait);
  if (trait == Trait::Broadcasts) traits.insert(Trait::Elementwise);
  if (trait != Trait::Reduces) return;
  data = {{0}};
  axes = {Axes::InInput};
}

void OpDefinition::add(const Version& version) { versions.push_back(version); }

OpDefinition& DefineOp::start(OpCode code, const Implementation& implementation) const {
  const auto number = static_cast<std::size_t>(code);
  by_code_.resize(std::max(by_code_.size(), number + 1));
  static_cast<Implementation&>(by_code_[number]) = implementation;
  return by_code_[number];
}

const OpDefinition& definition_of(OpCode code) {
  const std::vector<OpDefinition>& definitions = all_definitions();
  return definitions[std::min(static_cast<std::size_t>(code), definitions.size() - 1)];
}

const OpDefinition* find_definition(OpCode code) {
  const OpDefinition& definition = definition_of(code);
  return definition.shapes ? &definition : nullptr;
}

bool has_property(Op op, Property property) { return op && definition_of(op.code()).properties.contains(property); }

std::vector<OpCode> codes_with(Trait trait) {
  return codes_where([trait](const OpDefinition& definition) { return definition.traits.contains(trait); });
}

std::vector<OpCode> codes_where(const std::function<bool(const OpDefinition&)>& holds) {
  std::vector<OpCode> codes;
  for (int number = 0; number < std::ssize(all_definitions()); ++number) {
    if (holds(all_definitions()[number])) codes.push_back(static_cast<OpCode>(number));
  }
  return codes;
}

}  // namespace tflpipe
