#include "layout/layout_change.h"

#include <algorithm>

namespace tflpipe::optimize {
namespace {

constexpr int outside = -1;

Rearrangement way_back(Tensor tensor, const Layout& layout) {
  Rearrangement result(tensor.type().with_shape(layout.apply(tensor.shape())), tensor.producer());
  result.then(layout.inverse());
  return result;
}

// A constant that broadcasts keeps its rank where leading unit axes allow, since delegates expect a slope or a bias so.
Tensor lay_out_constant(const Builder& builder, Tensor constant, const Layout& layout, bool broadcasts) {
  return move_constant(builder, constant, [&](Tensor stored) {
    Shape shape = layout.apply(stored.shape());
    while (broadcasts && shape.rank() > stored.shape().rank() && shape[0] == 1) shape = shape.without(0);

    Ints order;
    for (const int source : layout.sources()) {
      if (source != Layout::none) order.push_back(source);
    }
    for (int axis = 0; axis < layout.old_rank(); ++axis) {
      if (layout.place_of(axis) == Layout::none) order.push_back(axis);
    }
    if (!stored.quantization().empty() || std::ranges::count(shape.dims(), Dim(1)) + 1 < shape.rank()) {
      stored = builder.transpose(stored, Permutation::of(order).value());
    }
    return builder.reshape(stored, shape);
  });
}

// Later regions count uses, so what an edit leaves unused must go at once.
void remove_if_unused(Tensor tensor) {
  if (!tensor.exists() || tensor.use_count() > 0 || tensor.is_graph_input()) return;
  const Op producer = tensor.producer();
  if (producer && !is_view(producer)) return;
  const std::vector<Tensor> inputs = producer ? producer.inputs() : std::vector<Tensor>{};
  const Graph graph = tensor.graph();
  if (producer) graph.remove(producer);
  graph.remove(tensor);
  std::ranges::for_each(inputs, remove_if_unused);
}

void replace_and_sweep(const Rewriter& rewriter, Op op, const std::vector<Tensor>& values) {
  std::vector<Tensor> operands = op.outputs();
  std::ranges::copy(op.inputs(), std::back_inserter(operands));
  rewriter.replace(op, values);
  std::ranges::for_each(values, remove_if_unused);
  std::ranges::for_each(operands, remove_if_unused);
}

}  // namespace

LayoutChange::LayoutChange(std::span<const FlexibleOp> region, Layout layout) : layout_(std::move(layout)) {
  for (const FlexibleOp& flexible : region) {
    if (!flexible.can_adopt(layout_)) continue;
    member_of_.emplace(flexible.op(), members_.size());
    members_.push_back(&flexible);
  }
  const int count = static_cast<int>(members_.size());
  find_demands();
  for (const Demand& demand : demands_) price_demand(demand);
  for (int member = 0; member < count; ++member) {
    for (int output = 0; output < members_[member]->op().output_count(); ++output) price_result(member, output);
  }
  before_ = cost_of(Choice(count, false), penalties_);
  choice_ = Choice(count, true);
  // Most regions lie between a conversion and its inverse, and need no search.
  if (cost_of(choice_, penalties_).weight > 0) choice_ = cheapest_choice(count, penalties_);
  after_ = cost_of(choice_, penalties_);
}

void LayoutChange::find_demands() {
  for (int member = 0; member < std::ssize(members_); ++member) {
    const FlexibleOp& flexible = *members_[member];
    for (const int input : flexible.operands()) {
      const Tensor tensor = flexible.op().input(input);
      if (stored_constant(tensor)) continue;
      // A single number broadcasts in any layout.
      const bool is_number = tensor.shape().rank() == 0 && !flexible.op().is(OpCode::Pack);
      if (is_number) continue;

      Layout wanted = flexible.operand_layout(input, layout_);
      const auto [first, last] = demands_on_.equal_range(tensor);
      auto found =
          std::find_if(first, last, [&](const auto& entry) { return demands_[entry.second].layout == wanted; });
      if (found == last) {
        found = demands_on_.emplace(tensor, demands_.size());
        demands_.push_back({tensor, std::move(wanted), {}});
      }
      demands_[found->second].readers.push_back({member, input});
    }
  }
}

int LayoutChange::member_writing(Tensor tensor) const {
  const auto found = member_of_.find(tensor.producer());
  return found == member_of_.end() ? outside : found->second;
}

// Whether the tensor's producer would write it in just the layout that is wanted.
bool LayoutChange::is_direct(const Demand& demand) const {
  const int writer = member_writing(demand.tensor);
  return writer != outside && members_[writer]->result_layout(layout_) == demand.layout;
}

Rearrangement LayoutChange::way_there(const Demand& demand, std::span<const Op> views) const {
  const Tensor source = views.empty() ? demand.tensor : views.front().input(0);
  Rearrangement result(source.type(), members_[demand.readers.front().member]->op());
  result.then(views).then(demand.layout);
  return result;
}

// A chain between two members is left to the one that it starts from, so that it is not counted twice.
std::vector<Op> LayoutChange::views_merged_into(const Demand& demand) const {
  std::vector<Op> views = views_above(demand.tensor);
  if (views.empty() || member_writing(views.front().input(0)) != outside) return {};
  return way_there(demand, views).is_possible() ? views : std::vector<Op>{};
}

void LayoutChange::price_demand(const Demand& demand) {
  std::vector<int> readers;
  readers.reserve(demand.readers.size());
  for (const Reader reader : demand.readers) readers.push_back(reader.member);
  const std::vector<Op> views = views_merged_into(demand);
  const Cost conversion = way_there(demand, views).cost();
  if (is_direct(demand)) {
    penalties_.push_back({readers, {member_writing(demand.tensor)}, conversion});
    return;
  }
  penalties_.push_back({readers, {}, conversion});
  if (std::ssize(readers) == demand.tensor.use_count()) penalties_.push_back({{}, readers, cost_of(views)});
}

void LayoutChange::price_result(int member, int output) {
  const Tensor result = members_[member]->op().output(output);
  const Rearrangement back = way_back(result, members_[member]->result_layout(layout_));
  int other_uses = result.use_count();

  std::vector<int> readers;
  for (auto [entry, last] = demands_on_.equal_range(result); entry != last; ++entry) {
    const Demand& demand = demands_[entry->second];
    if (!is_direct(demand)) continue;
    for (const Reader reader : demand.readers) readers.push_back(reader.member);
    other_uses -= static_cast<int>(demand.readers.size());
  }

  // The new result can be written straight to one graph output; another would need a copy.
  bool reaches_graph_output = result.is_graph_output();
  for (const Use& use : result.uses()) {
    if (use.index != 0 || !is_view(use.op)) continue;
    Exit exit{member, output, views_from(use.op), back};
    const Cost cost = exit.rest.then(exit.views).cost();
    if (cost.weight >= Cost::prohibitive().weight) continue;
    if (cost.ops == 0 && exit.views.back().output().is_graph_output() && std::exchange(reaches_graph_output, true)) {
      continue;
    }
    penalties_.push_back({{member}, {}, cost});
    penalties_.push_back({{}, {member}, cost_of(exit.views)});
    exits_.push_back(std::move(exit));
    --other_uses;
  }

  if (other_uses > 0) penalties_.push_back({{member}, {}, back.cost()});
  else if (!readers.empty()) penalties_.push_back({{member}, std::move(readers), back.cost()});
}

Tensor LayoutChange::supply(const Builder& builder, const Demand& demand, std::span<const Op> copies) const {
  if (const int writer = member_writing(demand.tensor); is_direct(demand) && choice_[writer]) {
    return copies[writer].output(targets::output_index(demand.tensor));
  }
  const std::vector<Op> views = views_merged_into(demand);
  const Tensor source = views.empty() ? demand.tensor : views.front().input(0);
  return way_there(demand, views).build(builder, source);
}

void LayoutChange::apply(PassContext& context) {
  const int count = static_cast<int>(members_.size());
  std::vector<std::vector<std::pair<int, int>>> demands_of(count);
  for (int i = 0; i < std::ssize(demands_); ++i) {
    for (const Reader reader : demands_[i].readers) demands_of[reader.member].emplace_back(reader.input, i);
  }

  // First the copies that work in the new layout are built beside the old operators,
  std::vector<Op> copies(count);
  std::vector<Tensor> supplies(demands_.size());
  for (int member = 0; member < count; ++member) {
    if (!choice_[member]) continue;
    const FlexibleOp& flexible = *members_[member];
    const Builder builder(flexible.op());
    const bool broadcasts = has_trait(flexible.op(), Trait::Broadcasts);
    std::vector<Tensor> inputs = flexible.op().inputs();
    for (const int i : flexible.operands()) {
      if (!stored_constant(inputs[i])) continue;
      inputs[i] = lay_out_constant(builder, inputs[i], flexible.operand_layout(i, layout_), broadcasts);
    }
    for (const auto& [input, demand] : demands_of[member]) {
      if (!supplies[demand]) supplies[demand] = supply(builder, demands_[demand], copies);
      inputs[input] = supplies[demand];
    }
    copies[member] = flexible.adopt(builder, layout_, std::move(inputs));
  }

  // then the chains of views start from the copies,
  for (const Exit& exit : exits_) {
    if (!choice_[exit.member]) continue;
    const Rewriter rewriter(exit.views.back(), context);
    replace_and_sweep(rewriter, exit.views.back(),
                      {exit.rest.build(rewriter, copies[exit.member].output(exit.output))});
  }

  // and last the old operators go. Readers go first, so only results that are still needed are converted back.
  for (int member = count; member-- > 0;) {
    if (!choice_[member]) continue;
    const Op op = members_[member]->op();
    const Layout layout = members_[member]->result_layout(layout_);
    const Rewriter rewriter(op, context);
    std::vector<Tensor> values(op.output_count());
    for (int i = 0; i < op.output_count(); ++i) {
      if (op.output(i).use_count() == 0) continue;
      values[i] = way_back(op.output(i), layout).build(rewriter, copies[member].output(i));
    }
    replace_and_sweep(rewriter, op, values);
  }
}

}  // namespace tflpipe::optimize
