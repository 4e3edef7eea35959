#include "accuracy/learned_rounding.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <numeric>

#include "accuracy/patches.h"
#include "accuracy/work.h"

namespace tflpipe::quantizer {
namespace {

using Eigen::Index;
using Eigen::MatrixXf;

// 64 channels of a 3x3 window.
constexpr std::int64_t widest_block = 576;
constexpr std::int64_t narrowest_block = 32;
constexpr std::int64_t wanted_patches = 4096;
// Multiply-accumulates for the moments and the rounding, and for each run over the samples.
constexpr double most_work = 1e11;
constexpr double work_per_run = 3e10;
// The layers are taken in groups whose moments and patches fit in this.
constexpr std::int64_t most_bytes = std::int64_t{256} << 20;
constexpr std::size_t samples_at_once = 4;

/// Integer weights as some rounded copy of the model stores them.
class Grid {
 public:
  explicit Grid(Tensor stored)
      : dtype(stored.dtype()),
        blocks_(stored.block_quantization()),
        scales_(blocks_ ? blocks_->scales.value().to_floats() : stored.quantization().scales) {}

  float scale(std::int64_t row, std::int64_t element) const {
    if (blocks_) return scales_[element / blocks_->block_size];
    return scales_[scales_.size() > 1 ? row : 0];
  }

  DType dtype;

 private:
  std::optional<BlockQuantization> blocks_;
  std::vector<float> scales_;
};

/// Rounds the columns of `weights` in turn, and spreads the error of each over the later ones.
void round_block(MatrixXf& weights, const MatrixXf& scales, DType dtype, const MatrixXf& spreading) {
  const auto highest = static_cast<float>(range_of(dtype).max);
  // Kernels for int8 count on weights that are never -128.
  const float lowest = dtype == DType::Int8 ? -highest : static_cast<float>(range_of(dtype).min);
  for (Index column = 0; column < weights.cols(); ++column) {
    const auto steps = scales.col(column).array();
    const Eigen::VectorXf rounded = (weights.col(column).array() / steps).round().max(lowest).min(highest) * steps;
    const Eigen::VectorXf error = (weights.col(column) - rounded) / spreading(column, column);
    weights.col(column) = rounded;
    for (Index later = column + 1; later < weights.cols(); ++later)
      weights.col(later) -= error * spreading(later, column);
  }
}

class LayerRounding {
 public:
  LayerRounding(Op op, const WeightMatrix& matrix, std::vector<Grid> grids)
      : op_(op), matrix_(matrix), grids_(std::move(grids)) {}

  Tensor input() const { return op_.input(0); }
  const WeightMatrix& matrix() const { return matrix_; }
  double work_per_block_column() const {
    return matrix_.is_depthwise ? 0 : static_cast<double>(matrix_.columns() * (matrix_.rows + wanted_patches)) / 2;
  }
  void set_block(std::int64_t columns) {
    block_ = matrix_.is_depthwise ? matrix_.taps : std::min(columns, matrix_.columns());
  }
  std::int64_t bytes(std::int64_t patches_at_once) const { return 4 * matrix_.columns() * (block_ + patches_at_once); }

  void observe(const std::vector<float>& patches) {
    const Eigen::Map<const MatrixXf> inputs(patches.data(), matrix_.columns(), std::ssize(patches) / matrix_.columns());
    if (inputs.cols() == 0 || !inputs.allFinite()) return;
    seen_ += static_cast<double>(inputs.cols());
    for (std::size_t block = 0; std::cmp_less(block * block_, inputs.rows()); ++block) {
      const auto first = static_cast<Index>(block * block_);
      const Index size = std::min(block_, inputs.rows() - first);
      if (block == moments_.size()) moments_.emplace_back(MatrixXf::Zero(size, size));
      moments_[block].selfadjointView<Eigen::Lower>().rankUpdate(inputs.middleRows(first, size));
    }
  }

  LearnedWeights finish() {
    if (moments_.empty()) return {};
    std::vector<Array> results(grids_.size(), op_.input(1).value());
    for (std::size_t block = 0; block < moments_.size(); ++block) finish_block(static_cast<Index>(block), results);
    moments_ = {};
    LearnedWeights learned;
    for (std::size_t grid = 0; grid < grids_.size(); ++grid)
      learned[{op_.input(1), grids_[grid].dtype}] = results[grid];
    return learned;
  }

 private:
  void finish_block(Index block, std::vector<Array>& results) const {
    MatrixXf moments = moments_[block].selfadjointView<Eigen::Lower>();
    const Index size = moments.rows();
    // The columns that matter most go first, while there are many others to make up for them.
    std::vector<Index> order(size);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Index column) { return -moments(column, column); });
    // Few patches show correlations that new inputs will not have, so they are trusted less.
    const auto damping = static_cast<float>(static_cast<double>(size) / seen_);
    moments.diagonal().array() += (damping * moments.diagonal().array()) + (0.01F * moments.diagonal().mean());
    const Eigen::LLT<MatrixXf> of_moments(moments(order, order));
    const Eigen::LLT<MatrixXf> of_inverse(of_moments.solve(MatrixXf::Identity(size, size)));
    const MatrixXf spreading = of_inverse.matrixL();
    if (of_moments.info() != Eigen::Success || of_inverse.info() != Eigen::Success || !spreading.allFinite()) return;

    const Index rows = matrix_.is_depthwise ? matrix_.rows / matrix_.input_channels : matrix_.rows;
    const Index first_row = matrix_.is_depthwise ? block * rows : 0;
    const auto for_each_entry = [&](const auto& visit) {
      for (Index row = 0; row < rows; ++row) {
        for (Index column = 0; column < size; ++column)
          visit(row, column, matrix_.element(first_row + row, (block * block_) + order[column]));
      }
    };
    for (std::size_t grid = 0; grid < grids_.size(); ++grid) {
      const std::span<float> values = results[grid].mutable_view<float>();
      MatrixXf weights(rows, size);
      MatrixXf scales(rows, size);
      for_each_entry([&](Index row, Index column, std::int64_t element) {
        weights(row, column) = values[element];
        scales(row, column) = grids_[grid].scale(first_row + row, element);
      });
      round_block(weights, scales, grids_[grid].dtype, spreading);
      for_each_entry([&](Index row, Index column, std::int64_t element) { values[element] = weights(row, column); });
    }
  }

  Op op_;
  WeightMatrix matrix_;
  std::vector<Grid> grids_;
  std::int64_t block_ = 0;
  /// The lower triangle of each block of the sum of x x^T.
  std::vector<MatrixXf> moments_;
  double seen_ = 0;
};

std::vector<LayerRounding> layers_to_learn(const Model& source, std::span<const Model> rounded) {
  std::vector<LayerRounding> layers;
  for (const Op op : all_ops(source)) {
    if (!weight_layout(op.code())) continue;
    const Tensor weights = op.input(1);
    if (!is_float32(op.input(0)) || !is_float32(weights) || !weights.is_constant() || weights.use_count() != 1)
      continue;
    std::vector<Grid> grids;
    for (const Model& model : rounded) {
      Tensor stored = find_op(model, op).input(1);
      if (stored.producer()) stored = stored.producer().input(0);
      if (is_integer(stored.dtype())) grids.emplace_back(stored);
    }
    const auto matrix = WeightMatrix::of(op);
    if (matrix && matrix->columns() > 1 && !grids.empty()) layers.emplace_back(op, *matrix, std::move(grids));
  }
  double work_per_column = 1;
  for (const LayerRounding& layer : layers) work_per_column += layer.work_per_block_column();
  for (LayerRounding& layer : layers)
    layer.set_block(
        static_cast<std::int64_t>(std::clamp<double>(most_work / work_per_column, narrowest_block, widest_block)));
  return layers;
}

/// The sums take the samples in their order, so that the result does not depend on the number of threads.
void observe_inputs(std::span<LayerRounding> layers, const Model& source, const Dataset& samples,
                    std::int64_t per_sample, PassContext& context) {
  std::multimap<TensorId, std::size_t> readers;
  for (std::size_t index = 0; index < layers.size(); ++index) readers.emplace(layers[index].input(), index);
  std::vector<Evaluator> evaluators = evaluators_for(source, context.jobs());
  for (std::size_t first = 0; first < samples.size(); first += samples_at_once) {
    std::vector patches(std::min(samples_at_once, samples.size() - first),
                        std::vector<std::vector<float>>(layers.size()));
    parallel_for(patches.size(), static_cast<int>(evaluators.size()), [&](std::size_t offset, int worker) {
      const auto observe = [&](Tensor tensor, const Array& value) {
        for (auto [reader, end] = readers.equal_range(tensor); reader != end; ++reader)
          patches[offset][reader->second] = layers[reader->second].matrix().patches(value, per_sample);
      };
      run_sample(evaluators[worker], source, samples[first + offset], {.observe = observe});
    });
    parallel_for(layers.size(), context.jobs(), [&](std::size_t index, int) {
      std::vector<float> joined;
      for (const auto& of_sample : patches)
        joined.insert(joined.end(), of_sample[index].begin(), of_sample[index].end());
      layers[index].observe(joined);
    });
    context.progress("learning to round", first + patches.size(), samples.size());
  }
}

}  // namespace

LearnedWeights learn_rounding(const Model& source, std::span<const Model> rounded, const Dataset& samples,
                              PassContext& context) {
  std::vector<LayerRounding> layers = layers_to_learn(source, rounded);
  const Dataset chosen = samples.thinned(affordable_samples(source, work_per_run, 16, wanted_patches));
  const std::int64_t per_sample = (wanted_patches / static_cast<std::int64_t>(chosen.size())) + 1;
  LearnedWeights learned;
  for (std::span<LayerRounding> left = layers; !left.empty();) {
    std::size_t count = 0;
    for (std::int64_t bytes = 0; count < left.size() && bytes < most_bytes; ++count)
      bytes += left[count].bytes(per_sample * std::int64_t{samples_at_once});
    observe_inputs(left.first(count), source, chosen, per_sample, context);
    std::vector<LearnedWeights> results(count);
    parallel_for(count, context.jobs(), [&](std::size_t index, int) { results[index] = left[index].finish(); });
    for (LearnedWeights& result : results) learned.merge(result);
    left = left.subspan(count);
  }
  return learned;
}

}  // namespace tflpipe::quantizer
