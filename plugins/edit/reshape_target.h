#pragma once

// What a RESHAPE meant, worked out from the sizes that it was written for.

#include <cstdint>
#include <optional>
#include <vector>

namespace tflpipe::edit {

using Sizes = std::vector<std::int64_t>;

/// A reshape took `from` to `to`; this is what it should give for `resized`, which has the rank of `from`.
///
/// An input axis is found in the output by the number of elements before it, and the output axis that is or contains
/// it grows with it. If `batch` is given, the change is one of the batch, whose old size that is: it may then also be
/// a factor of the axis that changed. Nothing if an axis was split in a way that leaves a choice.
std::optional<Sizes> resized_target(const Sizes& from, const Sizes& to, const Sizes& resized,
                                    std::optional<std::int64_t> batch);

}  // namespace tflpipe::edit
