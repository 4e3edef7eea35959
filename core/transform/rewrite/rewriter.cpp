#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "ops/shapes.h"
#include "targets/operands.h"
#include "tflpipe/error.h"
#include "tflpipe/rewrite.h"

namespace tflpipe {
namespace {

/// How a value comes to serve in the place of a result.
enum class Handover : std::uint8_t {
  Nothing,
  /// The result's readers read the value.
  MoveReaders,
  /// The value's producer writes the result.
  MoveProducer,
  /// A RESHAPE copies the value to the result.
  Copy,
};

bool is_interface(Tensor tensor) { return tensor.is_graph_input() || tensor.is_graph_output(); }

// A RESHAPE can name one unknown size, which it finds by dividing by the others.
bool can_name_shape(const Shape& shape) {
  if (!shape.has_rank()) return false;
  return shape.is_static() || (std::ranges::count(shape.dims(), true, &Dim::dynamic) == 1 && shape.element_count() > 0);
}

bool already_copies(Op op, Tensor value) {
  if (!op.is(OpCode::Reshape)) return false;
  return op.input(0) == value || (value.is_constant() && op.input(0).is_constant());
}

std::unordered_set<Tensor> repeated_among(std::span<const Tensor> values) {
  if (values.size() < 2) return {};
  std::unordered_set<Tensor> given;
  std::unordered_set<Tensor> repeated;
  for (const Tensor value : values) {
    if (!given.insert(value).second) repeated.insert(value);
  }
  return repeated;
}

void move_producer(Tensor value, Tensor result) {
  value.producer().set_output(targets::output_index(value), result);
  value.replace_uses_with(result);
}

void copy_value(const Builder& builder, Tensor value, Tensor result) {
  move_producer(builder.op(OpCode::Reshape, {value, builder.ints(open_sizes(value.shape()))}, {}, value.type()),
                result);
}

}  // namespace

Outcome Rewriter::replace(Op op, Tensor value) const { return replace(op, {&value, 1}); }

Outcome Rewriter::replace(Op op, std::span<const Tensor> values) const {
  const std::vector<Tensor> results = op.outputs();
  if (results.size() != values.size()) {
    throw Error(fmt::format("{} has {} results, but {} were given", describe(op), results.size(), values.size()));
  }

  std::vector<Handover> plan;
  const std::unordered_set<Tensor> repeated = repeated_among(values);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Tensor result = results[i];
    const Tensor value = values[i];
    if (!value) {
      if (result.use_count() > 0) throw Error(fmt::format("{} is in use, but was given no value", describe(result)));
      plan.push_back(Handover::Nothing);
      continue;
    }
    if (value.producer() == op) throw Error(fmt::format("{} cannot be replaced by its own result", describe(op)));
    if (!value.type().same_encoding(result.type())) {
      throw Error(fmt::format("{} is {}, so a value of type {} cannot replace it", describe(result),
                              to_string(result.type()), to_string(value.type())));
    }
    if (value.is_variable()) return decline("a variable may change before the result is read");

    const bool movable = value.producer() && !is_interface(value) && !repeated.contains(value);
    const bool must_stay = result.is_graph_output() || result.is_variable();
    if (movable && value.id() >= first_new_tensor_ && value.use_count() == 0) plan.push_back(Handover::MoveProducer);
    else if (!must_stay) plan.push_back(Handover::MoveReaders);
    else if (result.is_variable()) return decline("the result is a variable");
    else if (movable && !value.producer().has_effects()) plan.push_back(Handover::MoveProducer);
    else if (can_name_shape(value.shape()) && !already_copies(op, value)) plan.push_back(Handover::Copy);
    else return decline("a graph output needs an operator of its own");
  }
  if (std::ranges::count(plan, Handover::Copy) > 1) return decline("each graph output needs an operator of its own");

  // A copy takes its place in the order from the operator, so it is made before that goes.
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (plan[i] == Handover::Copy) {
      op.set_output(static_cast<int>(i), graph().add_tensor(results[i].type()));
      copy_value(Builder(op), values[i], results[i]);
    }
  }
  graph().remove(op);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (plan[i] == Handover::MoveProducer) move_producer(values[i], results[i]);
    if (plan[i] == Handover::MoveReaders) results[i].replace_uses_with(values[i]);
  }
  return changed();
}

}  // namespace tflpipe
