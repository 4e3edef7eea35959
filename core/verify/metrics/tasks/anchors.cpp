#include "verify/metrics/tasks/anchors.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <ranges>

#include "tflpipe/error.h"

namespace tflpipe::metrics {
namespace {

constexpr int most_in_a_cell = 64;

struct Size {
  float width;
  float height;
};

/// With no `sizes`, one anchor as large as its cell.
void add_level(std::vector<Anchor>& anchors, const data::PictureLayout& picture, int stride, int count,
               const std::vector<Size>& sizes = {}) {
  const int rows = ((picture.height - 1) / stride) + 1;
  const int columns = ((picture.width - 1) / stride) + 1;
  const Size cell{1 / static_cast<float>(columns), 1 / static_cast<float>(rows)};
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      for (int index = 0; index < count; ++index) {
        const Size size = sizes.empty() ? cell : sizes[index];
        anchors.push_back({(static_cast<float>(column) + 0.5F) * cell.width,
                           (static_cast<float>(row) + 0.5F) * cell.height, size.width, size.height});
      }
    }
  }
}

}  // namespace

std::vector<Anchor> grid_anchors(const std::string& grid, const data::PictureLayout& picture) {
  std::vector<Anchor> anchors;
  for (const auto level : std::views::split(grid, '+')) {
    const std::string text(level.begin(), level.end());
    const char* const end = text.data() + text.size();
    int stride = 0;
    int count = 1;
    auto parsed = std::from_chars(text.data(), end, stride);
    if (parsed.ptr != end && *parsed.ptr == 'x') parsed = std::from_chars(parsed.ptr + 1, end, count);
    if (parsed.ec != std::errc() || parsed.ptr != end || stride < 1 || count < 1 || count > most_in_a_cell) {
      throw UsageError(fmt::format("task: grid takes strides and the anchors of each cell, such as 8x2+16x6, not '{}'",
                                   printable(grid)));
    }
    add_level(anchors, picture, stride, count);
  }
  return anchors;
}

std::vector<Anchor> ssd_anchors(const data::PictureLayout& picture) {
  constexpr int levels = 6;
  const auto scale = [](int level) { return level == levels ? 1 : 0.2F + (0.15F * static_cast<float>(level)); };
  const auto size = [](float side, float ratio) { return Size{side * std::sqrt(ratio), side / std::sqrt(ratio)}; };
  std::vector<Anchor> anchors;
  add_level(anchors, picture, 16, 3, {size(0.1F, 1), size(scale(0), 2), size(scale(0), 0.5F)});
  for (int level = 1; level < levels; ++level) {
    const float side = scale(level);
    add_level(anchors, picture, 16 << level, 6,
              {size(side, 1), size(side, 2), size(side, 0.5F), size(side, 3), size(side, 1.0F / 3),
               size(std::sqrt(side * scale(level + 1)), 1)});
  }
  return anchors;
}

}  // namespace tflpipe::metrics
