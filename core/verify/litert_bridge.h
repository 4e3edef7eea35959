#pragma once

// Asks the user's own LiteRT or TensorFlow, through a Python script in a child process. The interpreter is
// `$TFLPIPE_PYTHON`, or else `python3`. Each function throws Error if neither package can be imported.

#include <optional>
#include <string>
#include <vector>

#include "tflpipe/model.h"

namespace tflpipe::litert {

/// One call of a graph: the main one, or that of a signature. Arrays are in the order of the graph's inputs or outputs.
struct Call {
  Graph graph;
  std::vector<Array> inputs;
};

struct Outputs {
  /// Why the runtime could not load or run the model; else there is a list for each call.
  std::optional<std::string> refusal{};
  std::vector<std::vector<Array>> calls{};
  /// Such as "tensorflow 2.19.1".
  std::string runtime{};
};

/// Makes the calls in order on one interpreter, with the reference kernels where the model allows.
Outputs run(const Bytes& file, const std::vector<Call>& calls);

struct Latency {
  std::string runtime;
  /// The shortest call of each file, in milliseconds.
  std::vector<double> milliseconds;
};

/// Times the files' main graphs in turns, on one thread, with the runtime's default delegate.
/// Throws ModelError if the runtime refuses one.
Latency time(const std::vector<Bytes>& files);

}  // namespace tflpipe::litert
