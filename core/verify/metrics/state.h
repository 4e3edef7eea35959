#pragma once

// State that the app keeps: an output that it copies to an input before the next call.

#include <span>
#include <string>
#include <vector>

#include "tflpipe/model.h"

namespace tflpipe::metrics {

/// Positions in the main graph's interface.
struct Feedback {
  std::size_t output = 0;
  std::size_t input = 0;

  bool operator==(const Feedback&) const = default;
};

/// Reads `OUTPUT=INPUT` words, or `none`. Throws UsageError.
std::vector<Feedback> read_feedback(Graph graph, std::span<const std::string> words);

/// Throws CheckError if some outputs look like state, with the value of `option` that would say so.
void ask_about_feedback(Graph graph, std::string_view option);

/// Puts state in the place of an input's value, in that value's shape if it is as large.
void feed(Array& input, const Array& state);

/// The tensors that are fed back to.
std::vector<Tensor> fed_inputs(Graph graph, std::span<const Feedback> pairs);

}  // namespace tflpipe::metrics
