#pragma once

#include "converter.h"

namespace tflpipe::onnx {

/// An input and an output that carry a variable from one call to the next.
struct StatePair {
  std::string input;
  std::string output;
  /// What the model calls it.
  std::string variable;
  /// What the input takes on the first call.
  Array initial;
};

struct MainGraph {
  Body body;
  /// In the order of their ports, which follow the model's own.
  std::vector<StatePair> state;
  /// Where the result of each operator is to be found, if anything needs it.
  std::vector<std::pair<Tensor, Converter::Held>> results;
};

/// The main graph, with its inputs and outputs in their order and under their names. It changes the shapes
/// of the model's tensors, so give it a copy.
MainGraph convert_main_graph(Graph graph, Conversion& conversion);

}  // namespace tflpipe::onnx
