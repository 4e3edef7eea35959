#include "pipeline/python/lent_model.h"

#include <fmt/core.h>

#include <algorithm>

#include "pipeline/malformed.h"
#include "pipeline/review.h"
#include "support/files/name_lock.h"
#include "tflpipe/error.h"
#include "tflpipe/format.h"
#include "tflpipe/kernel.h"

namespace tflpipe::python {
namespace {

void require_input_shape(Tensor input, const Shape& given) {
  const auto fits = [](Dim wanted, Dim actual) { return wanted.dynamic || wanted.size == actual.size; };
  if (!input.shape().has_rank() || std::ranges::equal(input.shape().dims(), given.dims(), fits)) return;
  throw UsageError(fmt::format("the input {} takes the shape {}, but was given {}", describe(input),
                               to_string(input.shape()), to_string(given)));
}

}  // namespace

LentModel::Running::Running(const Bytes& file, const Model& source)
    : revision(source.revision()), model(read_tflite(file)) {
  for (const Graph graph : model.graphs()) {
    for (const Op op : graph.ops()) {
      if (const CustomOperator* custom = source.find_operator(op.custom_name()))
        model.define_operator(op.custom_name(), *custom);
    }
  }
}

LentModel::LentModel(PassContext& context) : context_(context), original_(context.model()) {}

Value LentModel::answer(const Message& request, Message& reply, Op offered, const Rewriter* rewriter) {
  const GraphCall call{context_.model(), successions_, request, reply, context_, offered, rewriter};
  const std::string& name = request["call"].as_string();
  if (graph_questions().contains(name)) return graph_questions().at(name)(call);
  if (graph_additions().contains(name)) return graph_additions().at(name)(call);
  if (name == "model.write") return write(call);
  if (name == "graph.run") return run(call);
  if (name == "model.reset") {
    if (running_) running_->evaluator.reset();
    return {};
  }
  const std::uint64_t revision = call.model.revision();
  Value result = graph_edits().at(name)(call);
  if (call.model.revision() != revision) ++edit_count_;
  return result;
}

void LentModel::tidy(Model& model) const {
  if (model.revision() == original_.revision()) return;
  try {
    model.check();
    for (const Graph graph : model.graphs()) graph.remove_dead_code();
    refuse_malformed_operators(model);
  } catch (const Error& error) {
    // The advice for a malformed file does not apply to an edit.
    const std::string_view reason = error.what();
    throw ModelError(fmt::format("after the edits, {}", reason.substr(0, reason.rfind("; convert it again"))));
  }
}

Bytes LentModel::written(std::vector<std::string>& warnings) const {
  Model model = context_.model();
  if (model.revision() != original_.revision()) {
    tidy(model);
    warnings = review_step("an edit", Fidelity::ReshapesInterface, original_, model);
    StatedRuntime().renew(model);
  }
  return write_tflite(model);
}

Value LentModel::write(const GraphCall& call) const {
  std::vector<std::string> warnings;
  const Bytes file = written(warnings);
  read_tflite(file);
  if (call["path"].is_null()) return Value::List{call.reply.attach(file), warnings};
  files::replace_file(call.request.path(call["path"]), file.span());
  return Value::List{Value(), warnings};
}

Value LentModel::run(const GraphCall& call) {
  if (!running_ || running_->revision != call.model.revision()) {
    std::vector<std::string> for_the_file;
    running_ = std::make_unique<Running>(written(for_the_file), call.model);
  }
  const std::vector<Graph> graphs = call.model.graphs();
  const Graph graph = running_->model.graphs().at(std::ranges::find(graphs, call.graph()) - graphs.begin());
  const bool in_reals = call["real"].as_bool();
  std::vector<Array> inputs;
  for (const Tensor input : graph.inputs()) {
    const Array given = call.request.array(call["inputs"].as_list().at(inputs.size()));
    require_input_shape(input, given.shape());
    inputs.push_back(in_reals ? encoded_for(input, given) : in_type_of(input, given));
  }
  const std::vector<Array> results = running_->evaluator.run(graph, inputs);
  Value::List outputs;
  for (const Tensor output : graph.outputs()) {
    const Array& result = results.at(outputs.size());
    const bool is_scaled = in_reals && output.type().is_quantized();
    outputs.push_back(call.reply.attach(is_scaled ? dequantize(result, output.quantization()) : result));
  }
  return outputs;
}

}  // namespace tflpipe::python
