#include "reshape_target.h"

#include <algorithm>

namespace tflpipe::edit {
namespace {

/// Entry `i` is the product of the sizes before axis `i`; the last is that of all.
Sizes leading_products(const Sizes& sizes) {
  Sizes products{1};
  for (const std::int64_t size : sizes) products.push_back(products.back() * size);
  return products;
}

std::optional<std::size_t> output_axis_of(std::size_t axis, const Sizes& from, const Sizes& to,
                                          std::optional<std::int64_t> batch) {
  const Sizes before = leading_products(to);
  const std::int64_t first = leading_products(from)[axis];
  const std::int64_t last = first * from[axis];
  const auto axes_where = [&](auto holds) {
    std::vector<std::size_t> axes;
    for (std::size_t j = 0; j < to.size(); ++j) {
      if (holds(j)) axes.push_back(j);
    }
    return axes;
  };

  // The axis itself, or the batch that was merged into it.
  const std::int64_t size = batch.value_or(from[axis]);
  const auto same =
      axes_where([&](std::size_t j) { return to[j] == size && before[j] >= first && before[j + 1] <= last; });
  if (!same.empty()) {
    // Axes of size 1 in a row keep their order.
    std::size_t place = 0;
    while (from[axis] == 1 && place < axis && from[axis - place - 1] == 1) ++place;
    return same[std::min(place, same.size() - 1)];
  }

  const auto around = axes_where([&](std::size_t j) { return first % before[j] == 0 && before[j + 1] % last == 0; });
  if (around.empty()) return batch && !to.empty() && first == 1 ? std::optional<std::size_t>(0) : std::nullopt;
  // An axis of size 1 may have gone into either neighbour. It is the later one, unless that holds just the features.
  const bool later_is_features = around.back() == to.size() - 1 && to.back() == from.back() && axis != from.size() - 1;
  return later_is_features ? around.front() : around.back();
}

}  // namespace

std::optional<Sizes> resized_target(const Sizes& from, const Sizes& to, const Sizes& resized,
                                    std::optional<std::int64_t> batch) {
  if (leading_products(from).back() == 0 || leading_products(from).back() != leading_products(to).back())
    return std::nullopt;
  Sizes target = to;
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (resized[axis] == from[axis]) continue;
    const std::optional<std::size_t> place = output_axis_of(axis, from, to, batch);
    if (!place || target[*place] * resized[axis] % from[axis] != 0) return std::nullopt;
    target[*place] = target[*place] * resized[axis] / from[axis];
  }
  return target;
}

}  // namespace tflpipe::edit
