#include "targets/placement/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "targets/placement/head.h"
#include "targets/placement/operands.h"
#include "tflpipe/error.h"

namespace tflpipe::placement {
namespace {

constexpr std::size_t max_tensors_reported = 16;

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

Option<std::optional<std::string>> kernels_option() {
  return Option<std::optional<std::string>>(
             "kernels", "The kernels that the firmware's TFLite Micro is built with; by default all")
      .with_words({std::begin(kernels_names), std::end(kernels_names)});
}

Kernels kernels_of(const PassContext& context, Kernels unless_named) {
  const std::optional<std::string> name = context.get(kernels_option());
  return name ? static_cast<Kernels>(std::ranges::find(kernels_names, *name) - std::begin(kernels_names))
              : unless_named;
}

std::vector<OptionSpec> with_board_options(std::vector<OptionSpec> own) {
  own.insert(own.end(), {kernels_option(), margin_option()});
  return own;
}

Board board_of(const PassContext& context, Kernels unless_named) {
  return {kernels_of(context, unless_named), context.get(margin_option()).bytes};
}

std::string describe_kernels(const Arena& arena, const Board& board) {
  if (board.kernels != Kernels::All) return fmt::format("{} kernels", to_string(board.kernels));
  return fmt::format("{} kernels, enough for the others too", to_string(arena.kernels));
}

void report_arena(PassContext& context, const Arena& arena, const Board& board) {
  context.report("kernels", to_string(board.kernels));
  context.report("sized_for", to_string(arena.kernels));
  context.report("head_bytes", arena.head);
  context.report("tail_bytes", arena.tail);
  if (board.margin > 0) context.report("margin_bytes", board.margin);
  context.report("total_bytes", board.ram_for(arena));
  if (arena.peak_op) context.report("peak", describe_peak(arena));

  std::set<std::string> kinds;
  for (const Op op : arena.unknown_ops) kinds.insert(printable(op.kind()));
  if (kinds.empty()) return;
  context.warn(fmt::format("the arena leaves out what the kernels of {} allocate; allow for it with 'margin'",
                           fmt::join(kinds, ", ")));
}

}  // namespace tflpipe::placement
