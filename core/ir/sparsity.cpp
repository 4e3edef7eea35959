#include "ir/sparsity.h"

#include <cstring>

#include "tflpipe/error.h"

namespace tflpipe {
namespace {

constexpr std::int64_t max_dense_bytes = std::int64_t{1} << 32;

void require(bool condition, const char* problem) {
  if (!condition) throw ModelError(std::string("bad sparse encoding: ") + problem);
}

class Expansion {
 public:
  Expansion(const Sparsity& sparsity, const TensorType& type, const Bytes& stored)
      : levels_(sparsity.levels), stored_(stored), width_(bit_width(type.dtype) / 8) {
    measure_levels(sparsity, type.shape);
    require(width_ > 0, "its elements are not whole bytes");
    require(type.byte_size() <= max_dense_bytes, "its dense form is over 4 GiB");
    dense_ = Array::zeros(type.dtype, type.shape);
  }

  Array run() {
    if (dense_.size() != 0) visit(0, 0, 0);
    return dense_;
  }

 private:
  // Finds each level's extent, and how far one step along it moves in the dense array.
  void measure_levels(const Sparsity& sparsity, const Shape& shape) {
    const std::size_t rank = shape.rank();
    const std::size_t count = rank + sparsity.block_map.size();
    const std::vector<std::int64_t> order(sparsity.traversal_order.begin(), sparsity.traversal_order.end());
    require(count <= 2 * rank && levels_.size() == count && order.size() == count, "wrong number of dimensions");
    const auto permutation = Permutation::of(order);
    require(permutation.has_value(), "the traversal order is not a permutation");

    std::vector<std::int64_t> extents = shape.sizes();
    std::vector<std::int64_t> strides(rank, 1);
    for (std::size_t axis = rank; axis-- > 1;) strides[axis - 1] = strides[axis] * extents[axis];
    for (std::size_t block = 0; block < sparsity.block_map.size(); ++block) {
      const std::size_t axis = sparsity.block_map[block];
      const std::int64_t size = levels_[permutation->inverse()[static_cast<int>(rank + block)]].dense_size;
      require(axis < rank && size > 0 && extents[axis] % size == 0, "a block does not divide its dimension");
      extents.push_back(size);
      strides.push_back(strides[axis]);
      extents[axis] /= size;
      strides[axis] *= size;
    }
    extents_ = permutation->apply(extents);
    strides_ = permutation->apply(strides);
  }

  void visit(std::size_t depth, std::size_t position, std::int64_t offset) {
    if (depth == levels_.size()) {
      require((position + 1) * width_ <= stored_.size(), "too few stored elements");
      require(++written_ <= dense_.size(), "more elements than the tensor has");
      std::memcpy(dense_.mutable_bytes().data() + (offset * width_), stored_.data() + (position * width_), width_);
      return;
    }
    const Sparsity::Level& level = levels_[depth];
    if (!level.compressed) {
      for (std::int64_t index = 0; index < extents_[depth]; ++index) {
        visit(depth + 1, (position * extents_[depth]) + index, offset + (index * strides_[depth]));
      }
      return;
    }
    require(position + 1 < level.segments.values.size(), "too few segments");
    const std::size_t end = level.segments.values[position + 1];
    require(end <= level.indices.values.size(), "a segment ends past the indices");
    for (std::size_t entry = level.segments.values[position]; entry < end; ++entry) {
      const std::int64_t index = level.indices.values[entry];
      require(index >= 0 && index < extents_[depth], "an index is out of range");
      visit(depth + 1, entry, offset + (index * strides_[depth]));
    }
  }

  const std::vector<Sparsity::Level>& levels_;
  const Bytes& stored_;
  std::size_t width_;
  std::vector<std::int64_t> extents_;
  std::vector<std::int64_t> strides_;
  Array dense_;
  std::size_t written_ = 0;
};

}  // namespace

Array densify(const Sparsity& sparsity, const TensorType& type, const Bytes& stored) {
  return Expansion(sparsity, type, stored).run();
}

}  // namespace tflpipe
