// Gives inputs other shapes. The batch and the other axes are changed one after the other, as they follow other rules.

#include <fmt/format.h>

#include <limits>
#include <numeric>

#include "passes.h"
#include "resize.h"
#include "tflpipe/error.h"
#include "tflpipe/eval.h"

namespace tflpipe::edit {
namespace {

using Shapes = std::vector<Shape>;

Shapes shapes_of(const Tensors& tensors) {
  Shapes shapes;
  std::ranges::transform(tensors, std::back_inserter(shapes), &Tensor::shape);
  return shapes;
}

template <class Change>
Shapes with_each_dim(Shapes shapes, Change change) {
  for (Shape& shape : shapes) {
    for (int axis = 0; axis < shape.rank(); ++axis) shape = shape.with(axis, change(shape.dim(axis), axis));
  }
  return shapes;
}

/// -1 makes a dimension dynamic, at its present size.
Dim given_dim(std::int64_t size, Dim old) { return size == -1 ? Dim(old.size, true) : Dim(size); }

Shape given_shape(Tensor input, const Sizes& sizes) {
  const Shape& old = input.shape();
  const auto is_valid = [](std::int64_t size) {
    return size == -1 || (size > 0 && size <= std::numeric_limits<std::int32_t>::max());
  };
  if ((old.has_rank() && std::ssize(sizes) != old.rank()) || !std::ranges::all_of(sizes, is_valid)) {
    throw UsageError(fmt::format("{} is {} and cannot become [{}]: give as many sizes, each positive or -1",
                                 describe(input), to_string(old), fmt::join(sizes, ",")));
  }
  std::vector<Dim> dims;
  dims.reserve(sizes.size());
  for (int axis = 0; axis < std::ssize(sizes); ++axis)
    dims.push_back(given_dim(sizes[axis], old.has_rank() ? old.dim(axis) : Dim(1)));
  return Shape(std::move(dims));
}

struct Request {
  Shapes shapes;
  /// The old size of the batch, if the leading axes that change are one.
  std::optional<std::int64_t> batch;
};

Request read_request(PassContext& context, const Tensors& inputs, const Mapping<Sizes>& shapes,
                     std::optional<std::int64_t> batch) {
  if (batch == 0) throw UsageError("`batch` must be positive, or -1 for any");
  Request request{shapes_of(inputs), std::nullopt};
  for (std::size_t i = 0; batch && i < inputs.size(); ++i) {
    Shape& shape = request.shapes[i];
    // A plain vector is a signal or a sequence.
    const bool has_batch = shape.rank() > 1 || (shape.rank() == 1 && (shape[0] == 1 || shape.dim(0).dynamic));
    if (has_batch && !request.batch) request.batch = shape[0];
    if (has_batch && shape[0] == request.batch) shape = shape.with(0, given_dim(*batch, shape.dim(0)));
    else context.note(fmt::format("{} has no batch axis, and stays {}", describe(inputs[i]), to_string(shape)));
  }
  if (batch && !request.batch) throw ModelError("no input has a batch axis; to change a length, give `shapes`");

  for (const auto& [reference, sizes] : shapes) {
    const Tensor input = find_tensor(inputs, reference, "input");
    request.shapes[std::ranges::find(inputs, input) - inputs.begin()] = given_shape(input, sizes);
    if (!request.batch && input.shape().rank() > 1 && input.shape()[0] == 1 && sizes[0] != 1) request.batch = 1;
  }
  return request;
}

/// `now` with the leading sizes of `wanted`, where they are the batch.
Shapes with_new_batch(Shapes now, const Shapes& wanted, std::int64_t batch) {
  for (std::size_t i = 0; i < now.size(); ++i) {
    if (now[i].rank() > 0 && now[i][0] == batch) now[i] = now[i].with(0, wanted[i][0]);
  }
  return now;
}

void resize_in_steps(PassContext& context, Graph graph, const Request& request) {
  const auto fixed = [](Dim dim, int /*axis*/) { return Dim(dim.size); };
  const Shapes sizes = with_each_dim(request.shapes, fixed);
  const Shapes old = shapes_of(graph.inputs());
  if (request.batch) resize(context, graph, with_new_batch(old, sizes, *request.batch), {.batch = request.batch});
  resize(context, graph, sizes, {});
  if (sizes == request.shapes) return;

  // Trials at twice the size show which constants must leave a size open.
  for (const bool of_batch : {true, false}) {
    const Shapes trial = with_each_dim(request.shapes, [&](Dim dim, int axis) {
      return Dim(dim.dynamic && (axis == 0 && request.batch) == of_batch ? 2 * dim.size : dim.size);
    });
    resize(context, graph, trial, {.batch = of_batch ? request.batch : std::nullopt, .is_open = true});
  }
  set_shapes(graph, request.shapes);
}

/// The one axis along which `shape` is `old` for `rows` samples rather than `old_rows`.
std::optional<int> batch_axis(const Shape& old, const Shape& shape, std::int64_t old_rows, std::int64_t rows) {
  for (int axis = 0; axis < old.rank(); ++axis) {
    if (old[axis] % old_rows == 0 && old.with(axis, old[axis] / old_rows * rows).sizes() == shape.sizes()) return axis;
  }
  return std::nullopt;
}

/// A batch must give what its samples give one by one. `sized` is `graph` with the shapes of `rows` samples.
/// False if some output has no axis for them.
bool expect_single_runs(PassContext& context, Graph old, Graph graph, Graph sized, std::int64_t old_rows,
                        std::int64_t rows) {
  constexpr std::int64_t most_runs = 4;
  const Tensors inputs = sized.inputs();
  const Tensors outputs = sized.outputs();
  std::vector<std::vector<Array>> input_rows(inputs.size());
  std::vector<std::vector<Array>> output_rows(outputs.size());
  std::vector<int> axes;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const auto axis = batch_axis(old.outputs()[i].shape(), outputs[i].shape(), old_rows, rows);
    if (!axis) return false;
    axes.push_back(*axis);
  }

  const std::vector<Array> shared = seeded_values(old.inputs());
  const auto is_batched = [&](std::size_t i) { return inputs[i].shape().sizes() != shared[i].shape().sizes(); };
  Evaluator evaluator(old.model());
  for (std::int64_t row = 0; row < std::min(rows, most_runs); ++row) {
    std::vector<Array> arguments = seeded_values(old.inputs(), static_cast<int>(row));
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      arguments[i] = is_batched(i) ? arguments[i].gathered(0, Sizes(old_rows, 0)) : shared[i];
      if (is_batched(i)) input_rows[i].push_back(arguments[i].gathered(0, Sizes{0}));
    }
    evaluator.reset();
    const std::vector<Array> results = evaluator.run(old, arguments);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      Sizes first_sample(results[i].shape()[axes[i]] / old_rows);
      std::iota(first_sample.begin(), first_sample.end(), 0);
      output_rows[i].push_back(results[i].gathered(axes[i], first_sample));
    }
  }

  const auto joined = [rows](std::vector<Array> parts, int axis) {
    for (std::int64_t row = std::ssize(parts); row < rows; ++row) parts.push_back(parts[row - most_runs]);
    return Array::concatenated(parts, axis);
  };
  std::vector<Array> arguments = shared;
  std::vector<Array> results;
  results.reserve(outputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (is_batched(i)) arguments[i] = joined(input_rows[i], 0);
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) results.push_back(joined(output_rows[i], axes[i]));
  context.expect(graph, arguments, results);
  return true;
}

/// The new size of the batch, if nothing else has changed.
std::optional<std::int64_t> rows_if_only_batch(const Shapes& old, const Shapes& now) {
  std::optional<std::int64_t> rows;
  for (std::size_t i = 0; i < old.size(); ++i) {
    if (old[i].sizes() == now[i].sizes()) continue;
    if (old[i].rank() == 0 || old[i].without(0).sizes() != now[i].without(0).sizes() ||
        rows.value_or(now[i][0]) != now[i][0])
      return std::nullopt;
    rows = now[i][0];
  }
  return rows;
}

/// A dynamic batch is tried at a size that it was not written for.
Model with_batch_fixed(Model model, int graph_id) {
  const Shapes shapes = shapes_of(model.graph(graph_id).inputs());
  const Shapes fixed =
      with_each_dim(shapes, [](Dim dim, int axis) { return Dim(dim.dynamic && axis == 0 ? 3 * dim.size : dim.size); });
  if (fixed != shapes) set_shapes(model.graph(graph_id), fixed);
  return model;
}

/// Says what the resized graph must give, where the old one can tell.
void state_expectation(PassContext& context, Graph old, Graph graph, std::optional<std::int64_t> batch) {
  const Model trial = batch ? with_batch_fixed(graph.model(), graph.id()) : graph.model();
  const Graph sized = trial.graph(graph.id());
  const std::optional<std::int64_t> rows = rows_if_only_batch(shapes_of(old.inputs()), shapes_of(sized.inputs()));
  if (batch && rows) {
    if (!expect_single_runs(context, old, graph, sized, *batch, *rows))
      context.warn("an output has no axis for the batch, so the samples may be mixed");
    return;
  }
  // With no operator mended, the model is what a runtime makes of the old one when it is resized.
  const bool is_mended = !std::ranges::equal(old.ops(), graph.ops(), [](Op a, Op b) {
    return a.attributes() == b.attributes() && std::ranges::equal(a.inputs(), b.inputs(), {}, &Tensor::id, &Tensor::id);
  });
  if (is_mended) return;
  const std::vector<Array> arguments = seeded_values(graph.inputs());
  context.expect(graph, arguments, Evaluator(old.model()).run(old, arguments));
}

void set_input_shape(PassContext& context, const Mapping<Sizes>& shapes, std::optional<std::int64_t> batch) {
  if (shapes.empty() && !batch) throw UsageError("give `shapes`, such as {input: [1,96,96,3]}, or `batch`");
  const Graph graph = chosen_graph(context);
  const Request request = read_request(context, graph.inputs(), shapes, batch);
  if (request.shapes == shapes_of(graph.inputs())) return;
  const Model old = context.model();
  resize_in_steps(context, graph, request);
  for (const Graph each : context.model().graphs()) each.remove_dead_code();

  try {
    state_expectation(context, old.graph(graph.id()), graph, request.batch);
  } catch (const ModelError& error) {
    context.warn(fmt::format("the old model cannot be run to check the result: {}", error.what()));
  }
  for (const Tensor output : graph.outputs())
    context.note(fmt::format("{} is now {}", describe(output), to_string(output.shape())));
  Descriptions(old).write(context);
}

}  // namespace

Pass set_input_shape_pass() {
  const Option<Mapping<Sizes>> shapes("shapes",
                                      "New shapes by input, such as {image: [1,96,96,3]}; -1 makes a size dynamic");
  const auto batch =
      Option<std::optional<std::int64_t>>("batch", "The new size of the inputs' first axis; -1 makes it dynamic")
          .within(-1, 1 << 20);

  return {.name = "set-input-shape",
          .summary = "Gives inputs another shape or batch size, and all later tensors the shapes that follow",
          .fidelity = Fidelity::ReshapesInterface,
          .options = {shapes, batch, signature_option()},
          .run = [=](PassContext& context) { set_input_shape(context, context.get(shapes), context.get(batch)); }};
}

}  // namespace tflpipe::edit
