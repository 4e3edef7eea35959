#pragma once

// MACE Micro on the bytes of a `.mace` file: it follows the graph's references through one arena of the stated size.
// It includes none of the printer's headers, so that a mistake there cannot cancel itself.

#include <vector>

#include "tflpipe/array.h"

namespace tflpipe::mace {

struct EngineRun {
  std::vector<Array> outputs;
  /// By position, what each operator wrote.
  std::vector<Array> results;
};

/// One call. Throws ModelError for a file that the runtime would refuse or get wrong.
EngineRun run_engine(const Bytes& file, const std::vector<Array>& inputs);

}  // namespace tflpipe::mace
