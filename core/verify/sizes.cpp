#include "verify/sizes.h"

#include <algorithm>

namespace tflpipe {
namespace {

std::int64_t size_along(int axis, std::int64_t stored, Sizes sizes) {
  // A stored size of 1 is mostly a placeholder, and becomes a multiple of the unit, which strides divide.
  const auto grown = [&](std::int64_t unit, std::int64_t batch) {
    return axis == 0 ? stored + batch : stored - 1 + (unit * std::min(axis, 2));
  };
  switch (sizes) {
    case Sizes::Stored: return stored;
    case Sizes::Unequal: return stored + 1 + axis;
    case Sizes::Doubled: return 2 * stored;
    case Sizes::Picture: return grown(32, 1);
    case Sizes::PictureInOneBatch: return grown(32, 0);
    case Sizes::Large: return grown(128, 1);
    case Sizes::LargeInOneBatch: return grown(128, 0);
  }
  return stored;
}

}  // namespace

Shape sized(const Shape& declared, Sizes sizes) {
  if (!declared.has_rank() && sizes != Sizes::Stored) return sized(Shape({Dim(1, true), Dim(1, true)}), sizes);
  std::vector<Dim> dims = declared.dims();
  for (int axis = 0; axis < declared.rank(); ++axis) {
    dims[axis] = dims[axis].dynamic ? size_along(axis, dims[axis].size, sizes) : dims[axis].size;
  }
  return Shape(std::move(dims));
}

}  // namespace tflpipe
