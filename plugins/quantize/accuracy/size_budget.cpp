#include "accuracy/size_budget.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "tflpipe/error.h"
#include "tflpipe/format.h"

namespace tflpipe::quantizer {
namespace {

/// The least number up to `most` at which `holds`, which then holds for all greater ones; one more if there is none.
std::size_t first_where(std::size_t most, const std::function<bool(std::size_t)>& holds) {
  const auto numbers = std::views::iota(std::size_t{0}, most + 1);
  return std::ranges::partition_point(numbers, std::not_fn(holds)) - numbers.begin();
}

class Budget {
 public:
  Budget(const Model& source, const Scheme& scheme, const Trial& trial, ByteSize limit, PassContext& context)
      : source_(source), scheme_(scheme), trial_(trial), limit_(limit), context_(context) {}

  ByteSize size_of(const Plan& layers) const {
    // For the metadata that is yet to come, and the reshapes around a dense layer that becomes a convolution.
    constexpr std::int64_t later_bytes = 256;
    constexpr std::int64_t per_convolved_layer = 768;
    const Model model = scheme_.build(source_, layers);
    const auto convolved = std::ranges::count_if(all_ops(model), [](Op op) {
      return op.is(OpCode::FullyConnected) && !is_float32(op.input(0)) && op.input(1).quantization().is_per_axis();
    });
    return {static_cast<std::int64_t>(write_tflite(model).size()) + later_bytes + (convolved * per_convolved_layer)};
  }
  bool fits(const Plan& layers) const { return size_of(layers).bytes <= limit_.bytes; }

  Plan narrow(const Plan& layers) const {
    Plan candidates = scheme_.narrowed(layers, scheme_.narrowable);
    std::erase_if(candidates, [](const auto& layer) { return layer.second != DType::Int4; });
    std::vector<OpId> order = by_noise_per_byte(candidates);
    const auto with_first = [&](std::size_t count) {
      const std::span<const OpId> narrow = std::span(order).first(count);
      return scheme_.narrowed(layers, {narrow.begin(), narrow.end()});
    };
    const std::size_t count = first_where(order.size(), [&](std::size_t n) { return fits(with_first(n)); });
    // The last layer to go may have saved more than was needed, and so lets others come back.
    Plan plan = with_first(count);
    for (std::size_t back = 2; back <= std::min(count, most_taken_back); ++back) {
      const std::size_t index = count - back;
      plan[order[index]] = layers.at(order[index]);
      if (!fits(plan)) plan[order[index]] = DType::Int4;
    }
    return plan;
  }

  Plan widen(const Plan& layers) const {
    std::vector<OpId> order = by_noise_per_byte(layers);
    std::ranges::reverse(order);
    const auto with_first = [&](std::size_t count) {
      Plan plan = layers;
      for (const OpId op : std::span(order).first(count)) plan[op] = DType::Float16;
      return plan;
    };
    return with_first(first_where(order.size(), [&](std::size_t n) { return !fits(with_first(n)); }) - 1);
  }

 private:
  static constexpr std::size_t most_taken_back = 16;

  /// The least first.
  std::vector<OpId> by_noise_per_byte(const Plan& plan) const {
    std::vector<Segment> segments =
        survey_segments(source_, scheme_, plan, trial_, &metrics::Score::task_sqnr_db, context_);
    std::ranges::stable_sort(segments, {},
                             [](const Segment& segment) { return segment.noise / (segment.elements + 1); });
    std::vector<OpId> order;
    for (const Segment& segment : segments) order.insert(order.end(), segment.layers.begin(), segment.layers.end());
    return order;
  }

  const Model& source_;
  const Scheme& scheme_;
  const Trial& trial_;
  ByteSize limit_;
  PassContext& context_;
};

}  // namespace

Plan fit_size(const Model& source, const Scheme& scheme, const Plan& layers, const Settings& settings,
              const Trial& trial, PassContext& context) {
  const Budget budget(source, scheme, trial, settings.size.value(), context);
  for (const Plan& start : {layers, scheme.layers}) {
    if (budget.fits(start)) return settings.has_integer_activations() ? start : budget.widen(start);
    if (budget.fits(scheme.narrowed(start, scheme.narrowable))) return budget.narrow(start);
  }
  throw CheckError(fmt::format("the size {} is out of reach: with weights of four bits the model takes {}",
                               to_string(settings.size.value()),
                               to_string(budget.size_of(scheme.narrowed(scheme.layers, scheme.narrowable)))));
}

}  // namespace tflpipe::quantizer
