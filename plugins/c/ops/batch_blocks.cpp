// SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND, where the optimiser could not make a dilated convolution of them.

#include <algorithm>

#include "operators.h"
#include "ops/copies.h"
#include "tflpipe/builder.h"

namespace tflpipe::c {
namespace {

/// Copies from the cells of `space` to their places in `batch`. Along each axis there are up to three boxes: the rest
/// of the block that the margin ends in, whole blocks, and the start of a last one.
Copies copies_to_batch(const Shape& space, const Shape& batch, const std::vector<std::int64_t>& blocks,
                       const std::vector<std::int64_t>& margins) {
  const StridedView cells = StridedView::of(space.sizes());
  const StridedView places = StridedView::of(batch.sizes());
  const auto add_axis = [](Copy& copy, std::int64_t size, std::int64_t from, std::int64_t to) {
    copy.from.sizes.push_back(size);
    copy.to.sizes.push_back(size);
    copy.from.strides.push_back(from);
    copy.to.strides.push_back(to);
  };
  Copies boxes(1);
  std::int64_t phase_stride = batch.element_count();
  for (int axis = 0; axis < space.rank(); ++axis) {
    const std::int64_t step = cells.strides[axis];
    if (axis == 0 || axis > std::ssize(blocks)) {
      for (Copy& box : boxes) add_axis(box, space[axis], step, places.strides[axis]);
      continue;
    }
    const std::int64_t block = blocks[axis - 1];
    phase_stride /= block;
    Copies cut;
    for (std::int64_t cell = 0; cell < space[axis];) {
      const std::int64_t padded = cell + margins[2 * static_cast<std::size_t>(axis - 1)];
      const std::int64_t phases = std::min(block - (padded % block), space[axis] - cell);
      const std::int64_t count = phases == block ? (space[axis] - cell) / block : 1;
      for (Copy box : boxes) {
        box.from.offset += cell * step;
        box.to.offset += (padded / block * places.strides[axis]) + (padded % block * phase_stride);
        add_axis(box, count, block * step, places.strides[axis]);
        add_axis(box, phases, step, phase_stride);
        cut.push_back(std::move(box));
      }
      cell += count * phases;
    }
    boxes = std::move(cut);
  }
  return boxes;
}

void translate_batch_blocks(Op op, Program& program) {
  const auto blocks = constant_ints(op.input(1));
  const auto margins = constant_ints(op.input(2));
  if (!blocks || !margins) throw Unsupported("its blocks or margins are not constant");
  const Shape& input = op.input(0).shape();
  const Shape& output = op.output().shape();
  Copies copies;
  if (op.is(OpCode::BatchToSpaceNd)) {
    copies = copies_to_batch(output, input, *blocks, *margins);
    for (Copy& copy : copies) std::swap(copy.from, copy.to);
  } else {
    if (input.element_count() > 0) copies = copies_to_batch(input, output, *blocks, *margins);
    const StridedView all = StridedView::of(output.sizes());
    if (input.element_count() < output.element_count())
      copies.insert(copies.begin(), {Copy::real_zero, StridedView{}.broadcast_to(all.sizes), all});
  }
  program.add(copy_node(op.output(), copies, program));
}

}  // namespace

void add_batch_blocks(Translations& table) {
  table[OpCode::SpaceToBatchNd] = table[OpCode::BatchToSpaceNd] = translate_batch_blocks;
}

}  // namespace tflpipe::c
