#include "sweep.h"

#include <algorithm>

#include "targets/operands.h"
#include "targets/placement/head.h"
#include "targets/placement/operands.h"
#include "tflpipe/builder.h"

namespace tflpipe::memory {
namespace {

/// The writes' lead over the reads is linear between these cells, so it is largest at one of them.
std::array<std::int64_t, 5> corners(const Sweep::Axis& axis) {
  const std::int64_t inside = axis.pad / axis.window.stride;
  std::array<std::int64_t, 5> cells{0, inside - 1, inside, inside + 1, axis.output - 1};
  for (std::int64_t& cell : cells) cell = std::clamp<std::int64_t>(cell, 0, axis.output - 1);
  return cells;
}

bool is_image(Tensor tensor) {
  return placement::rank_of(tensor) == 4 && placement::elements(tensor) > 0 && bit_width(tensor.dtype()) >= 8;
}

/// Whether the stored output size is the one that the kernel's own arithmetic gives.
bool is_consistent(const Sweep::Axis& axis) {
  const Window& window = axis.window;
  return window.size > 0 && window.stride > 0 && window.dilation > 0 &&
         (window.padding == Padding::Same || window.extent() <= axis.input) &&
         window.output_size(axis.input).size == axis.output;
}

}  // namespace

std::int64_t Sweep::lead() const {
  const auto read_from = [&](std::int64_t y, std::int64_t x) {
    const auto cell = [](const Axis& axis, std::int64_t i) { return std::max<std::int64_t>(axis.first_tap(i), 0); };
    return ((cell(axes[0], y) * axes[1].input) + cell(axes[1], x)) * input_pixel_bytes;
  };
  std::int64_t lead = 0;
  for (const std::int64_t y : corners(axes[0])) {
    for (const std::int64_t x : corners(axes[1])) {
      // Each channel of a pixel reads its window anew, and under top padding the next row starts over.
      const std::int64_t written_to = ((y * axes[1].output) + x + 1) * output_pixel_bytes;
      lead = std::max(lead, written_to - std::min(read_from(y, x), read_from(y + 1, 0)));
    }
  }
  return placement::round_up(lead, placement::arena_alignment);
}

std::optional<Sweep> sweep_of(Op op) {
  const Tensor input = op.input(0);
  const Tensor output = op.output();
  if (!is_image(input) || !is_image(output) || input.shape()[0] != output.shape()[0]) return std::nullopt;
  const auto pixel_bytes = [](Tensor image) { return image.shape()[3] * bit_width(image.dtype()) / 8; };
  Sweep sweep{{{{input.shape()[1], output.shape()[1]}, {input.shape()[2], output.shape()[2]}}},
              pixel_bytes(input),
              pixel_bytes(output)};

  if (targets::pads_with_value(op)) {
    const auto amounts = constant_ints(op.input(1));
    if (!amounts || amounts->size() != 8 || std::ranges::min(*amounts) < 0) return std::nullopt;
    for (int axis = 0; axis < 4; ++axis) {
      const std::int64_t added = output.shape()[axis] - input.shape()[axis];
      if (added - (*amounts)[2 * axis] != (*amounts)[(2 * axis) + 1]) return std::nullopt;
    }
    sweep.axes[0].pad = (*amounts)[2];
    sweep.axes[1].pad = (*amounts)[4];
    return sweep;
  }

  const std::optional<Window2D> window = window_of(op);
  if (!window || targets::is_transposed(op)) return std::nullopt;
  sweep.axes[0].window = window->height;
  sweep.axes[1].window = window->width;
  if (!std::ranges::all_of(sweep.axes, is_consistent)) return std::nullopt;
  for (Sweep::Axis& axis : sweep.axes) axis.pad = axis.window.pad_before(axis.input);
  return sweep;
}

}  // namespace tflpipe::memory
