#include "verify/eval/prepared_op.h"

#include <fmt/core.h>

#include <algorithm>

#include "ops/definition.h"
#include "ops/work.h"
#include "tflpipe/error.h"
#include "tflpipe/model.h"
#include "verify/eval/limits.h"

namespace tflpipe::eval {

void check_tensor_size(DType dtype, const Shape& shape) {
  if (shape.element_count() * std::max(bit_width(dtype), 8) / 8 <= limits::tensor_bytes) return;
  throw ModelError(fmt::format("a {} tensor of shape {} is past the evaluator's limit of {}", to_string(dtype),
                               to_string(shape), to_string(ByteSize{limits::tensor_bytes})));
}

void check_work(double work) {
  if (work <= limits::work) return;
  throw ModelError(fmt::format("its work is past the evaluator's limit of {:g} multiply-accumulates", limits::work));
}

PreparedOp::PreparedOp(Op op) : op_(op) {
  const std::function<Kernel(Op)>* prepare = nullptr;
  if (op.is(OpCode::Custom)) {
    if (const CustomOperator* custom = op.graph().model().find_operator(op.custom_name())) {
      shape_rule_ = &custom->shapes;
      prepare = &custom->prepare;
    }
  } else if (const OpDefinition* definition = find_definition(op.code())) {
    shape_rule_ = &definition->shapes;
    prepare = &definition->prepare;
    updates_state_ = definition->updates_state;
  }
  if (prepare == nullptr || !*prepare) throw NoKernelError("the evaluator has no kernel for this operator");

  for (const Tensor input : op.inputs()) {
    constants_.push_back(input.is_constant() ? input.value() : Array());
  }
  for (const Tensor output : op.outputs()) {
    if (!output) throw ModelError("one of its outputs is absent");
    output_types_.push_back(output.dtype());
  }
  kernel_ = (*prepare)(op);
}

// Integers may be sizes or axes, which a rule checks even where the shapes do not depend on them.
bool PreparedOp::shapes_ignore_values(std::span<const Shape> shapes) const {
  const bool only_real_data = std::ranges::all_of(op_.inputs(), [](Tensor input) {
    return !input || input.is_constant() || is_float(input.dtype()) || input.type().is_quantized();
  });
  if (!only_real_data) return false;
  const auto results = (*shape_rule_)({op_, shapes, constants_});
  return results && std::ranges::all_of(*results, &Shape::is_static);
}

void PreparedOp::infer_shapes(std::span<const Array> inputs, ShapeMemo& memo) const {
  if (!*shape_rule_) return;
  if (!inputs.empty() && std::ranges::equal(inputs, memo.inputs, {}, &Array::shape)) return;

  memo.inputs.clear();
  std::vector<Shape> shapes;
  shapes.reserve(inputs.size());
  for (const Array& input : inputs) shapes.push_back(input.shape().fixed());
  memo.outputs = (*shape_rule_)({op_, shapes, inputs});
  if (!memo.outputs) return;
  if (memo.outputs->size() != output_types_.size()) {
    throw ModelError(fmt::format("it has {} outputs, but gives {}", output_types_.size(), memo.outputs->size()));
  }
  for (std::size_t i = 0; i < output_types_.size(); ++i) {
    Shape& shape = (*memo.outputs)[i];
    if (!shape.is_static()) shape = shape.fixed();
    check_tensor_size(output_types_[i], shape);
  }
  memo.work = work_of(op_, shapes, *memo.outputs);
  check_work(memo.work);
  if (shapes_ignore_values(shapes)) memo.inputs = std::move(shapes);
}

void PreparedOp::run(std::span<const Array> inputs, ShapeMemo& memo, std::vector<Array>& outputs) const {
  infer_shapes(inputs, memo);
  outputs.clear();
  outputs.resize(output_types_.size() + (updates_state_ ? inputs.size() : 0));
  for (std::size_t i = 0; memo.outputs && i < output_types_.size(); ++i) {
    if (bit_width(output_types_[i]) != 0) outputs[i] = Array::uninitialized(output_types_[i], (*memo.outputs)[i]);
  }
  kernel_(inputs, outputs);
}

const std::vector<Array>& PreparedOp::run_once(std::span<const Array> inputs) const {
  const std::lock_guard lock(mutex_);
  if (only_results_.empty()) {
    ShapeMemo memo;
    std::vector<Array> results;
    run(inputs, memo, results);
    only_results_ = std::move(results);
  }
  return only_results_;
}

const PreparedOp& PreparedOps::operator[](Op op) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<PreparedOp>& entry = by_graph_and_id_[{op.graph().id(), op.id()}];
  if (!entry) entry = std::make_unique<PreparedOp>(op);
  return *entry;
}

}  // namespace tflpipe::eval
