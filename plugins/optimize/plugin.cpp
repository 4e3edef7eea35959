#include "tflpipe/plugin.h"

#include "optimizer.h"

namespace tflpipe::optimize {
namespace {

Rules joined(std::initializer_list<Rules> groups) {
  Rules all;
  for (const Rules& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

Pass make_pass(const char* name, const char* summary, RuleSet rule_set) {
  const Option<ByteSize> max_growth("max_growth", "The most that folding one operator may add to the file", 1024);
  const auto target =
      Option<std::optional<Path>>(
          "target", "The only runtime that the result must suit; by default TFLite Micro, XNNPACK and the GPU delegate")
          .with_words(targets::shipped_targets());
  Pass pass{.name = name,
            .summary = summary,
            .fidelity = rule_set.is_lossy ? Fidelity::Lossy : Fidelity::Close,
            .options = {max_growth, target},
            .rewrites = list_rewrites(rule_set)};
  pass.run = [rule_set = std::move(rule_set), max_growth, target](PassContext& context) {
    std::optional<std::string> profile = context.word(target);
    if (const std::optional<Path> file = profile ? std::nullopt : context.get(target)) profile = file->path;
    optimize_model(rule_set, context.get(max_growth).bytes, Runtimes(profile), context);
  };
  return pass;
}

void add_passes(Registry& registry) {
  const Rules folding = constant_rules();
  const Rules views = view_rules();
  const Rules simplifying =
      joined({no_op_rules(), views, slice_rules(), concatenation_rules(), conversion_rules(), arithmetic_rules()});
  // Spelled-out functions come first, before a part of one is folded elsewhere.
  const Rules fusing = joined({builtin_rules(), activation_rules(), padding_rules(), matrix_rules(), scaling_rules(),
                               centering_rules(), channel_order_rules(), batching_rules()});
  const Rules all = joined({folding, simplifying, fusing});

  registry.add(make_pass("optimize", "Runs fold-constants, simplify, choose-layout and fuse together until none gains",
                         {.rules = all, .merges_duplicates = true, .chooses_layout = true, .inlines_branches = true}));
  registry.add(make_pass("fold-constants", "Computes ahead of time what does not depend on the inputs",
                         {.rules = folding, .inlines_branches = true}));
  registry.add(make_pass("simplify", "Removes no-ops and duplicates, and shortens chains of operators",
                         {.rules = simplifying, .merges_duplicates = true}));
  registry.add(make_pass("choose-layout", "Removes transposes by choosing the layout of whole regions",
                         {.rules = views, .chooses_layout = true}));
  registry.add(make_pass("fuse", "Folds padding, scales and activations into layers, and recognises built-in functions",
                         {.rules = fusing}));
  registry.add(make_pass("approximate", "Does all that optimize does, and applies the rules that change results",
                         {.rules = joined({all, approximation_rules()}),
                          .merges_duplicates = true,
                          .chooses_layout = true,
                          .inlines_branches = true,
                          .is_lossy = true}));
}

}  // namespace
}  // namespace tflpipe::optimize

TFLPIPE_PLUGIN(registry) { tflpipe::optimize::add_passes(registry); }
