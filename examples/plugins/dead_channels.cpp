// An analysis: it changes nothing, and adds what it finds to the report.

#include <tflpipe/plugin.h>

#include <algorithm>
#include <cmath>

using namespace tflpipe;

namespace {

const auto threshold =
    Option<double>("threshold", "A channel is dead if none of its weights is larger", 1e-6).within(0);

std::vector<std::int64_t> dead_channels(const Array& weights, int axis, double limit) {
  std::vector<std::int64_t> dead;
  for (std::int64_t channel = 0; channel < weights.shape()[axis]; ++channel) {
    const std::vector<float> filter = weights.gathered(axis, std::vector{channel}).to_floats();
    if (std::ranges::all_of(filter, [&](float weight) { return std::abs(weight) <= limit; })) dead.push_back(channel);
  }
  return dead;
}

void find_dead_channels(PassContext& context) {
  Value::List layers;
  for (const Op op : context.model().main().ops()) {
    const auto layout = weight_layout(op.code());
    if (!layout || !op.input(layout->weights).is_constant()) continue;
    const auto dead =
        dead_channels(op.input(layout->weights).real_value(), layout->output_channel_axis, context.get(threshold));
    if (!dead.empty()) layers.emplace_back(Value::Map{{"name", op.output().name()}, {"channels", dead}});
  }
  context.note(std::to_string(layers.size()) + " layers have dead channels");
  context.report("layers", layers);
}

}  // namespace

TFLPIPE_PLUGIN(registry) {
  registry.add({.name = "find-dead-channels",
                .summary = "Lists output channels whose weights are all near zero",
                .options = {threshold},
                .run = find_dead_channels});
}
