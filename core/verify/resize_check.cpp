#include "verify/resize_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "tflpipe/facts.h"
#include "tflpipe/samples.h"
#include "verify/region.h"

namespace tflpipe {
namespace {

/// One call of a graph at its stored sizes.
struct Rehearsal {
  explicit Rehearsal(Graph graph) {
    VaryingTensors varying;
    const auto observe = [&](Tensor tensor, const Array& value) {
      if (!shapes.emplace(tensor, value.shape()).second) return;
      if (!varying.contains(tensor)) fixed_values[tensor] = value;
    };
    const auto substitute = [&](Op op, const std::string& reason) {
      failures.emplace(op, reason);
      return Trial().stand_ins(op);
    };
    Evaluator(graph.model()).run(graph, seeded_inputs(graph, 0), {observe, substitute});
  }

  Shape shape_of(Tensor tensor) const { return shapes.contains(tensor) ? shapes.at(tensor) : tensor.shape().fixed(); }

  std::unordered_map<Tensor, Shape> shapes;
  Region::Values fixed_values;
  std::unordered_map<Op, std::string> failures;
};

bool differs_only_in_size(Tensor was, Tensor tensor) {
  if (!was || !tensor) return !was && !tensor;
  return was.id() == tensor.id() && was.type().same_encoding(tensor.type()) &&
         was.is_constant() == tensor.is_constant() && (!tensor.is_constant() || was.shape() == tensor.shape());
}

bool is_only_resized(Op old, Op op) {
  if (!old || !same_operation(old, op) || old.input_count() != op.input_count()) return false;
  // The shape that a transposed convolution is given only crops its result, and its borders move with that.
  const std::vector<int> data = data_inputs(op);
  for (int index = 0; index < op.input_count(); ++index) {
    const bool only_crops = macs(op) > 0 && std::ranges::count(data, index) == 0;
    if (!only_crops && !differs_only_in_size(old.input(index), op.input(index))) return false;
  }
  return std::ranges::equal(old.outputs(), op.outputs(), differs_only_in_size) &&
         std::ranges::equal(old.intermediates(), op.intermediates(), differs_only_in_size);
}

/// With a size of 1 wherever the two differ.
Shape common_shape(const Shape& a, const Shape& b) {
  if (a.rank() != b.rank()) throw ModelError(fmt::format("a shape went from {} to {}", to_string(a), to_string(b)));
  Shape common = a;
  for (int axis = 0; axis < a.rank(); ++axis) common = a[axis] == b[axis] ? common : common.with(axis, 1);
  return common;
}

// Any number of these add up with no rounding, as in a pool over a whole picture.
Array whole_numbers(Tensor tensor, const Shape& shape) {
  constexpr float spread = 4;
  Array seeded = seeded_value(tensor, shape, tensor.id(), spread);
  if (!is_float(tensor.dtype())) return seeded;
  std::vector<float> values = seeded.to_floats();
  for (float& value : values) value = std::ceil(value);
  return Array::from_floats(tensor.dtype(), shape, values);
}

Array repeated_to(Array value, const Shape& shape) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (value.shape()[axis] != shape[axis]) value = value.gathered(axis, std::vector<std::int64_t>(shape[axis]));
  }
  return value;
}

/// The least and the greatest element along the axes that `common` has with a size of 1.
Array extremes(const Array& value, const Shape& common) {
  if (value.size() == 0) throw ModelError("it has no elements");
  const std::int64_t count = common.element_count();
  std::vector<float> bounds(count, std::numeric_limits<float>::infinity());
  bounds.resize(2 * count, -std::numeric_limits<float>::infinity());
  std::vector<std::int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Array places = repeated_to(Array::from_ints(DType::Int64, common, numbers), value.shape());
  for (std::size_t index = 0; const float element : value.to_floats()) {
    const std::int64_t place = places.view<std::int64_t>()[index++];
    bounds[place] = std::min(bounds[place], element);
    bounds[count + place] = std::max(bounds[count + place], element);
  }
  return Array::from_floats(value.dtype(), {2, count}, bounds);
}

class ResizeCheck {
 public:
  ResizeCheck(Graph graph, const Promises& promises, const Tolerance& tolerance, Evidence& evidence)
      : promises_(promises),
        change_(promises.change()),
        tolerance_(tolerance),
        evidence_(evidence),
        regions_(promises),
        before_(change_.before().graph(graph.id())),
        after_(graph) {}

  void check(Graph graph) {
    if (!checked_.insert(graph.id()).second) return;
    const auto is_new = [&](Tensor port) { return !promises_.original(port); };
    if (std::ranges::any_of(graph.inputs(), is_new) || std::ranges::any_of(graph.outputs(), is_new))
      evidence_.add_gap({"the model has new sizes, and also new inputs or outputs of which nothing is said"});
    for (const Op op : graph.ops()) {
      const Op old = change_.before().counterpart(op);
      check_runs(old, op);
      if (!is_only_resized(old, op)) check_mended(op);
      for (const Graph callee : op.subgraphs()) check(callee);
    }
  }

 private:
  void check_runs(Op old, Op op) {
    if (const auto failure = after_.failures.find(op); failure != after_.failures.end()) {
      const auto earlier = before_.failures.find(old);
      if (earlier == before_.failures.end())
        throw CheckError(fmt::format("the model no longer runs: {}: {}", describe(op), failure->second));
      if (earlier->second != failure->second) evidence_.add_gap(cannot_evaluate(op, failure->second));
      return;
    }
    // TFLite Micro believes the shapes in the file.
    const auto is_true = [](Tensor tensor, const Rehearsal& run) { return fits(run.shape_of(tensor), tensor.shape()); };
    for (const Tensor output : op.outputs()) {
      const Tensor was = change_.before().counterpart(output);
      if (!output || is_true(output, after_) || (was && !is_true(was, before_)) || !output_shapes(op)) continue;
      throw CheckError(fmt::format("{} is stored as {}, but {} gives {}", describe(output), to_string(output.shape()),
                                   op.kind(), to_string(after_.shape_of(output))));
    }
  }

  void check_mended(Op op) {
    if (op.has_effects()) return evidence_.add_gap(cannot_evaluate(op, "it has effects, and the sizes are new"));
    for (const Tensor output : op.outputs()) {
      const Tensor was = promises_.original(output);
      // A new tensor is checked with those that are made from it.
      if (!was) continue;
      try {
        compare_on_uniform_data(was, output);
      } catch (const ModelError& error) {
        evidence_.add_gap({fmt::format("{} cannot be compared with what it was at the old size: {}", describe(output),
                                       error.what())});
      }
    }
  }

  // A picture may keep a size which its enlargement does not.
  Shape without_changed_axes(Shape operand, Tensor was, Tensor result) const {
    const Shape old_shape = before_.shape_of(was);
    const Shape shape = after_.shape_of(result);
    if (operand.rank() != shape.rank() || has_trait(result.producer().code(), Trait::Reshapes)) return operand;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (old_shape[axis] != shape[axis]) operand = operand.with(axis, 1);
    }
    return operand;
  }

  void compare_on_uniform_data(Tensor was, Tensor tensor) {
    const std::optional<Region> region = regions_.between(was, tensor);
    if (!region) throw ModelError("too much has changed");
    Region::Values old_values;
    Region::Values values;
    for (const Tensor source : region->fixed) {
      old_values[source] = before_.fixed_values[source];
      values[source] = after_.fixed_values[change_.after().counterpart(source)];
    }
    for (const Tensor source : region->data) {
      const Shape old_shape = before_.shape_of(source);
      const Tensor now = change_.after().counterpart(source);
      const Shape shape = now ? after_.shape_of(now) : old_shape;
      const Array uniform = whole_numbers(source, without_changed_axes(common_shape(old_shape, shape), was, tensor));
      old_values[source] = repeated_to(uniform, old_shape);
      values[source] = repeated_to(uniform, shape);
    }
    const Array expected = region->run_before(old_values);
    const Array actual = region->run_after(values);
    const Shape common = common_shape(expected.shape(), actual.shape());
    const Comparison comparison = compare(extremes(expected, common), region->expected_type(), extremes(actual, common),
                                          tensor.type(), tolerance_);
    if (comparison.mismatch) throw ModelError("its values differ along an axis that kept its size");
    evidence_.count_compared(tensor);
  }

  const Promises& promises_;
  const ModelChange& change_;
  Tolerance tolerance_;
  Evidence& evidence_;
  Regions regions_;
  Rehearsal before_;
  Rehearsal after_;
  std::set<int> checked_;
};

}  // namespace

void check_resized_graph(Graph graph, const Promises& promises, const Tolerance& tolerance, Evidence& evidence) {
  if (!promises.change().before().graph(graph.id()) || promises.change().reorders_effects())
    return evidence.add_gap({"the model has new sizes, and also new graphs or other operators with effects"});
  ResizeCheck(graph, promises, tolerance, evidence).check(graph);
}

}  // namespace tflpipe
