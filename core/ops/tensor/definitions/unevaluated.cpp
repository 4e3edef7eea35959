// Operators that have neither a shape rule nor a kernel here.

#include "ops/conditions.h"

namespace tflpipe::tensor_ops {

void define_unevaluated(const DefineOp& define) {
  define(OpCode::EmbeddingLookupSparse, {}, LayoutSensitive, Data{{3, 4}}, Version{1, "1.5.0"});
  for (const OpCode code : {OpCode::HashtableLookup, OpCode::LshProjection, OpCode::SkipGram}) {
    define(code, {}, Version{1, "1.5.0"});
  }
  for (const OpCode code : {OpCode::ReduceWindow, OpCode::StablehloRngBitGenerator, OpCode::StablehloScatter}) {
    define(code, {}, Version{1, "2.15.0"});
  }
  for (const OpCode code :
       {OpCode::StablehloAdd, OpCode::StablehloGather, OpCode::StablehloMaximum, OpCode::StablehloMinimum,
        OpCode::StablehloMultiply, OpCode::StablehloPad, OpCode::StablehloReduceWindow}) {
    define(code, {}, Version{1, "2.16.0"});
  }
  for (const OpCode code :
       {OpCode::StablehloAnd, OpCode::StablehloCase, OpCode::StablehloCbrt, OpCode::StablehloShiftLeft}) {
    define(code, {}, Version{1, "2.17.0"});
  }
}

}  // namespace tflpipe::tensor_ops
