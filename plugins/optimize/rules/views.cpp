// Chains of transposes and reshapes; layout/rearrangement.h has the algebra.

#include <algorithm>

#include "layout/rearrangement.h"
#include "match/operands.h"
#include "rule.h"

namespace tflpipe::optimize {
namespace {

// transpose(transpose(x, p), q) -> transpose(x, p∘q)
Outcome merge_transposes(Op outer, Editor& editor) {
  const Op inner = source_of(outer.input(0));
  if (!inner.is(OpCode::Transpose)) return no_match();

  const auto first = constant_permutation(inner);
  const auto second = constant_permutation(outer);
  if (!first || !second) return decline("the permutation is computed at run time");
  if (!keeps_encoding(inner) || !keeps_encoding(outer)) return decline("it changes the scale");

  return editor.replace(outer, editor.transpose(inner.input(0), first->then(*second)));
}

// reshape(reshape(x), s) -> reshape(x, s), even where s is computed
Outcome merge_reshapes(Op outer, Editor& /*editor*/) {
  const Op inner = outer.input(0).producer();
  if (!has_trait(inner, Trait::Reshapes) || !is_pure(inner) || !keeps_encoding(inner)) return no_match();
  if (outer.input(0).use_count() > 1) return no_match();
  outer.set_input(0, inner.input(0));
  return changed();
}

// Views that others read stay, so only those that would go count as saved.
Outcome merge_views(Op last, Editor& editor) {
  constexpr std::size_t longest_chain = 6;
  std::vector<Op> views;
  std::optional<Rearrangement> best;
  Tensor best_source;
  std::int64_t best_saving = 0;
  Cost saved;
  bool would_go = true;
  for (Op view = last; views.size() < longest_chain && is_view(view); view = view.input(0).producer()) {
    views.insert(views.begin(), view);
    if (would_go) saved += Cost::of(view);
    would_go = would_go && view.input(0).use_count() == 1;

    Rearrangement whole(views);
    const Cost cost = whole.cost();
    if (!cost.improves_on(saved) || saved.weight - cost.weight <= best_saving) continue;
    best_saving = saved.weight - cost.weight;
    best = std::move(whole);
    best_source = view.input(0);
  }
  return best ? editor.replace(last, best->build(editor, best_source)) : no_match();
}

// view(f(view(x))) -> view(f(x)), for an f of one value that takes any shape
Outcome merge_views_across_function(Op last, Editor& editor) {
  const std::vector<Op> after = views_above(last.output());
  if (after.empty()) return no_match();
  const Op function = private_source_of(after.front().input(0));
  if (!has_trait(function, Trait::Elementwise) || function.input_count() != 1 || function.input(0).use_count() != 1) {
    return no_match();
  }
  const std::vector<Op> before = views_above(function.input(0));
  if (before.empty()) return no_match();

  const Tensor x = before.front().input(0);
  Rearrangement whole(function.output().type().with_shape(x.shape()));
  whole.then(before).then(after);
  Cost saved = cost_of(before);
  saved += cost_of(after);
  if (whole.cost().ops >= saved.ops || !whole.cost().improves_on(saved)) return no_match();
  return editor.replace(last, whole.build(editor, editor.copy(function, {x}).output()));
}

// One spelling lets other rules match, and is the one that every delegate takes.
Outcome spell_as_reshape(Op op, Editor& editor) {
  if (op.input(0).shape().rank() == op.output().shape().rank() || !keeps_encoding(op)) return no_match();
  if (data_inputs(op).size() > 1 || op.output_count() > 1) return no_match();
  if (!can_reshape_to(op.output().shape())) return decline("more than one size is only known at run time");
  return editor.replace(op, editor.reshape(op.input(0), op.output().shape()));
}

// reshape(reduce(x)) -> reduce(x), with keep_dims the other way
Outcome merge_reshape_into_reduction(Op reshape, Editor& editor) {
  const Op reduction = private_source_of(reshape.input(0));
  if (!has_trait(reduction, Trait::Reduces) || !keeps_encoding(reshape)) return no_match();
  const auto axes = named_axes(reduction);
  if (!axes || !can_reshape_to(reshape.output().shape())) return no_match();

  const bool keep = !reduction.get(attr::keep_dims);
  Shape shape = reduction.input(0).shape();
  std::for_each(axes->rbegin(), axes->rend(),
                [&](int axis) { shape = keep ? shape.with(axis, 1) : shape.without(axis); });
  if (shape != reshape.output().shape()) return no_match();
  if (reduction.is(OpCode::Mean) && reshape.output().type().is_quantized()) {
    return decline("runtimes round an integer MEAN differently with and without keep_dims");
  }
  const Attributes attributes = Attributes(reduction.attributes()).set(attr::keep_dims, keep);
  return editor.replace(reshape, editor.copy(reduction, reduction.inputs(), attributes).output());
}

}  // namespace

Rules view_rules() {
  const std::vector<OpCode> views = view_codes();
  return {
      {"merge-transposes", "Makes one TRANSPOSE, or none, of two", {OpCode::Transpose}, merge_transposes},
      {"merge-reshapes", "Makes one RESHAPE of two", {OpCode::Reshape}, merge_reshapes, AnyShape},
      {"merge-views", "Spells a chain of transposes and reshapes in the cheapest way", views, merge_views},
      {"merge-views-across-function", "Joins the transposes and reshapes on both sides of an elementwise function",
       views, merge_views_across_function, Late},
      {"spell-as-reshape",
       "Turns SQUEEZE, EXPAND_DIMS, and PACK or UNPACK of one tensor into RESHAPE",
       {OpCode::Squeeze, OpCode::ExpandDims, OpCode::Pack, OpCode::Unpack},
       spell_as_reshape},
      {"merge-reshape-into-reduction",
       "Replaces the RESHAPE after a reduction by keep_dims",
       {OpCode::Reshape},
       merge_reshape_into_reduction,
       Late},
  };
}

}  // namespace tflpipe::optimize
