#pragma once

// What an output is, as far as the graph shows it.

#include <cstdint>
#include <string>
#include <vector>

#include "tflpipe/graph.h"

namespace tflpipe::metrics {

/// A computed tensor whose elements reach the output by being moved alone, such as one operand of a concatenation.
struct Source {
  std::string name;
  OpCode producer{};
  std::int64_t channels = 1;

  /// From 0 to 1, whatever the samples.
  bool is_probability() const { return producer == OpCode::Logistic || producer == OpCode::Softmax; }
};

struct OutputForm {
  explicit OutputForm(Tensor output);

  /// One or more.
  std::vector<Source> sources;
  /// With several sources, the one of each element at the output's stored shape.
  std::vector<std::int64_t> source_of;
  /// One row of values for each entry of the batch.
  bool is_one_row = false;

  bool ends_in_softmax() const;
};

}  // namespace tflpipe::metrics
