#include "targets/placement/problem.h"

#include <algorithm>
#include <numeric>

namespace tflpipe::placement {

std::vector<std::int64_t> live_bytes(std::span<const Buffer> buffers) {
  int steps = 0;
  for (const Buffer& buffer : buffers) steps = std::max(steps, buffer.lifetime.last + 1);
  std::vector<std::int64_t> bytes(steps + 1);
  for (const auto& [size, lifetime] : buffers) {
    if (lifetime.last < std::max(lifetime.first, 0)) continue;
    bytes[std::max(lifetime.first, 0)] += size;
    bytes[lifetime.last + 1] -= size;
  }
  std::partial_sum(bytes.begin(), bytes.end(), bytes.begin());
  bytes.pop_back();
  return bytes;
}

}  // namespace tflpipe::placement
