#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tflpipe::view {

/// The live bytes at each operator of one model.
struct MemoryCurve {
  /// Also the class that the page's style sheet colours it by.
  std::string name;
  std::vector<std::int64_t> bytes;
};

/// An `<svg>` element. Curves are stretched to one width, so that models with more and fewer operators line up.
std::string plot_memory(const std::vector<MemoryCurve>& curves);

}  // namespace tflpipe::view
