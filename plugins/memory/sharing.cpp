#include "sharing.h"

#include <algorithm>
#include <optional>

#include "ops/axis_map.h"
#include "sweep.h"
#include "targets/operands.h"
#include "targets/placement/operands.h"

namespace tflpipe::memory {
namespace {

using placement::runtime_bytes;
using placement::Sharing;

/// The byte at which a slice starts, if it is one unbroken run of its input.
std::optional<std::int64_t> start_of_run(Op slice) {
  const auto ranges = slice_ranges(slice);
  if (!ranges) return std::nullopt;
  const Shape& shape = slice.input(0).shape();
  std::int64_t start = 0;
  std::int64_t count = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const SliceRange& range = ranges->at(axis);
    if ((range.stride != 1 && range.count != 1) || (count != 1 && range.count != shape[axis])) return std::nullopt;
    start = (start * shape[axis]) + range.begin;
    count *= range.count;
  }
  if (count != slice.output().shape().element_count()) return std::nullopt;
  return start * bit_width(slice.output().dtype()) / 8;
}

/// Whether the parts, one after the other, are the bytes of the whole: only axes of size 1 precede the one that is cut.
bool are_consecutive(const std::vector<Tensor>& parts, Tensor whole) {
  const Shape& shape = whole.shape();
  int axis = 0;
  while (axis < shape.rank() - 1 && shape[axis] == 1) ++axis;
  std::int64_t bytes = 0;
  for (const Tensor part : parts) {
    if (!part || shape.rank() == 0 || part.shape().rank() != shape.rank()) return false;
    if (part.shape().with(axis, 0).sizes() != shape.with(axis, 0).sizes()) return false;
    bytes += runtime_bytes(part);
  }
  return bytes == runtime_bytes(whole);
}

class Finder {
 public:
  Finder(Graph main, const placement::Head& head) : head_(head), buffer_of_(main.tensor_id_limit(), -1) {
    for (int buffer = 0; buffer < std::ssize(head.tensors); ++buffer) {
      const Tensor tensor = head.tensors[buffer];
      if (tensor.graph() == main && bit_width(tensor.dtype()) >= 8) buffer_of_[tensor.id()] = buffer;
    }
  }

  void offer_joined_parts(Op op) {
    if (op.is(OpCode::Concatenation) && has_trait(op, Trait::MovesData)) offer_parts(op.inputs(), op.output());
  }

  void offer_views(Op op) {
    if (!has_trait(op, Trait::MovesData)) return;
    if (has_trait(op, Trait::Reshapes)) {
      if (runtime_bytes(op.output()) == runtime_bytes(op.input(0))) offer_inside(op.output(), op.input(0), 0);
    } else if (targets::splits(op)) {
      offer_parts(op.outputs(), op.input(data_index(op)));
    } else if (const auto start = start_of_run(op)) {
      offer_inside(op.output(), op.input(0), *start);
    }
  }

  void offer_replacements(Op op) {
    if (has_trait(op, Trait::Reshapes)) return;
    for (const Tensor input : op.inputs()) {
      if (can_overwrite(op, input)) offer_on_last_read(Sharing::Kind::Replaces, op, input, 0);
    }
  }

  void offer_trailing(Op op) {
    const auto sweep = sweep_of(op);
    if (!sweep || op.input(0).shape()[0] != 1 || std::ranges::count(op.inputs(), op.input(0)) != 1) return;
    offer_on_last_read(Sharing::Kind::Trails, op, op.input(0), -sweep->lead());
  }

  std::vector<Sharing> take() { return std::move(sharings_); }

 private:
  void offer_parts(const std::vector<Tensor>& parts, Tensor whole) {
    if (!whole || !are_consecutive(parts, whole)) return;
    std::int64_t offset = 0;
    for (const Tensor part : parts) {
      offer_inside(part, whole, offset);
      offset += runtime_bytes(part);
    }
  }

  void offer_inside(Tensor guest, Tensor host, std::int64_t offset) {
    const int inner = buffer_of_[guest.id()];
    const int outer = buffer_of_[host.id()];
    if (inner < 0 || outer < 0 || offset % placement::arena_alignment != 0) return;
    sharings_.push_back({Sharing::Kind::Inside, inner, outer, offset});
  }

  void offer_on_last_read(Sharing::Kind kind, Op op, Tensor input, std::int64_t offset) {
    const int guest = buffer_of_[op.output().id()];
    const int host = buffer_of_[input.id()];
    if (guest < 0 || host < 0 || input.is_graph_output()) return;
    if (head_.buffers[host].lifetime.last != head_.buffers[guest].lifetime.first) return;
    sharings_.push_back({kind, guest, host, offset});
  }

  const placement::Head& head_;
  std::vector<int> buffer_of_;
  std::vector<Sharing> sharings_;
};

}  // namespace

bool can_overwrite(Op op, Tensor operand) {
  if (!operand || !has_trait(op, Trait::InPlace)) return false;
  if (operand != op.input(0) && !has_trait(op, Trait::Elementwise)) return false;
  return placement::elements(operand) == placement::elements(op.output()) &&
         bit_width(operand.dtype()) == bit_width(op.output().dtype());
}

std::vector<Sharing> find_sharings(Graph main, const placement::Head& head, const Rules& rules) {
  Finder finder(main, head);
  const std::vector<Op> ops = main.ops();
  if (rules.in_place) {
    for (const Op op : ops) finder.offer_joined_parts(op);
    for (const Op op : ops) finder.offer_views(op);
    for (const Op op : ops) finder.offer_replacements(op);
  }
  if (rules.overlap) {
    for (const Op op : ops) finder.offer_trailing(op);
  }
  return finder.take();
}

}  // namespace tflpipe::memory
