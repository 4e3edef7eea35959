#pragma once

// A tensor's description is free text, and often repeats its size, type or range.

#include <string>
#include <string_view>
#include <vector>

namespace tflpipe::metadata {

/// What no longer holds of a tensor.
struct Outdated {
  /// Their signs do not count.
  std::vector<double> numbers;
  /// In lower case; parts of words count too.
  std::vector<std::string_view> words;
};

/// `text` without the sentences that mention any of it.
std::string without_outdated(std::string_view text, const Outdated& outdated);

}  // namespace tflpipe::metadata
