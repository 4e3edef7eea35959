#pragma once

// The facts of operators that the graph itself needs, to keep effects in order.

#include "tflpipe/op_code.h"

namespace tflpipe {

inline bool draws_numbers(OpCode code) {
  return code == OpCode::RandomUniform || code == OpCode::RandomStandardNormal || code == OpCode::Multinomial;
}

inline bool always_has_effects(OpCode code) {
  switch (code) {
    case OpCode::AssignVariable:
    case OpCode::ReadVariable:
    case OpCode::VarHandle:
    case OpCode::Hashtable:
    case OpCode::HashtableFind:
    case OpCode::HashtableImport:
    case OpCode::HashtableSize:
    case OpCode::Delegate:
    case OpCode::StablehloCustomCall: return true;
    default: return draws_numbers(code);
  }
}

}  // namespace tflpipe
