#include "calibration/statistics.h"

#include <algorithm>
#include <atomic>
#include <mutex>

namespace tflpipe::quantizer {
namespace {

// Rounding makes sums depend on their order, so samples are summed in fixed blocks, and the blocks in their order.
constexpr std::size_t block_samples = 4;

/// Extremes and sums of the columns of one value.
struct Columns {
  std::vector<float> lows;
  std::vector<float> highs;
  std::vector<float> sums;
  std::vector<float> squares;

  Columns(std::span<const float> values, std::size_t width) : lows(width), highs(width), sums(width), squares(width) {
    for (std::size_t first = 0; first < values.size(); first += width) {
      add_row(values.data() + first, std::min(width, values.size() - first), lows.data(), highs.data(), sums.data(),
              squares.data());
    }
  }

  static void add_row(const float* row, std::size_t count, float* __restrict low, float* __restrict high,
                      float* __restrict sum, float* __restrict square) {
    for (std::size_t i = 0; i < count; ++i) {
      low[i] = row[i] < low[i] ? row[i] : low[i];
      high[i] = row[i] > high[i] ? row[i] : high[i];
      sum[i] += row[i];
      square[i] += row[i] * row[i];
    }
  }

  Range range() const { return {std::ranges::min(lows), std::ranges::max(highs)}; }
  bool all_ordinary() const {
    return is_ordinary(range().peak()) && std::ranges::none_of(sums, [](float sum) { return std::isnan(sum); });
  }
};

void resize(ChannelSums& channels, std::size_t count) {
  channels.peaks.resize(count);
  channels.sums.resize(count);
  channels.squares.resize(count);
}

/// Returns the largest magnitude among the values.
float record(TensorStatistics& statistics, std::span<const float> values, std::size_t channel_count,
             Histograms histograms) {
  // A few channels are summed several rows at a time, to fill the vector registers.
  const std::size_t period = std::max<std::size_t>(channel_count, 1);
  const Columns columns(values, period * ((63 / period) + 1));
  if (!columns.all_ordinary()) {
    statistics.unbounded = true;
    std::vector<float> cleaned(values.begin(), values.end());
    for (float& value : cleaned) value = is_ordinary(value) ? value : 0;
    return record(statistics, cleaned, channel_count, histograms);
  }
  statistics.range = statistics.range.joined(columns.range());
  if (histograms == Histograms::With) statistics.histogram.add(values);

  ChannelSums& channels = statistics.channels;
  if (channel_count > 0 && (channels.size() == 0 || channels.size() == channel_count)) {
    resize(channels, channel_count);
    channels.rows += static_cast<double>(values.size()) / static_cast<double>(channel_count);
    for (std::size_t first = 0; first < columns.sums.size(); first += channel_count) {
      for (std::size_t i = 0; i < channel_count; ++i) {
        channels.peaks[i] = std::max({channels.peaks[i], -columns.lows[first + i], columns.highs[first + i]});
        channels.sums[i] += columns.sums[first + i];
        channels.squares[i] += columns.squares[first + i];
      }
    }
  }
  return columns.range().peak();
}

void record_row_maxima(TensorStatistics& statistics, const Array& value) {
  const std::span<const float> values = value.view<float>();
  const std::size_t width = value.shape().rank() > 0 ? value.shape()[-1] : 1;
  for (std::size_t first = 0; first < values.size(); first += width) {
    statistics.least_row_maximum =
        std::min(statistics.least_row_maximum, std::ranges::max(values.subspan(first, width)));
  }
}

void observe_sample(Statistics& statistics, Evaluator& evaluator, const Model& model, const Sample& sample,
                    Histograms histograms, const Statistics& known) {
  SampleMagnitude magnitude;
  double log_sum = 0;
  double log_count = 0;
  const auto observe = [&](Tensor tensor, const Array& value) {
    if (value.dtype() != DType::Float32 || known.find(tensor) != nullptr) return;
    TensorStatistics& seen = statistics.tensors[tensor];
    if (value.size() == 0) return;
    const bool has_channels =
        value.shape().rank() > 0 && (tensor.shape().rank() == 0 || !tensor.shape().dim(-1).dynamic);
    const float peak = record(seen, value.view<float>(), has_channels ? value.shape()[-1] : 0, histograms);
    if (tensor.only_reader().is(OpCode::Softmax)) record_row_maxima(seen, value);
    if (!tensor.producer()) magnitude.inputs = std::max(magnitude.inputs, peak);
    if (peak == 0) return;
    log_sum += std::log(peak);
    log_count += 1;
  };
  run_sample(evaluator, model, sample, {.observe = observe});
  magnitude.activations = static_cast<float>(std::exp(log_sum / std::max(log_count, 1.0)));
  statistics.samples.push_back(magnitude);
}

void append(Statistics& total, const Statistics& block) {
  for (const auto& [tensor, seen] : block.tensors) total.tensors[tensor].merge(seen);
  total.samples.insert(total.samples.end(), block.samples.begin(), block.samples.end());
}

Statistics observe_all_but(const Statistics& known, const Model& model, const Dataset& dataset, Histograms histograms,
                           PassContext& context) {
  std::vector<Evaluator> evaluators = evaluators_for(model, context.jobs());
  Statistics total;
  std::mutex mutex;
  std::map<std::size_t, Statistics> waiting;
  std::size_t next_block = 0;
  std::atomic<std::size_t> done = 0;

  const std::size_t block_count = (dataset.size() + block_samples - 1) / block_samples;
  parallel_for(block_count, static_cast<int>(evaluators.size()), [&](std::size_t block, int worker) {
    Statistics part;
    for (std::size_t i = block * block_samples; i < std::min((block + 1) * block_samples, dataset.size()); ++i) {
      observe_sample(part, evaluators[worker], model, dataset[i], histograms, known);
      context.progress("calibrating", ++done, dataset.size());
    }
    const std::scoped_lock lock(mutex);
    waiting.emplace(block, std::move(part));
    while (waiting.contains(next_block)) append(total, waiting.extract(next_block++).mapped());
  });
  return total;
}

}  // namespace

void TensorStatistics::merge(const TensorStatistics& other) {
  range = range.joined(other.range);
  unbounded |= other.unbounded;
  histogram.merge(other.histogram);
  least_row_maximum = std::min(least_row_maximum, other.least_row_maximum);
  if (channels.size() == 0) resize(channels, other.channels.size());
  if (channels.size() != other.channels.size()) return;
  channels.rows += other.channels.rows;
  for (std::size_t i = 0; i < channels.size(); ++i) {
    channels.peaks[i] = std::max(channels.peaks[i], other.channels.peaks[i]);
    channels.sums[i] += other.channels.sums[i];
    channels.squares[i] += other.channels.squares[i];
  }
}

const TensorStatistics* Statistics::find(Tensor tensor) const {
  const auto found = tensors.find(tensor);
  return found == tensors.end() ? nullptr : &found->second;
}

Statistics collect_statistics(const Model& model, const Dataset& dataset, Histograms histograms, PassContext& context) {
  return observe_all_but({}, model, dataset, histograms, context);
}

Statistics extend_statistics(Statistics known, const Model& model, const Dataset& dataset, Histograms histograms,
                             PassContext& context) {
  std::erase_if(known.tensors,
                [&](const auto& entry) { return !model.graph(entry.first.graph).tensor(entry.first.id); });
  known.tensors.merge(observe_all_but(known, model, dataset, histograms, context).tensors);
  return known;
}

}  // namespace tflpipe::quantizer
