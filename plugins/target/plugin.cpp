#include "tflpipe/plugin.h"

#include <fmt/format.h>

#include "targets/placement/options.h"
#include "tflpipe/format.h"
#include "transform/legalize.h"
#include "transform/verdict.h"

namespace tflpipe::targets {
namespace {

// The report names them all.
constexpr std::size_t most_names_in_message = 10;

struct TargetOptions {
  Option<Path> target =
      Option<Path>("target", "A shipped target, or the path of a profile").with_words(shipped_targets());
  Option<std::optional<std::string>> release{"release",
                                             "Allow only the operator versions of this LiteRT release, such as 2.4"};

  Target load(const PassContext& context) const {
    const std::optional<std::string> name = context.word(target);
    Target loaded = load_target(name ? *name : context.get(target).path, context.get(release).value_or(""));
    loaded.kernels = placement::kernels_of(context);
    return loaded;
  }
};

Pass check_target_pass(const TargetOptions& options) {
  return {.name = "check-target",
          .summary = "Fails if a target would refuse an operator or tensor, or leave it to the CPU",
          .options = {options.target, options.release, placement::kernels_option()},
          .run = [options](PassContext& context) {
            const Verdict verdict = judge(context.model(), options.load(context));
            context.report("problems", to_value(verdict));
            const std::string text = to_string(verdict, most_names_in_message);
            if (!verdict.findings.empty()) throw CheckError(text);
            context.note(text);
          }};
}

Pass legalize_pass(const TargetOptions& options) {
  std::vector<Rewrite> rewrites{{std::string(settle_shapes_name),
                                 "Fix dynamic sizes where the target needs that, and fold shape arithmetic",
                                 {},
                                 {}},
                                {std::string(narrow_indices_name),
                                 "Make the int64 result of ARG_MAX or ARG_MIN int32, even if it is an output",
                                 {},
                                 {}}};
  std::ranges::move(listed_lowerings(), std::back_inserter(rewrites));
  return {.name = "legalize",
          .summary = "Rewrites the operators that a target lacks into ones that it has",
          .fidelity = Fidelity::Close,
          .options = {options.target, options.release, placement::kernels_option()},
          .rewrites = std::move(rewrites),
          .run = [options](PassContext& context) { run_legalize(context, options.load(context)); }};
}

struct Budget {
  Option<std::optional<ByteSize>> bytes{"bytes", "The most that the file may take"};
  Option<std::optional<std::int64_t>> macs =
      Option<std::optional<std::int64_t>>("macs", "The most multiply-accumulates of one call").within(0);
  Option<std::optional<ByteSize>> ram{"ram", "The most that TFLite Micro's whole arena may take"};

  void check(PassContext& context) const {
    const Model& model = context.model();
    std::vector<std::string> excesses;
    bool any = false;
    const auto gate = [&](const OptionSpec& option, std::int64_t used, std::int64_t limit) {
      any = true;
      context.report(option.name, Value::Map{{"used", used}, {"limit", limit}});
      if (used > limit) excesses.push_back(fmt::format("{} is {}, over the budget of {}", option.name, used, limit));
    };
    if (const auto limit = context.get(bytes)) gate(bytes, std::ssize(write_tflite(model)), limit->bytes);
    if (const auto limit = context.get(macs)) gate(macs, tflpipe::macs(model), *limit);
    if (const auto limit = context.get(ram)) {
      const placement::Board board = placement::board_of(context);
      const placement::Arena arena = placement::predict_arena(model, board.kernels);
      placement::report_arena(context, arena, board);
      gate(ram, board.ram_for(arena), limit->bytes);
    }
    if (!any) context.warn("budget checks nothing: give bytes, macs or ram");
    if (!excesses.empty()) throw CheckError(fmt::to_string(fmt::join(excesses, "; ")));
  }
};

Pass budget_pass() {
  const Budget budget;
  return {.name = "budget",
          .summary = "Fails if the file's size, the MACs or the RAM is over a limit",
          .options = placement::with_board_options({budget.bytes, budget.macs, budget.ram}),
          .run = [budget](PassContext& context) { budget.check(context); }};
}

}  // namespace
}  // namespace tflpipe::targets

TFLPIPE_PLUGIN(registry) {
  const tflpipe::targets::TargetOptions options;
  registry.add(tflpipe::targets::check_target_pass(options));
  registry.add(tflpipe::targets::legalize_pass(options));
  registry.add(tflpipe::targets::budget_pass());
}
