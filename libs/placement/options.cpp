#include "placement/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "placement/head.h"
#include "placement/operands.h"
#include "tflpipe/error.h"

namespace tflpipe::placement {
namespace {

constexpr std::size_t max_tensors_reported = 16;

Option<std::string> kernels_option() {
  return Option<std::string>("kernels", "The kernels that the firmware's TFLite Micro is built with", kernels_names[0])
      .with_words({std::begin(kernels_names), std::end(kernels_names)});
}

Option<ByteSize> margin_option() { return {"margin", "Bytes to add to the predicted arena", 0}; }

Value describe_peak(const Arena& arena) {
  Value::List tensors;
  for (const Tensor tensor : arena.peak_tensors) {
    if (tensors.size() == max_tensors_reported) break;
    tensors.emplace_back(Value::Map{{"name", tensor.name()}, {"bytes", runtime_bytes(tensor)}});
  }
  return Value::Map{{"operator", describe(arena.peak_op)}, {"bytes", arena.peak_bytes}, {"tensors", tensors}};
}

}  // namespace

std::int64_t Board::ram_for(const Arena& arena) const {
  return round_up(arena.total + std::min(margin, largest_size), arena_alignment);
}

std::vector<OptionSpec> with_board_options(std::vector<OptionSpec> own) {
  own.insert(own.end(), {kernels_option(), margin_option()});
  return own;
}

Board board_of(const PassContext& context) {
  const auto* name = std::ranges::find(kernels_names, context.get(kernels_option()));
  return {static_cast<Kernels>(name - std::begin(kernels_names)), context.get(margin_option()).bytes};
}

void report_arena(PassContext& context, const Arena& arena, const Board& board) {
  context.report("kernels", kernels_names[static_cast<int>(board.kernels)]);
  context.report("head_bytes", arena.head);
  context.report("tail_bytes", arena.tail);
  context.report("total_bytes", board.ram_for(arena));
  if (arena.peak_op) context.report("peak", describe_peak(arena));

  std::set<std::string> kinds;
  for (const Op op : arena.unknown_ops) kinds.insert(printable(op.kind()));
  if (kinds.empty()) return;
  context.warn(fmt::format("the arena leaves out what the kernels of {} allocate; allow for it with 'margin'",
                           fmt::join(kinds, ", ")));
}

}  // namespace tflpipe::placement
