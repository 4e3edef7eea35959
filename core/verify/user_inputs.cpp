#include "verify/user_inputs.h"

#include <algorithm>

namespace tflpipe {

UserInputs::UserInputs(const Model& model, const VerifySettings& settings)
    : opened_for_(std::make_unique<const Model>(model)),
      fed_back_(metrics::read_feedback(model.main(), settings.state)),
      samples_(settings.data.value().path, opened_for_->main(), settings.scaling,
               metrics::fed_inputs(opened_for_->main(), fed_back_)) {}

std::vector<Array> UserInputs::operator[](std::size_t index) const {
  std::vector<Array> values = samples_[index];
  for (const std::vector<Source>& sources : steps_) {
    std::vector<Array> next;
    std::ranges::transform(sources, std::back_inserter(next), [&](const Source& source) { return source(values); });
    values = std::move(next);
  }
  return values;
}

void UserInputs::feed_back(Graph graph, const std::vector<Array>& outputs, std::vector<Array>& inputs) const {
  const auto place_of = [&](Tensor first, const std::vector<Tensor>& ports) -> std::size_t {
    return std::ranges::find(ports, graph.model().counterpart(first)) - ports.begin();
  };
  for (const metrics::Feedback& pair : fed_back_) {
    const std::size_t output = place_of(opened_for_->main().outputs()[pair.output], graph.outputs());
    const std::size_t input = place_of(opened_for_->main().inputs()[pair.input], graph.inputs());
    if (output < outputs.size() && input < inputs.size() && outputs[output].dtype() == inputs[input].dtype())
      metrics::feed(inputs[input], outputs[output]);
  }
}

bool UserInputs::follow(const Promises& promises) {
  const ModelChange& change = promises.change();
  if (change.before().main().id() != change.after().main().id()) return false;
  const std::vector<Tensor> old_inputs = change.before().main().inputs();
  std::vector<Source> sources;
  for (const Tensor input : change.after().main().inputs()) {
    const auto old = std::ranges::find(old_inputs, promises.original(input));
    if (old == old_inputs.end() || (!promises.is_related(input) && old->type() != input.type())) return false;
    sources.emplace_back([place = old - old_inputs.begin(), convert = promises.conversion(input)](
                             const std::vector<Array>& values) { return convert(values[place]); });
  }
  steps_.push_back(std::move(sources));
  return true;
}

}  // namespace tflpipe
