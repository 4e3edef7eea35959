#include "tflpipe/plugin.h"

#include <fmt/core.h>

#include <algorithm>

#include "fit.h"
#include "plan.h"
#include "simulate.h"
#include "tiling/emit.h"

namespace tflpipe::memory {
namespace {

using placement::Arena;
using placement::Board;
using placement::Kernels;

struct Options {
  Option<bool> in_place{"in_place", "Let results share the bytes of operands, where kernels allow that", true};
  Option<bool> overlap{"overlap", "Let convolutions write over input that they have read; reference kernels only",
                       false};
  Option<bool> reorder{"reorder", "Change the order of operators where that lowers the peak", true};
  Option<ByteSize> ram = Option<ByteSize>("ram", "The arena's size, or min for the smallest").with_words({"min"});
  Option<double> max_extra_macs =
      Option<double>("max_extra_macs", "The share by which tiles may raise the model's MACs", 0.05).within(0, 100);
};

std::string size_text(std::int64_t bytes) { return to_string(ByteSize{bytes}); }

/// With a shape, since the tensors of tiles have no useful names. Converters join the names of all that they fuse.
std::string peak_text(const Arena& arena) {
  constexpr std::size_t longest = 64;
  if (!arena.peak_op || arena.peak_tensors.empty()) return "";
  std::string op = describe(arena.peak_op);
  if (op.size() > longest) op = fmt::format("{:.{}}...'", op, longest);
  return fmt::format("; fullest at {}, where the largest tensor is {}", op,
                     to_string(arena.peak_tensors.front().shape()));
}

/// To ask for `overlap` is to name the reference kernels.
Board planned_board(const PassContext& context) {
  return placement::board_of(context, context.get(Options().overlap) ? Kernels::Reference : Kernels::All);
}

Rules rules_of(const PassContext& context) {
  const Options options;
  const Rules rules{planned_board(context).kernels, context.get(options.in_place), context.get(options.overlap)};
  if (rules.overlap && rules.kernels != Kernels::Reference) {
    throw UsageError("overlap rests on the loops of the reference kernels, and would give wrong results with CMSIS-NN");
  }
  return rules;
}

Arena report(PassContext& context, const Board& board) {
  Arena arena = placement::predict_arena(context.model(), board.kernels);
  placement::report_arena(context, arena, board);
  context.note(fmt::format("arena {} (head {}, tail {}) with {}{}", size_text(board.ram_for(arena)),
                           size_text(arena.head), size_text(arena.tail), describe_kernels(arena, board),
                           peak_text(arena)));
  return arena;
}

void require_sound_plan(const Model& model, const Rules& rules) {
  if (placement::is_compiled_by_vela(model)) return;
  if (const auto fault = find_fault_in_plan(model, rules)) throw CheckError("the memory plan is unsafe: " + *fault);
}

/// Plans the model as it is, but keeps a plan that it came with if that is sound and no larger.
void plan(PassContext& context, const Rules& rules) {
  Model& model = context.model();
  if (placement::is_compiled_by_vela(model)) return context.warn("the model keeps the memory plan that Vela gave it");
  const bool may_reorder = context.get(Options().reorder);
  if (!model.memory_plan().empty()) {
    Model trial = model;
    trial.set_memory_plan({});
    if (may_reorder) reorder_operators(trial, rules);
    place_tensors(trial, rules);
    const auto fault = find_fault_in_plan(model, rules);
    if (!fault && arena_head_bytes(model, rules.kernels) <= arena_head_bytes(trial, rules.kernels)) return;
    if (fault) context.warn(fmt::format("the model's own memory plan is replaced, since {}", *fault));
    model.set_memory_plan({});
  }
  if (may_reorder && reorder_operators(model, rules)) context.record("reorder", changed());
  place_tensors(model, rules);
  if (!model.memory_plan().empty()) context.record("place", changed());
}

Value describe_stage(const Network& network, const Stage& stage) {
  return Value::Map{{"from", describe(network.layers[stage.first].op)},
                    {"to", describe(network.layers[stage.last].op)},
                    {"bands", stage.bands},
                    {"columns", stage.columns},
                    {"reversed", stage.is_reversed}};
}

void tile(PassContext& context, const Rules& rules, const Goal& goal) {
  Model& model = context.model();
  // The network's handles must outlive the operators that tiles replace.
  const Model untiled = model;
  const Network network(untiled, rules);
  const std::vector<Stage> stages = choose_stages(untiled, network, goal);
  if (stages.empty()) return;
  tile_stages(model, network, stages);
  place_tensors(model, rules);

  Value::List described;
  for (const Stage& stage : stages) {
    context.record("tile", changed());
    described.push_back(describe_stage(network, stage));
  }
  const std::int64_t extra_macs = macs(model) - macs(untiled);
  context.report("stages", described);
  context.report("extra_macs", extra_macs);
  context.note(fmt::format("{} {} computed in tiles, for {:.1f}% more MACs", stages.size(),
                           stages.size() == 1 ? "stage is" : "stages are",
                           100.0 * extra_macs / std::max<std::int64_t>(macs(untiled), 1)));
}

void plan_memory(PassContext& context) {
  const Rules rules = rules_of(context);
  plan(context, rules);
  require_sound_plan(context.model(), rules);
  report(context, planned_board(context));
}

void fit_memory(PassContext& context) {
  const Options options;
  const Rules rules = rules_of(context);
  const Model& model = context.model();
  Goal goal{.ram = {},
            .max_extra_macs = static_cast<std::int64_t>(context.get(options.max_extra_macs) * macs(model)),
            .board = planned_board(context)};
  if (!context.word(options.ram)) goal.ram = context.get(options.ram).bytes;
  if (goal.ram) context.report("budget_bytes", *goal.ram);
  const auto fits = [&](const Arena& arena) { return goal.ram && goal.board.ram_for(arena) <= *goal.ram; };

  plan(context, rules);
  if (!fits(placement::predict_arena(model, rules.kernels)) && !placement::is_compiled_by_vela(model))
    tile(context, rules, goal);
  const Arena arena = report(context, goal.board);
  if (goal.ram && !fits(arena)) {
    const std::int64_t reached = goal.board.ram_for(arena);
    const bool is_float32 = !arena.peak_tensors.empty() && arena.peak_tensors.front().dtype() == DType::Float32;
    throw CheckError(fmt::format(
        "the model does not fit in {} ({} bytes): the smallest arena reached is {} ({} bytes){}{}{}",
        size_text(*goal.ram), *goal.ram, size_text(reached), reached, peak_text(arena),
        is_float32 ? "; in int8 (--set calibration=...) that would take a quarter" : "",
        rules.kernels == Kernels::All ? "; the firmware's own kernels (--set kernels=...) may need less" : ""));
  }
  require_sound_plan(model, rules);
}

void check_plan(PassContext& context) {
  require_sound_plan(context.model(), rules_of(context));
  if (context.model().memory_plan().empty()) context.note("the model has no memory plan to check");
  else if (placement::is_compiled_by_vela(context.model()))
    context.warn("a memory plan that Vela made cannot be checked");
  report(context, planned_board(context));
}

}  // namespace
}  // namespace tflpipe::memory

TFLPIPE_PLUGIN(registry) {
  using namespace tflpipe;
  using placement::with_board_options;
  const memory::Options options;
  registry.add({.name = "predict-arena",
                .summary = "Reports the arena that the model needs on TFLite Micro, and where it is fullest",
                .options = with_board_options({}),
                .run = [](PassContext& context) { memory::report(context, placement::board_of(context)); }});
  registry.add({.name = "plan-memory",
                .summary = "Orders operators and places tensors for the smallest TFLite Micro arena",
                .options = with_board_options({options.reorder, options.in_place, options.overlap}),
                .run = memory::plan_memory});
  registry.add({.name = "fit-memory",
                .summary = "Plans memory, and computes the largest layers in tiles until the arena fits a size",
                .options = with_board_options(
                    {options.ram, options.max_extra_macs, options.reorder, options.in_place, options.overlap}),
                .run = memory::fit_memory});
  registry.add({.name = "check-plan",
                .summary = "Fails if the model's offline memory plan would let one tensor corrupt another",
                .options = with_board_options({options.in_place, options.overlap}),
                .run = memory::check_plan});
}
