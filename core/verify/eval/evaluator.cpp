#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "support/cancellation.h"
#include "tflpipe/error.h"
#include "tflpipe/eval.h"
#include "verify/eval/control_flow.h"
#include "verify/eval/plan.h"
#include "verify/eval/resources.h"

namespace tflpipe {
namespace {

using namespace eval;

void check_type(const Operand& operand, const Array& value) {
  if (value && value.dtype() == operand.dtype) return;
  if (!value) throw ModelError(fmt::format("{} has no value", describe(operand.tensor)));
  throw ModelError(fmt::format("{} is {}, but its value is {}", describe(operand.tensor), to_string(operand.dtype),
                               to_string(value.dtype())));
}

void check_results(const Step& step, std::span<const Array> results) {
  if (results.size() != step.outputs.size()) {
    throw ModelError(fmt::format("it has {} outputs, but gives {}", step.outputs.size(), results.size()));
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (step.outputs[i].tensor) check_type(step.outputs[i], results[i]);
  }
}

Array with_static_shape(const Array& value) {
  return !value || value.shape().is_static() ? value : value.reshaped(value.shape().fixed());
}

}  // namespace

// A nested type would otherwise be exported with its class.
struct [[gnu::visibility("hidden")]] Evaluator::State {
  const Model* model;
  std::shared_ptr<PreparedOps> prepared = std::make_shared<PreparedOps>();
  std::map<int, Plan> plans{};
  Resources resources{};
  ControlFlow control_flow{};

  std::vector<Array> run_graph(Graph graph, std::span<const Array> inputs, const RunHooks& hooks);
  /// `inputs` holds the values that the caller has; the step finds the rest.
  void run_step(Step& step, std::vector<Array>& inputs, std::vector<Array>& results, const RunHooks& hooks);
  void compute(Step& step, std::vector<Array>& inputs, std::vector<Array>& results, const RunHooks& hooks);
  void run_kernel(Step& step, std::span<const Array> inputs, std::vector<Array>& results);
  void complete(const Operand& operand, Array& value);
  void require_own(Graph graph) const;
};

std::vector<Array> Evaluator::State::run_graph(Graph graph, std::span<const Array> inputs, const RunHooks& hooks) {
  Plan& plan = plans.try_emplace(graph.id(), graph).first->second;
  if (inputs.size() != plan.inputs.size()) {
    throw ModelError(fmt::format("graph '{}' takes {} inputs, but is given {}", printable(graph.name()),
                                 plan.inputs.size(), inputs.size()));
  }
  std::vector<Array> values(plan.tensor_id_limit);
  const auto fetch = [&](const std::vector<Operand>& operands, std::vector<Array>& into) {
    into.resize(operands.size());
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].kind != Operand::Kind::Computed) continue;
      Array& value = values[operands[i].tensor.id()];
      into[i] = operands[i].is_last ? std::exchange(value, {}) : value;
    }
  };

  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Operand& input = plan.inputs[i];
    check_type(input, inputs[i]);
    Array& value = input.kind == Operand::Kind::Variable ? resources.variable(input.tensor) : values[input.tensor.id()];
    value = with_static_shape(inputs[i]);
    if (hooks.observe) hooks.observe(input.tensor, value);
  }
  std::vector<Array> operands;
  std::vector<Array> results;
  for (Step& step : plan.steps) {
    fetch(step.inputs, operands);
    run_step(step, operands, results, hooks);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Operand& output = step.outputs[i];
      if (output.kind == Operand::Kind::Computed && !output.is_last) values[output.tensor.id()] = std::move(results[i]);
    }
    operands.clear();
    results.clear();
  }
  fetch(plan.outputs, results);
  for (std::size_t i = 0; i < results.size(); ++i) complete(plan.outputs[i], results[i]);
  return results;
}

void Evaluator::State::run_step(Step& step, std::vector<Array>& inputs, std::vector<Array>& results,
                                const RunHooks& hooks) {
  stop_if_cancelled();
  try {
    compute(step, inputs, results, hooks);
    check_results(step, results);
  } catch (const ModelError& error) {
    if (!hooks.substitute) {
      const std::string message = fmt::format("{}: {}", describe(step.op), error.what());
      if (dynamic_cast<const NoKernelError*>(&error) != nullptr) throw NoKernelError(message);
      throw ModelError(message);
    }
    results = hooks.substitute(step.op, error.what());
    check_results(step, results);
    std::ranges::transform(results, results.begin(), with_static_shape);
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Operand& output = step.outputs[i];
    if (output.kind == Operand::Kind::Variable) resources.variable(output.tensor) = results[i];
    if (hooks.observe && output.tensor) hooks.observe(output.tensor, results[i]);
  }
}

void Evaluator::State::compute(Step& step, std::vector<Array>& inputs, std::vector<Array>& results,
                               const RunHooks& hooks) {
  const bool has_kernel = !ControlFlow::runs(step.code) && !Resources::runs(step.code);
  if (has_kernel && step.prepared == nullptr) step.prepared = &(*prepared)[step.op];
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (has_kernel && step.inputs[i].kind == Operand::Kind::Constant) inputs[i] = step.prepared->constants()[i];
    else complete(step.inputs[i], inputs[i]);
  }

  if (has_kernel) {
    run_kernel(step, inputs, results);
  } else if (Resources::runs(step.code)) {
    results = resources.run(step.op, inputs);
  } else {
    results = control_flow.run(step.op, inputs, [&](Graph graph, std::span<const Array> arguments) {
      return run_graph(graph, arguments, hooks);
    });
  }
}

void Evaluator::State::run_kernel(Step& step, std::span<const Array> inputs, std::vector<Array>& results) {
  if (step.unpacks_weights) {
    results = step.prepared->run_once(inputs);
    return;
  }
  step.prepared->run(inputs, step.shapes, results);
  control_flow.count_work(step.shapes.work);
  const std::span<Array> new_state = std::span(results).subspan(step.outputs.size());
  for (std::size_t i = 0; i < new_state.size(); ++i) {
    const Operand& input = step.inputs[i];
    if (new_state[i] && input.kind == Operand::Kind::Variable) resources.variable(input.tensor) = new_state[i];
  }
  results.resize(step.outputs.size());
}

void Evaluator::State::complete(const Operand& operand, Array& value) {
  switch (operand.kind) {
    case Operand::Kind::Absent: value = {}; return;
    case Operand::Kind::Constant: value = operand.tensor.value(); return;
    case Operand::Kind::Variable:
      if (!value) value = resources.variable(operand.tensor);
      break;
    case Operand::Kind::Computed:
      // A file cannot tell an empty constant from a tensor with no data.
      if (!value && !operand.tensor.producer() && operand.tensor.shape().element_count() == 0) {
        value = Array::zeros(operand.dtype, operand.tensor.shape().fixed());
      }
      break;
  }
  check_type(operand, value);
}

void Evaluator::State::require_own(Graph graph) const {
  if (&graph.model() != model) throw Error("the evaluator was made for another model");
}

Evaluator::Evaluator(const Model& model) : state_(new State{&model}) {}
Evaluator::Evaluator(std::unique_ptr<State> state) : state_(std::move(state)) {}
Evaluator::Evaluator(Evaluator&&) noexcept = default;
Evaluator& Evaluator::operator=(Evaluator&&) noexcept = default;
Evaluator::~Evaluator() = default;

std::vector<Array> Evaluator::run(Graph graph, std::span<const Array> inputs, const RunHooks& hooks) {
  state_->require_own(graph);
  return state_->run_graph(graph, inputs, hooks);
}

std::vector<Array> Evaluator::run(Op op, std::span<const Array> inputs, const RunHooks& hooks) {
  state_->require_own(op.graph());
  Step step(op);
  if (inputs.size() > step.inputs.size()) {
    throw Error(fmt::format("{} takes {} inputs, but is given {}", describe(op), step.inputs.size(), inputs.size()));
  }
  std::vector<Array> operands(step.inputs.size());
  std::ranges::transform(inputs, operands.begin(), with_static_shape);
  std::vector<Array> results;
  state_->run_step(step, operands, results, hooks);
  return results;
}

void Evaluator::reset() {
  state_->resources = {};
  state_->control_flow = {};
}

Evaluator Evaluator::fork() const { return Evaluator(std::make_unique<State>(State{state_->model, state_->prepared})); }

std::vector<Array> evaluate(Op op, std::span<const Array> inputs) {
  return Evaluator(op.graph().model()).run(op, inputs);
}

bool is_stateful(const Model& model) {
  return std::ranges::any_of(model.graphs(), [](Graph graph) {
    return std::ranges::any_of(graph.tensors(), &Tensor::is_variable) ||
           std::ranges::any_of(graph.ops(), [](Op op) { return !ControlFlow::runs(op.code()) && op.has_effects(); });
  });
}

}  // namespace tflpipe
