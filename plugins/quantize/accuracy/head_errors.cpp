#include "accuracy/head_errors.h"

#include <ranges>

#include "accuracy/layers.h"
#include "tflpipe/facts.h"

namespace tflpipe::quantizer {
namespace {

// A mean of n values adds 1/n to the noise.
constexpr std::size_t fewest_values = 32;

Plan heads_of(const Model& model, const Plan& plan, std::size_t samples) {
  Plan heads;
  OpSet feeds_weights;
  const std::vector<Op> ops = all_ops(model);
  for (const Op op : ops | std::views::reverse) {
    const auto layout = weight_layout(op.code());
    if (!layout && !feeds_weights.contains(op)) continue;
    for (const Tensor input : op.inputs()) {
      if (input.producer()) feeds_weights.insert(input.producer());
    }
    if (feeds_weights.contains(op) || !plan.contains(op) || op.get(attr::activation) != Activation::None) continue;
    const Tensor bias = op.input(layout->bias);
    const auto values = static_cast<std::int64_t>(samples) * op.output().shape().element_count();
    if (bias && values >= bias.shape().element_count() * std::int64_t{fewest_values}) heads.insert(*plan.find(op));
  }
  return heads;
}

}  // namespace

std::map<OpId, std::vector<float>> mean_head_errors(const Model& source, const Model& quantized, const Plan& plan,
                                                    const Trial& trial, int jobs) {
  const Plan heads = heads_of(source, plan, trial.size());
  if (heads.empty()) return {};
  std::vector<std::map<OpId, std::vector<float>>> shares(trial.size());
  compare_results(source, quantized, heads, trial, jobs,
                  [&](std::size_t sample, OpId op, const Array& expected, const Array& actual) {
                    const std::span<const float> wanted = expected.view<float>();
                    const std::span<const float> got = actual.view<float>();
                    if (wanted.empty() || wanted.size() != got.size()) return;
                    std::vector<float>& share = shares[sample][op];
                    share.resize(expected.shape()[-1]);
                    const float weight =
                        static_cast<float>(share.size()) / static_cast<float>(wanted.size() * trial.size());
                    for (std::size_t i = 0; i < wanted.size(); ++i)
                      share[i % share.size()] += (got[i] - wanted[i]) * weight;
                  });

  std::map<OpId, std::vector<float>> means;
  for (const auto& sample : shares) {
    for (const auto& [op, share] : sample) {
      means[op].resize(share.size());
      for (std::size_t channel = 0; channel < share.size(); ++channel) means[op][channel] += share[channel];
    }
  }
  return means;
}

}  // namespace tflpipe::quantizer
