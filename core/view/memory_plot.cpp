#include "view/memory_plot.h"

#include <fmt/core.h>

#include <algorithm>

#include "view/wording.h"

namespace tflpipe::view {
namespace {

constexpr double left = 78;
constexpr double right = 1040;
constexpr double top = 14;
constexpr double bottom = 206;
constexpr int most_ticks = 6;

}  // namespace

std::string plot_memory(const std::vector<MemoryCurve>& curves) {
  std::int64_t peak = 1;
  for (const MemoryCurve& curve : curves) {
    for (const std::int64_t bytes : curve.bytes) peak = std::max(peak, bytes);
  }
  // Powers of two are the round numbers of memory.
  std::int64_t tick = 1;
  while (peak > tick * most_ticks) tick *= 2;
  const std::int64_t ceiling = (peak + tick - 1) / tick * tick;
  const auto y_of = [&](std::int64_t bytes) {
    return bottom - ((bottom - top) * static_cast<double>(bytes) / static_cast<double>(ceiling));
  };

  std::string svg =
      fmt::format(R"(<svg class="plot" viewBox="0 0 {} {}" role="img" aria-label="Live memory by operator">)",
                  right + 8, bottom + 26);
  for (std::int64_t bytes = 0; bytes <= ceiling; bytes += tick) {
    svg += fmt::format(
        R"(<path class="grid" d="M{0} {1:.1f}H{2}"/><text x="{3}" y="{4:.1f}" text-anchor="end">{5}</text>)", left,
        y_of(bytes), right, left - 8, y_of(bytes) + 4, size_text(bytes));
  }
  for (const auto& [name, bytes] : curves) {
    std::string path = fmt::format("M{} {}", left, bottom);
    for (std::size_t index = 0; index < bytes.size(); ++index) {
      const double end = left + ((right - left) * static_cast<double>(index + 1) / static_cast<double>(bytes.size()));
      path += fmt::format("V{:.1f}H{:.1f}", y_of(bytes[index]), end);
    }
    svg += fmt::format(R"(<path class="curve {}" d="{}V{}"/>)", name, path, bottom);
  }
  return svg +
         fmt::format(
             R"(<text x="{0}" y="{2}">first operator</text><text x="{1}" y="{2}" text-anchor="end">last operator</text></svg>)",
             left, right, bottom + 18);
}

}  // namespace tflpipe::view
