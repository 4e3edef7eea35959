// Operators whose result is their input's bytes.

#include "operators.h"
#include "ops/definition.h"

namespace tflpipe::c {

void add_views(Translations& table) {
  for (const OpCode code : codes_with(Trait::Reshapes))
    table[code] = [](Op op, Program& program) { program.alias(op.output(), op.input(0)); };
}

}  // namespace tflpipe::c
