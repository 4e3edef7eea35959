#include "targets/problems.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "targets/operands.h"
#include "targets/placement/kernel_needs.h"
#include "targets/source.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"
#include "tflpipe/format.h"

namespace tflpipe::targets {
namespace {

using Kind = Problem::Kind;

/// A size that is wrong or unknown is most likely so because an input's is.
Kind shape_or_other(Graph graph) {
  const auto is_static = [](Tensor input) { return input.shape().is_static(); };
  return std::ranges::all_of(graph.inputs(), is_static) ? Kind::Other : Kind::NeedsFixedShape;
}

bool matches(const TypePattern& pattern, Op op) {
  const Tensor activations = activations_of(op);
  if (pattern.activations && (!activations || *pattern.activations != activations.dtype())) return false;
  if (pattern.output && op.output() && *pattern.output != op.output().dtype()) return false;
  if (pattern.activations && !pattern.output && !pattern.takes_any_output && has_unusual_result(op)) return false;
  const Tensor weights = weights_of(op);
  const std::optional<DType> wanted = pattern.weights ? pattern.weights : pattern.activations;
  return !weights || !wanted || *wanted == weights.dtype();
}

bool matches_any(const std::vector<TypePattern>& patterns, Op op) {
  return patterns.empty() ||
         std::ranges::any_of(patterns, [&](const TypePattern& pattern) { return matches(pattern, op); });
}

bool is_listed(const Value& value, const std::vector<std::string>& allowed) {
  return std::ranges::any_of(allowed, [&](const std::string& text) {
    if (value.kind() == Value::Kind::String) return text == value.as_string();
    if (value.kind() != Value::Kind::Real) return text == to_json(value);
    float number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    return number == static_cast<float>(value.as_real());
  });
}

class OperatorCheck {
 public:
  OperatorCheck(Op op, const Limits& limits, const Target& target) : op_(op), limits_(limits), target_(target) {}

  std::vector<Problem> run() && {
    types();
    inputs();
    sizes();
    options();
    version();
    for (const Feature& feature : limits_.without) {
      if (auto use = op_.output() ? feature.use(op_) : std::nullopt) add(std::move(*use));
    }
    for (const Limits& further : limits_.also) apply(further);
    return std::move(problems_);
  }

 private:
  void add(std::string reason, Kind kind = Kind::Other) { problems_.push_back({op_, {}, kind, std::move(reason)}); }

  void apply(const Limits& further) {
    using placement::Kernels;
    const auto concerns = [&](Kernels library) { return std::ranges::count(further.kernels, library) > 0; };
    if (!further.kernels.empty() && std::ranges::none_of(libraries_in(target_.kernels), concerns)) return;
    if (!matches_any(further.for_types, op_)) return;
    for (Problem& problem : OperatorCheck(op_, further, target_).run()) {
      if (!further.kernels.empty()) {
        const Kernels library = *std::ranges::find_if(libraries_in(target_.kernels), concerns);
        problem.reason += fmt::format(", with {} kernels", to_string(library));
        if (!concerns(Kernels::Reference)) problem.kind = Kind::NeedsReferenceKernels;
      }
      problems_.push_back(std::move(problem));
    }
  }

  void types() {
    const Tensor activations = activations_of(op_);
    const Tensor weights = weights_of(op_);
    if (!activations || matches_any(limits_.types, op_)) return;

    const DType dtype = activations.dtype();
    TypePattern own{dtype};
    if (weights && weights.dtype() != dtype) own.weights = weights.dtype();
    if (op_.output() && op_.output().dtype() != dtype) own.output = op_.output().dtype();
    const auto offers = [&](DType other) {
      return std::ranges::count(limits_.types, other, &TypePattern::activations) > 0;
    };
    // The forms for these activations if there are any, and else the other activations.
    std::vector<std::string> offered;
    for (const TypePattern& pattern : limits_.types) {
      if (offers(dtype) && pattern.activations != dtype) continue;
      const std::string text =
          to_string(offers(dtype) || !pattern.activations ? pattern : TypePattern{pattern.activations});
      if (std::ranges::count(offered, text) == 0) offered.push_back(text);
    }
    Kind kind = Kind::Other;
    if (offers(dtype)) kind = Kind::Other;
    else if (dtype == DType::Float32 && !own.weights && offers(DType::Int8)) kind = Kind::NeedsInt8;
    else if (!activations.type().is_quantized()) kind = Kind::Other;
    else if (dtype == DType::UInt8 && offers(DType::Int8)) kind = Kind::NeedsSigned;
    else if (offers(DType::Float32)) kind = Kind::NeedsFloat;
    add(fmt::format("it is {}; the target has {}", to_string(own), fmt::join(offered, ", ")), kind);
  }

  void inputs() {
    for (const auto& [index, dtypes] : limits_.input_types) {
      const Tensor input = op_.input(index);
      if (!input || std::ranges::count(dtypes, input.dtype()) > 0) continue;
      std::vector<std::string_view> offered;
      for (const DType dtype : dtypes) offered.push_back(to_string(dtype));
      add(fmt::format("input {} is {}; the target has {}", index, to_string(input.dtype()), fmt::join(offered, ", ")));
    }
    for (const int index : limits_.constant_inputs) {
      const Tensor input = op_.input(index);
      if (input && !input.is_constant() && !(target_.unpacks_weights && lowering::constant_behind(input))) {
        const bool is_size = input.dtype() == DType::Int32 && !input.type().is_quantized();
        add(fmt::format("input {} is not a constant", index), is_size ? shape_or_other(op_.graph()) : Kind::Other);
      }
    }
    for (const int index : limits_.required_inputs) {
      if (!op_.input(index)) add(fmt::format("input {} is absent", index));
    }
    for (const int index : limits_.absent_inputs) {
      if (op_.input(index)) add(fmt::format("input {} is given, and the target would not use it", index));
    }
    if (limits_.max_inputs && op_.input_count() > *limits_.max_inputs) {
      add(fmt::format("it has {} inputs; the limit is {}", op_.input_count(), *limits_.max_inputs));
    }
    if (limits_.max_outputs && op_.output_count() > *limits_.max_outputs) {
      add(fmt::format("it has {} results; the limit is {}", op_.output_count(), *limits_.max_outputs));
    }
  }

  void ranks(std::string_view subject, int rank, std::optional<int> min, std::optional<int> max) {
    if (max && rank > *max) add(fmt::format("{} has rank {}; the limit is {}", subject, rank, *max));
    if (min && rank < *min) add(fmt::format("{} has rank {}; the least is {}", subject, rank, *min));
  }

  void sizes() {
    int rank = 0;
    for (const int index : data_inputs(op_)) rank = std::max(rank, op_.input(index).shape().rank());
    for (const Tensor output : op_.outputs()) rank = std::max(rank, output.shape().rank());
    ranks("it", rank, limits_.min_rank, limits_.max_rank);
    if (op_.output())
      ranks("its result", op_.output().shape().rank(), limits_.min_result_rank, limits_.max_result_rank);
    const auto window = limits_.max_kernel ? window_of(op_) : std::nullopt;
    if (window && std::max(window->height.size, window->width.size) > *limits_.max_kernel) {
      add(fmt::format("its window is {}x{}; the limit is {}", window->height.size, window->width.size,
                      *limits_.max_kernel));
    }
  }

  void options() {
    if (limits_.options.empty()) return;
    const Value options = all_options(op_);
    for (const OptionLimit& limit : limits_.options) {
      const Value& value = options[limit.name];
      if (value.is_null()) continue;
      const std::string stated = fmt::format(
          "{} is {}", limit.name, value.kind() == Value::Kind::String ? printable(value.as_string()) : to_json(value));
      if (!limit.values.empty() && !is_listed(value, limit.values)) {
        add(fmt::format("{}; the target has {}", stated, printable(fmt::to_string(fmt::join(limit.values, ", ")))));
      }
      if (value.kind() != Value::Kind::Int && value.kind() != Value::Kind::Real) continue;
      if (limit.min && value.as_real() < *limit.min) add(fmt::format("{}; the least is {}", stated, *limit.min));
      if (limit.max && value.as_real() > *limit.max) add(fmt::format("{}; the limit is {}", stated, *limit.max));
    }
  }

  void version() {
    if (op_.is(OpCode::Custom) || !limits_.max_version) return;
    if (const int version = operator_version(op_); version > *limits_.max_version) {
      add(fmt::format("it is version {}; the limit is {}", version, *limits_.max_version));
    }
  }

  Op op_;
  const Limits& limits_;
  const Target& target_;
  std::vector<Problem> problems_;
};

/// What holds of a target whatever the operator.
void check_storage_and_release(Op op, const Target& target, std::vector<Problem>& problems) {
  const auto add = [&](std::string reason) { problems.push_back({op, {}, Kind::Other, std::move(reason)}); };
  if (!target.sparse_weights && std::ranges::any_of(tensors_of(op), &Tensor::is_sparse)) {
    add("its weights are stored sparsely");
  }
  if (!target.release || op.is(OpCode::Custom)) return;
  const int version = operator_version(op);
  const std::string first = runtime_version(op.code(), version);
  if (first.empty()) add(fmt::format("no known release has version {} of it", version));
  else if (parse_release(first) > target.release) add(fmt::format("version {} of it came in {}", version, first));
}

/// Where dynamic dimensions start: later ones follow from these.
void find_dynamic_shapes(Graph graph, std::vector<Problem>& problems) {
  const auto is_dynamic = [](Tensor tensor) { return tensor && !tensor.shape().is_static(); };
  for (const Tensor tensor : graph.tensors()) {
    if (!is_dynamic(tensor) || tensor.use_count() == 0) continue;
    if (tensor.producer() && std::ranges::any_of(tensor.producer().inputs(), is_dynamic)) continue;
    problems.push_back({{},
                        tensor,
                        tensor.is_graph_input() ? Kind::NeedsFixedShape : Kind::Other,
                        fmt::format("its shape {} is dynamic", to_string(tensor.shape()))});
  }
}

/// The first tensor whose stored size is not the one that its operator gives it.
void find_stale_shape(Graph graph, std::vector<Problem>& problems) {
  std::vector<InferredTensor> inferred;
  try {
    inferred = infer_shapes(graph);
  } catch (const ModelError& error) {
    for (const Tensor input : graph.inputs()) {
      if (input.shape().is_static()) continue;
      problems.push_back({{}, input, Kind::NeedsFixedShape, fmt::format("at its stored size, {}", error.what())});
    }
    return;
  }
  for (const Op op : graph.ops()) {
    for (const Tensor output : op.outputs()) {
      const std::optional<Shape>& shape = inferred[output.id()].shape;
      if (!shape || !shape->has_rank() || shape->element_count() == output.shape().element_count()) continue;
      problems.push_back({{},
                          output,
                          shape_or_other(graph),
                          fmt::format("it is stored as {} but comes out as {}, and the target resizes nothing",
                                      to_string(output.shape()), to_string(shape->fixed()))});
      return;
    }
  }
}

/// TFLite Micro prepares every graph, and crashes on a request for scratch memory from one that never runs.
void find_unplanned_scratch(const Model& model, placement::Kernels kernels, std::vector<Problem>& problems) {
  std::vector<Graph> reached{model.main()};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const Op op : reached[next].ops()) {
      for (const Graph callee : op.subgraphs()) {
        if (std::ranges::count(reached, callee) == 0) reached.push_back(callee);
      }
    }
  }
  for (const Graph graph : model.graphs()) {
    if (std::ranges::count(reached, graph) > 0) continue;
    for (const Op op : graph.ops()) {
      if (placement::kernel_needs(op, kernels).scratch.empty()) continue;
      problems.push_back(
          {op, {}, Kind::NeedsOneSignature, "it needs scratch memory in a subgraph that the main one never runs"});
    }
  }
}

}  // namespace

bool is_slow(Op op, const Target& target) {
  const Limits* limits = op.output() ? target.limits_for(op) : nullptr;
  return limits != nullptr && std::ranges::any_of(limits->slow, [&](const SlowForm& form) {
           return matches_any(form.for_types, op) &&
                  std::ranges::all_of(form.with, [&](const Feature& feature) { return feature.use(op).has_value(); });
         });
}

std::vector<Problem> find_problems(Op op, const Target& target) {
  if (target.unpacks_weights && lowering::constant_behind(op.output())) return {};
  const Limits* limits = target.limits_for(op);
  if (limits == nullptr) return {{op, {}, Kind::Other, "the target lacks this operator"}};
  std::vector<Problem> problems = OperatorCheck(op, *limits, target).run();
  check_storage_and_release(op, target, problems);
  return problems;
}

std::vector<Problem> find_problems(const Model& model, const Target& target) {
  std::vector<Problem> problems;
  if (target.dynamic_shapes == DynamicShapes::Refused) find_dynamic_shapes(model.main(), problems);
  if (target.dynamic_shapes != DynamicShapes::Allowed && problems.empty()) find_stale_shape(model.main(), problems);
  if (target.plans_main_graph_only) find_unplanned_scratch(model, target.kernels, problems);
  for (const Graph graph : model.graphs()) {
    for (const Tensor tensor : graph.tensors()) {
      if (std::ranges::count(target.refused_types, tensor.dtype()) == 0) continue;
      problems.push_back(
          {{}, tensor, Kind::Other, fmt::format("the target has no {} tensors", to_string(tensor.dtype()))});
    }
    for (const Op op : graph.ops()) std::ranges::move(find_problems(op, target), std::back_inserter(problems));
  }
  return problems;
}

}  // namespace tflpipe::targets
